package dev.varve.replication.raft;

/**
 * How far a replica's own log can be trusted.
 *
 * @param inDoubt it may have lost a tail that it acknowledged
 * @param dirty it may have acknowledged records that are not synced, so a reboot puts it in doubt
 * @param tombstoneSafeOffset tombstones below this offset may be gone, here or in a log that it copies
 */
public record DurabilityFlags(boolean inDoubt, boolean dirty, long tombstoneSafeOffset) {
    public static final DurabilityFlags CLEAN = new DurabilityFlags(false, false, 0);

    public DurabilityFlags withDoubt(boolean doubt) {
        return new DurabilityFlags(doubt, dirty, tombstoneSafeOffset);
    }

    public DurabilityFlags withDirty(boolean unsynced) {
        return new DurabilityFlags(inDoubt, unsynced, tombstoneSafeOffset);
    }

    DurabilityFlags withTombstoneSafeOffset(long offset) {
        return new DurabilityFlags(inDoubt, dirty, offset);
    }
}
