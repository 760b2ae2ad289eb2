package dev.varve.replication.replica;

import dev.varve.storage.Log;
import dev.varve.storage.retention.Cause;
import dev.varve.storage.retention.Fate;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.Times;
import dev.varve.storage.retention.Verdict;

/** Keeps a replica's {@link Verdict} current: at its deadline, and at a measured pace while the log changes. */
final class Judging {
    /** A verdict looks at every segment, so it is not worked out for every write. */
    private static final long PAUSE_MS = 100;

    private final ReplicaHost host;
    private long deleteBelow;
    private Cause cause = Cause.UNKNOWN;
    private long deadlineMs = Long.MIN_VALUE;
    private boolean dependsOnWrites;
    private long judgedAtMs;
    private long judgedShape;
    private long judgedStart;
    private long judgedEnd;
    private long judgedCommit;

    Judging(ReplicaHost host) {
        this.host = host;
    }

    long deleteBelow() {
        return deleteBelow;
    }

    Cause cause() {
        return cause;
    }

    void onNewSettings() {
        deadlineMs = Long.MIN_VALUE;
    }

    /** Returns the wall-clock time at which to call again even if nothing happens. */
    long poll(Log log, long logStart, long commitOffset, RetentionPolicy policy, long nowMs) {
        if (!policy.limitsTime() && !policy.limitsBytes()) {
            deleteBelow = 0;
            cause = Cause.UNKNOWN;
            return Times.NEVER;
        }
        boolean changed = log.shape() != judgedShape
                || logStart != judgedStart
                || (dependsOnWrites && (log.endOffset() != judgedEnd || commitOffset != judgedCommit));
        long pauseLeftMs = judgedAtMs + PAUSE_MS - host.monotonicMs();
        if (nowMs < deadlineMs && (!changed || pauseLeftMs > 0)) {
            return changed ? Math.min(deadlineMs, nowMs + pauseLeftMs) : deadlineMs;
        }
        Verdict verdict = Verdict.of(log.segments(), logStart, commitOffset, policy, nowMs);
        deleteBelow = verdict.deleteBelow();
        cause = verdict.cause();
        deadlineMs = verdict.deadlineMs();
        dependsOnWrites = policy.limitsBytes()
                || verdict.fates().stream().anyMatch(fate -> fate.reason() == Fate.Reason.UNCOMMITTED);
        judgedAtMs = host.monotonicMs();
        judgedShape = log.shape();
        judgedStart = logStart;
        judgedEnd = log.endOffset();
        judgedCommit = commitOffset;
        return deadlineMs;
    }
}
