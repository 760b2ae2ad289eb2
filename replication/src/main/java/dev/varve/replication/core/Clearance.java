package dev.varve.replication.core;

/**
 * How far replicas may go in compacting.
 *
 * @param horizon every replica has durably compacted below this, so tombstones there may go
 * @param compactBelow a majority's settings and clocks allow compaction below this
 * @param configVersion the version of those settings
 */
public record Clearance(long horizon, long compactBelow, long configVersion) {
    public static final Clearance NONE = new Clearance(0, 0, 0);

    /** Messages may overtake each other, so a clearance only ever gives way to a later one. */
    Clearance max(Clearance other) {
        Clearance later = other.configVersion > configVersion
                        || (other.configVersion == configVersion && other.compactBelow > compactBelow)
                ? other
                : this;
        return later.horizon >= Math.max(horizon, other.horizon)
                ? later
                : new Clearance(Math.max(horizon, other.horizon), later.compactBelow, later.configVersion);
    }

    boolean includes(Clearance other) {
        return max(other).equals(this);
    }
}
