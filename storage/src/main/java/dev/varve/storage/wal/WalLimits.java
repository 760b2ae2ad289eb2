package dev.varve.storage.wal;

import dev.varve.storage.retention.RetentionPolicy;

/**
 * The sizes and times of a {@link WriteAheadLog}. The simulator shrinks them, so that a short run fills the log.
 *
 * @param blockBytes frames are padded to this. The kernel would read a page before it overwrites a part of it, and a
 *     torn write must not reach an earlier frame
 * @param maxRangeBytes more than this costs less to sync where it is than to write twice
 * @param maxFrameBytes also the most that one write erases or adds, so that no frame waits long behind one
 * @param maxAgeMs how long after a write its checkpoint begins, at the latest
 * @param shareWithinMs the log is used while different files ask for syncs this soon after each other
 * @param evenAlone whether it is used for a single file too, which saves no fsync
 */
public record WalLimits(
        int blockBytes,
        int maxRangeBytes,
        int maxFrameBytes,
        int initialBytes,
        int maxBytes,
        long maxAgeMs,
        long shareWithinMs,
        boolean evenAlone) {
    public static final WalLimits DEFAULTS =
            new WalLimits(4096, 64 << 10, 256 << 10, 1 << 20, 32 << 20, 10_000, 50, false);

    /** Deleting a segment that the log holds waits for a checkpoint, so such a policy could not keep its promise. */
    public boolean outlasts(RetentionPolicy policy) {
        return isBelow(policy.timeMs(), 6 * maxAgeMs)
                || isBelow(policy.consent().minMs(), 6 * maxAgeMs)
                || isBelow(policy.bytes(), 2L * maxBytes);
    }

    private static boolean isBelow(long limit, long least) {
        return limit != RetentionPolicy.NO_LIMIT && limit < least;
    }

    int inBlocks(int bytes) {
        return (bytes + blockBytes - 1) / blockBytes * blockBytes;
    }
}
