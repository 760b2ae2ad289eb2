package dev.varve.replication.replica.maintenance;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.log.Split;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides when to {@link Split} the segment that the log start lies in, and runs the jobs. One that is too wide for the
 * size limit is split at once. After DeleteRecords it waits, since a later request may pass the whole segment, and then
 * nothing has to be copied. So it does, more briefly, where groups hold the rest. One that the disk budget has cut into
 * is split at once. Any other is left to retention: replicas' boundaries differ, so it is the usual case.
 */
final class Splitter {
    private static final long MIN_WAIT_MS = 1000;
    private static final long RETRY_MS = 2000;
    private static final long NONE = -1;

    private final ReplicaHost host;
    private final SerialJobRunner rewriteLane;
    private final SerialJobRunner files;
    private final RateLimitedLogger warnings;
    private final LongConsumer onDamage;
    private @Nullable Split split;
    private long copiedFrom = NONE;
    private boolean due;
    private long cutSegment = NONE;
    private long cutAtMs;

    /** A log start inside a batch stays inside the first piece, which is not to be split again for it. */
    private long splitAtOffset = NONE;

    private long retryAtMs = Long.MIN_VALUE;
    private String error = "";

    /** The lanes are the {@link Cleaner}'s, and used as it uses them. */
    Splitter(
            ReplicaHost host,
            SerialJobRunner rewriteLane,
            SerialJobRunner files,
            RateLimitedLogger warnings,
            LongConsumer onDamage) {
        this.host = host;
        this.rewriteLane = rewriteLane;
        this.files = files;
        this.warnings = warnings;
        this.onDamage = onDamage;
    }

    /** Why the last split failed, or empty. */
    String error() {
        return error;
    }

    /** Whether a split is running, or will start at the next {@link #advance}. */
    boolean isDue() {
        return due || split != null;
    }

    boolean isCopying() {
        return split != null && split.hasBegun();
    }

    boolean isIdle() {
        return split == null;
    }

    void interrupt() {
        if (split != null) {
            split.cancel();
        }
    }

    /**
     * Works out whether a split is due. Returns the wall-clock time at which to call again even if nothing happens.
     *
     * @param requestedBelow the offset up to which DeleteRecords has ever moved the log start
     * @param startIsSettled false while this replica would delete more, which would then be copied for nothing
     */
    long poll(Log log, LogStart start, long requestedBelow, boolean startIsSettled, RetentionPolicy policy, long nowMs)
            throws IOException {
        due = false;
        long logStart = start.base();
        SegmentMetadata oldest = log.oldestSegment();
        boolean tooWide = oldest.sizeInBytes() > policy.rollBytes();
        boolean cut = oldest.baseOffset() < logStart && logStart < oldest.endOffset() && logStart != splitAtOffset;
        long wanted = policy.consent().request().wantedBelow();
        boolean forBudget = oldest.baseOffset() < wanted && wanted <= logStart;
        boolean held = start.cause() == DeletionReason.CONSUMED
                && policy.hold().offset() < oldest.endOffset()
                && policy.slackMs() != SaturatingTime.NEVER;
        if (!cut || !(tooWide || forBudget || held || requestedBelow > oldest.baseOffset())) {
            cutSegment = NONE;
            error = "";
            return SaturatingTime.NEVER;
        }
        if (cutSegment != oldest.baseOffset()) {
            cutSegment = oldest.baseOffset();
            cutAtMs = host.monotonicMs();
        }
        // The majority may never agree to delete more, so the size limit allows only a short wait for that.
        long waitMs = tooWide ? (startIsSettled ? 0 : MIN_WAIT_MS) : Math.max(MIN_WAIT_MS, policy.fileDeleteDelayMs());
        if (forBudget) {
            waitMs = 0;
        } else if (held) {
            waitMs = tooWide || requestedBelow > oldest.baseOffset()
                    ? Math.min(waitMs, policy.slackMs() / 4)
                    : policy.slackMs() / 4;
        }
        // The active segment is rolled early, so that the next DeleteRecords may pass all of it.
        boolean active = oldest.baseOffset() == log.activeBase();
        long dueMs = Math.max(SaturatingTime.plus(cutAtMs, active ? waitMs / 4 : waitMs), retryAtMs);
        if (host.monotonicMs() < dueMs) {
            return SaturatingTime.plus(nowMs, dueMs - host.monotonicMs());
        }
        if (active) {
            log.roll(RollReason.LOG_START);
        }
        due = Split.isSealed(log);
        return SaturatingTime.NEVER;
    }

    /** Starts the next job, if any. Nothing else may be rewriting the log. */
    void advance(Log log, long logStart, RetentionPolicy policy) {
        Split running = split;
        if (running == null && due && !rewriteLane.isBusy()) {
            Split next = new Split(
                    log,
                    logStart,
                    Math.min(policy.rollBytes(), policy.consent().request().segmentBytes()));
            split = next;
            rewriteLane.run(
                    new LogJob(next::copy, () -> copiedFrom = logStart), cause -> onFailure(next, logStart, cause));
        } else if (running != null && copiedFrom != NONE && !files.isBusy()) {
            splitAtOffset = running.isCancelled() ? NONE : copiedFrom;
            copiedFrom = NONE;
            files.run(running.install().andThen(() -> split = null));
        }
    }

    private void onFailure(Split failed, long logStart, Exception cause) {
        split = null;
        // It is no error if retention has deleted the segment meanwhile.
        if (!failed.isCancelled() && !CachedFile.wasClosed(cause)) {
            if (cause instanceof DamageException) {
                onDamage.accept(logStart);
            }
            error = "its oldest segment is to be split, but " + Failures.describe(cause);
            warnings.error("cannot free deleted records yet: " + error);
            retryAtMs = host.monotonicMs() + RETRY_MS;
        }
    }
}
