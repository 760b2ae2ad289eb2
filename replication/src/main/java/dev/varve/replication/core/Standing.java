package dev.varve.replication.core;

/**
 * How far a replica's own log can be trusted.
 *
 * @param inDoubt it may have lost a tail that it acknowledged
 * @param dirty it may have acknowledged records that are not synced, so a reboot puts it in doubt
 * @param horizon tombstones below this offset may be gone, here or in a log that it copies
 */
public record Standing(boolean inDoubt, boolean dirty, long horizon) {
    public static final Standing SOUND = new Standing(false, false, 0);

    public Standing withDoubt(boolean doubt) {
        return new Standing(doubt, dirty, horizon);
    }

    public Standing withDirty(boolean unsynced) {
        return new Standing(inDoubt, unsynced, horizon);
    }

    Standing withHorizon(long offset) {
        return new Standing(inDoubt, dirty, offset);
    }
}
