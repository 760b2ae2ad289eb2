package dev.varve.replication.replica.maintenance;

import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.log.Split;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.retention.SegmentExpiry;
import dev.varve.storage.retention.SizeCut;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a replica's {@link RetentionDecision} current. It evaluates again at the decision's deadline, and at a limited
 * rate while the log changes.
 */
final class RetentionChecker {
    /** An evaluation looks at every segment, so it is not repeated for every write. */
    private static final long PAUSE_MS = 100;

    private final ReplicaHost host;
    private final SerialJobRunner lane;
    private final LongConsumer onDamage;
    private long deleteBelow;
    private DeletionReason cause = DeletionReason.UNKNOWN;
    private final BoundaryLookup batchBases;

    /** The groups' offset, if the decision ends there, or 0. Until its batch is found, the vote goes by whole segments. */
    private long consumedBelow;

    private long evaluatedHold;
    private LogStart vote = LogStart.ZERO;
    private long deadlineMs = Long.MIN_VALUE;
    private boolean dependsOnWrites;
    private long evaluatedAtMs;
    private long evaluatedSegmentsVersion;
    private long evaluatedStart;
    private long evaluatedEnd;
    private long evaluatedCommit;

    /** Where the decision cuts into a segment for {@code retention.bytes}, until that offset has been looked up. */
    private @Nullable SizeCut cut;

    /** Cleared when the settings change, which voids the answer. */
    private boolean lookingUp;

    /** What the last look-up found, or 0. */
    private long cutOffset;

    /** {@code lane} is the one on which segments are removed and swapped. */
    RetentionChecker(ReplicaHost host, SerialJobRunner lane, LongConsumer onDamage) {
        this.host = host;
        this.lane = lane;
        this.onDamage = onDamage;
        batchBases = new BoundaryLookup(lane, onDamage);
    }

    /** Where the last {@link #poll} would put the log start. */
    LogStart vote() {
        return vote;
    }

    /** Whether this replica would delete nothing beyond this log start. */
    boolean agreesWith(long logStart) {
        return cut == null && !lookingUp && vote.base() <= logStart;
    }

    /** The monotonic time by which an append or a commit calls for another {@link #poll}, if it does at all. */
    long deadlineAfterWriteMs() {
        return dependsOnWrites ? evaluatedAtMs + PAUSE_MS : Raft.NEVER;
    }

    void onNewSettings() {
        deadlineMs = Long.MIN_VALUE;
        cut = null;
        lookingUp = false;
        cutOffset = 0;
    }

    /** Returns the wall-clock time at which to call again even if nothing happens. */
    long poll(Log log, long logStart, long commitOffset, RetentionPolicy policy, long nowMs) {
        long dueMs = evaluate(log, logStart, commitOffset, policy, nowMs);
        if (cut != null
                && cut.segment().endOffset() <= evaluatedCommit
                && log.segmentsVersion() == evaluatedSegmentsVersion
                && !lane.isBusy()) {
            lookUp(cut, log);
        }
        DeletionReason reason = cutOffset > deleteBelow ? DeletionReason.SIZE : cause;
        long below = Math.max(deleteBelow, cutOffset);
        vote = below == 0 ? LogStart.ZERO : new LogStart(below, below, reason, policy.limitBehind(reason));
        long consumed = consumedBelow;
        if (consumed > Math.max(below, logStart)) {
            batchBases
                    .near(consumed, () -> log.baseOfBatchAt(consumed))
                    .ifPresent(base -> vote = new LogStart(consumed, base, DeletionReason.CONSUMED, policy.timeMs()));
        }
        return dueMs;
    }

    private void lookUp(SizeCut wanted, Log log) {
        IoTask<Long> search = Split.offsetOf(wanted, log);
        long base = wanted.segment().baseOffset();
        AtomicLong found = new AtomicLong();
        cut = null;
        lookingUp = true;
        lane.run(
                new LogJob(() -> found.set(search.run()), () -> {
                    cutOffset = lookingUp && found.get() > Math.max(evaluatedStart, base) ? found.get() : 0;
                    lookingUp = false;
                }),
                failure -> {
                    lookingUp = false;
                    onDamage.accept(base);
                });
    }

    private long evaluate(Log log, long logStart, long commitOffset, RetentionPolicy policy, long nowMs) {
        if (!policy.hasLimit()) {
            deleteBelow = 0;
            consumedBelow = 0;
            cause = DeletionReason.UNKNOWN;
            dependsOnWrites = false;
            return SaturatingTime.NEVER;
        }
        boolean changed = log.segmentsVersion() != evaluatedSegmentsVersion
                || logStart != evaluatedStart
                || (dependsOnWrites && (log.endOffset() != evaluatedEnd || commitOffset != evaluatedCommit));
        long pauseLeftMs = evaluatedAtMs + PAUSE_MS - host.monotonicMs();
        // A group that was reset must be heeded at once.
        if (nowMs < deadlineMs && policy.hold().offset() == evaluatedHold && (!changed || pauseLeftMs > 0)) {
            return changed ? Math.min(deadlineMs, nowMs + pauseLeftMs) : deadlineMs;
        }
        RetentionDecision decision = RetentionDecision.of(log.segments(), logStart, commitOffset, policy, nowMs);
        consumedBelow = decision.endsAtGroupOffset() ? decision.deleteBelow() : 0;
        deleteBelow = consumedBelow == 0
                ? decision.deleteBelow()
                : decision.expiries().stream()
                        .map(SegmentExpiry::segment)
                        .mapToLong(SegmentMetadata::endOffset)
                        .filter(end -> end > logStart && end < consumedBelow)
                        .max()
                        .orElse(0);
        if (log.segmentsVersion() != evaluatedSegmentsVersion) {
            batchBases.onSegmentsChanged();
        }
        evaluatedHold = policy.hold().offset();
        cause = decision.cause();
        deadlineMs = decision.deadlineMs();
        cut = decision.cut().orElse(null);
        cutOffset = cut != null && cutOffset > logStart ? cutOffset : 0;
        dependsOnWrites = policy.dependsOnWrites()
                || (policy.hold().isSet() && evaluatedHold > commitOffset)
                || decision.expiries().stream().anyMatch(expiry -> expiry.reason() == SegmentExpiry.Reason.UNCOMMITTED);
        evaluatedAtMs = host.monotonicMs();
        evaluatedSegmentsVersion = log.segmentsVersion();
        evaluatedStart = logStart;
        evaluatedEnd = log.endOffset();
        evaluatedCommit = commitOffset;
        return deadlineMs;
    }
}
