package dev.varve.replication.raft;

/**
 * How far replicas may go in compacting.
 *
 * @param tombstoneSafeOffset every replica has durably compacted below this, so tombstones there may go
 * @param compactBelow a majority's settings and clocks allow compaction below this
 * @param configVersion the version of those settings
 */
public record CompactionBounds(long tombstoneSafeOffset, long compactBelow, long configVersion) {
    public static final CompactionBounds NONE = new CompactionBounds(0, 0, 0);

    /** Merges two bounds. Messages may be reordered, so bounds are only ever replaced by later ones. */
    CompactionBounds max(CompactionBounds other) {
        CompactionBounds later = other.configVersion > configVersion
                        || (other.configVersion == configVersion && other.compactBelow > compactBelow)
                ? other
                : this;
        return later.tombstoneSafeOffset >= Math.max(tombstoneSafeOffset, other.tombstoneSafeOffset)
                ? later
                : new CompactionBounds(
                        Math.max(tombstoneSafeOffset, other.tombstoneSafeOffset),
                        later.compactBelow,
                        later.configVersion);
    }

    boolean includes(CompactionBounds other) {
        return max(other).equals(this);
    }
}
