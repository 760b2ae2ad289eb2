package dev.varve.replication.raft;

/**
 * What the leader tells all replicas about compacting and deleting, besides the log start.
 *
 * @param tombstoneSafeOffset every replica has durably compacted below this, so tombstones there may go
 * @param compactBelow a majority's settings and clocks allow compaction below this
 * @param configVersion the version of those settings
 * @param wantedBelow the highest offset that a disk budget has asked for. Replicas say what they permit only up to here,
 *     so that consent costs no messages until a disk is short
 */
public record CleanupBounds(long tombstoneSafeOffset, long compactBelow, long configVersion, long wantedBelow) {
    public static final CleanupBounds NONE = new CleanupBounds(0, 0, 0, 0);

    /** Merges two bounds. Messages may be reordered, so bounds are only ever replaced by later ones. */
    CleanupBounds max(CleanupBounds other) {
        if (includes(other)) {
            return this;
        }
        CleanupBounds later = other.compactsLaterThan(this) ? other : this;
        return new CleanupBounds(
                Math.max(tombstoneSafeOffset, other.tombstoneSafeOffset),
                later.compactBelow,
                later.configVersion,
                Math.max(wantedBelow, other.wantedBelow));
    }

    boolean includes(CleanupBounds other) {
        return tombstoneSafeOffset >= other.tombstoneSafeOffset
                && wantedBelow >= other.wantedBelow
                && !other.compactsLaterThan(this);
    }

    private boolean compactsLaterThan(CleanupBounds other) {
        return configVersion > other.configVersion
                || (configVersion == other.configVersion && compactBelow > other.compactBelow);
    }
}
