package dev.varve.replication.raft;

/**
 * Kafka's lastCaughtUpTimeMs: the latest time at which the leader's log held no more than a follower has now. Under
 * steady writes a follower is never quite at the end, so it is measured against ends that the leader has had.
 */
final class CaughtUpTracker {
    private boolean hasCaughtUp;
    private long caughtUpMs;
    private OffsetAndEpoch target = OffsetAndEpoch.NONE;
    private long targetSetMs;

    void startOver(OffsetAndEpoch leaderEnd, long nowMs) {
        hasCaughtUp = false;
        target = leaderEnd;
        targetSetMs = nowMs;
    }

    void onReached(OffsetAndEpoch position, OffsetAndEpoch leaderEnd, long nowMs) {
        if (!position.isBefore(target)) {
            hasCaughtUp = true;
            caughtUpMs = position.equals(leaderEnd) ? nowMs : targetSetMs;
            target = leaderEnd;
            targetSetMs = nowMs;
        }
    }

    long exceededAtMs(long maxLagMs) {
        return hasCaughtUp ? caughtUpMs + maxLagMs : Long.MIN_VALUE;
    }
}
