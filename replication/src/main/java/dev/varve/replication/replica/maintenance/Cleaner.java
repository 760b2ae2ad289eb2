package dev.varve.replication.replica.maintenance;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.log.CleanerJobs;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.SegmentFile;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Kafka's LogCleaner for one replica: decides when to compact, and runs the jobs of each pass. A pass that fails is
 * retried.
 */
final class Cleaner {
    private static final long FIRST_RETRY_MS = 1000;
    private static final long MAX_RETRY_MS = 60_000;

    private final ReplicaHost host;
    private final Executor thread;
    private final SerialJobRunner rewriteLane;
    private final SerialJobRunner filesLane;
    private final RateLimitedLogger warnings;
    private final ReplicaEventLogger eventLog;
    private final BooleanSupplier settingsAreCurrent;
    private final LongConsumer onDamage;
    private final Runnable wake;
    private @Nullable CleanerJobs pass;
    private boolean swapping;
    private boolean wantsPermit;
    private boolean awaitsFreshSettings;
    private long plannedSegmentsVersion;
    private long plannedTombstoneSafeOffset;
    private long plannedAllowed;
    private long cleanable;
    private long lastPassMs = -1;
    private long planAgainMs = Long.MIN_VALUE;
    private long retryAtMs = Long.MIN_VALUE;
    private long retryPauseMs = FIRST_RETRY_MS;
    private String error = "";

    /** {@code filesLane} is the lane on which segments are removed, and so is the one to swap them on. */
    Cleaner(
            ReplicaHost host,
            Runnable wake,
            Executor thread,
            SerialJobRunner rewriteLane,
            SerialJobRunner filesLane,
            RateLimitedLogger warnings,
            ReplicaEventLogger eventLog,
            BooleanSupplier settingsAreCurrent,
            LongConsumer onDamage) {
        this.onDamage = onDamage;
        this.eventLog = eventLog;
        this.settingsAreCurrent = settingsAreCurrent;
        this.host = host;
        this.thread = thread;
        this.rewriteLane = rewriteLane;
        this.filesLane = filesLane;
        this.warnings = warnings;
        this.wake = wake;
    }

    /** Why the last pass failed, or empty. */
    String error() {
        return error;
    }

    /** The offset below which this replica votes to allow compaction. */
    long cleanable() {
        return cleanable;
    }

    /** When the last pass since the start ended, or -1. */
    long lastPassMs() {
        return lastPassMs;
    }

    /** Cancels the running pass at its next step, and discards the plan. */
    void interrupt() {
        cleanable = 0;
        planAgainMs = Long.MIN_VALUE;
        if (pass != null) {
            pass.cancel();
        }
    }

    /** Stops the running pass from yielding to producers, because other work waits for its end. */
    void hurry() {
        if (pass != null) {
            host.cleanerPermit().hurry(wake);
        }
    }

    boolean isIdle() {
        return pass == null;
    }

    void stop() {
        interrupt();
        releasePermit();
    }

    /** Returns the wall-clock time at which to call again even if nothing happens. */
    long poll(
            Log log,
            @Nullable CompactionPolicy policy,
            long compacted,
            long allowed,
            long tombstoneSafeOffset,
            long nowMs) {
        if (pass != null && pass.isDone()) {
            if (!pass.isCancelled()) {
                eventLog.onCompacted(log.firstOffset(), pass.cleanBelow(), pass.bytesBefore(), pass.bytesNow());
            }
            lastPassMs = nowMs;
            pass = null;
            error = "";
            retryPauseMs = FIRST_RETRY_MS;
            planAgainMs = Long.MIN_VALUE;
            releasePermit();
        }
        if (pass == null) {
            if (policy == null) {
                error = "";
                releasePermit();
                return SaturatingTime.NEVER;
            }
            if (host.monotonicMs() < retryAtMs) {
                return nowMs + retryAtMs - host.monotonicMs();
            }
            pass = begin(log, policy, compacted, allowed, tombstoneSafeOffset, nowMs);
        }
        if (pass == null) {
            return planAgainMs;
        }

        advance(pass);
        return SaturatingTime.NEVER;
    }

    private @Nullable CleanerJobs begin(
            Log log, CompactionPolicy policy, long compacted, long allowed, long tombstoneSafeOffset, long nowMs) {
        boolean unchanged = log.segmentsVersion() == plannedSegmentsVersion
                && tombstoneSafeOffset == plannedTombstoneSafeOffset
                && allowed == plannedAllowed
                && nowMs < planAgainMs;
        if (unchanged
                && !(awaitsFreshSettings
                        ? settingsAreCurrent.getAsBoolean()
                        : wantsPermit && host.cleanerPermit().take(wake))) {
            return null;
        }
        CompactionPolicy.Plan plan = policy.plan(log.sealedSegments(), compacted, allowed, tombstoneSafeOffset, nowMs);
        plannedSegmentsVersion = log.segmentsVersion();
        plannedTombstoneSafeOffset = tombstoneSafeOffset;
        plannedAllowed = allowed;
        cleanable = plan.cleanable();
        planAgainMs = plan.deadlineMs() > nowMs ? plan.deadlineMs() : SaturatingTime.NEVER;
        awaitsFreshSettings = plan.due() && !settingsAreCurrent.getAsBoolean();
        error = plan.due() ? error : "";
        if (!plan.due()) {
            releasePermit();
            return null;
        }
        if (awaitsFreshSettings) {
            // A permit is kept while the settings are confirmed. If it were given up, a long queue of replicas would
            // never move.
            return null;
        }
        wantsPermit = true;
        CleanerPermit permit = host.cleanerPermit();
        boolean permitted = permit.take(wake);
        if (policy.maxLagMs() != SaturatingTime.NEVER) {
            permit.hurry(wake);
        }
        return permitted
                ? new CleanerJobs(log, policy, compacted, plan.cleanBelow(), tombstoneSafeOffset, nowMs, permit::pace)
                : null;
    }

    private void advance(CleanerJobs running) {
        if (rewriteLane.isBusy() || swapping) {
            return;
        }
        if (!running.swapsNext()) {
            rewriteLane.runOn(thread, running.next(), failure -> onFailure(running, failure));
        } else if (!filesLane.isBusy()) {
            swapping = true;
            filesLane.run(running.next().andThen(() -> swapping = false));
        }
    }

    private void onFailure(CleanerJobs failed, Exception cause) {
        pass = null;
        planAgainMs = Long.MIN_VALUE;
        releasePermit();
        // It is no error if retention has deleted a segment that the pass was reading.
        if (!failed.isCancelled() && !CachedFile.wasClosed(cause)) {
            if (cause instanceof DamageException damage) {
                SegmentFile.segmentOf(damage.fileName()).ifPresent(onDamage::accept);
            }
            error = Failures.describe(cause);
            warnings.error("cannot be compacted, and will be tried again: " + error);
            retryAtMs = host.monotonicMs() + retryPauseMs;
            retryPauseMs = Math.min(2 * retryPauseMs, MAX_RETRY_MS);
        }
    }

    private void releasePermit() {
        if (wantsPermit) {
            wantsPermit = false;
            host.cleanerPermit().leave(wake);
        }
    }
}
