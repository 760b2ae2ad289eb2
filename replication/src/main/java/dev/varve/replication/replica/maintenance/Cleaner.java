package dev.varve.replication.replica.maintenance;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.log.CleanerJobs;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.SegmentFile;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Decides when a replica compacts, and takes each pass through its jobs. A pass that fails is tried again. */
final class Cleaner {
    private static final long FIRST_RETRY_MS = 1000;
    private static final long MAX_RETRY_MS = 60_000;

    private final ReplicaHost host;
    private final SerialJobRunner reading;
    private final SerialJobRunner files;
    private final RateLimitedLogger warnings;
    private final BooleanSupplier settingsAreCurrent;
    private final LongConsumer onDamage;
    private final Runnable wake;
    private @Nullable CleanerJobs pass;
    private boolean swapping;
    private boolean inLine;
    private boolean held;
    private long plannedShape;
    private long plannedTombstoneSafeOffset;
    private long plannedAllowed;
    private long cleanable;
    private long lastPassMs = -1;
    private long planAgainMs = Long.MIN_VALUE;
    private long retryAtMs = Long.MIN_VALUE;
    private long retryPauseMs = FIRST_RETRY_MS;
    private String error = "";

    /** {@code files} is the lane on which segments are removed, and so is the one to swap them on. */
    Cleaner(
            ReplicaHost host,
            Runnable wake,
            SerialJobRunner reading,
            SerialJobRunner files,
            RateLimitedLogger warnings,
            BooleanSupplier settingsAreCurrent,
            LongConsumer onDamage) {
        this.onDamage = onDamage;
        this.settingsAreCurrent = settingsAreCurrent;
        this.host = host;
        this.reading = reading;
        this.files = files;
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

    /** Ends the pass at its next step, and makes the cleaner think again. */
    void interrupt() {
        cleanable = 0;
        planAgainMs = Long.MIN_VALUE;
        if (pass != null) {
            pass.cancel();
        }
    }

    boolean isIdle() {
        return pass == null;
    }

    void stop() {
        interrupt();
        leaveLine();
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
            lastPassMs = nowMs;
            pass = null;
            error = "";
            retryPauseMs = FIRST_RETRY_MS;
            planAgainMs = Long.MIN_VALUE;
            leaveLine();
        }
        if (pass == null) {
            if (policy == null) {
                error = "";
                leaveLine();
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
        boolean unchanged = log.segmentsVersion() == plannedShape
                && tombstoneSafeOffset == plannedTombstoneSafeOffset
                && allowed == plannedAllowed
                && nowMs < planAgainMs;
        if (unchanged
                && !(held
                        ? settingsAreCurrent.getAsBoolean()
                        : inLine && host.cleanerPermit().take(wake))) {
            return null;
        }
        CompactionPolicy.Plan plan = policy.plan(log.sealedSegments(), compacted, allowed, tombstoneSafeOffset, nowMs);
        plannedShape = log.segmentsVersion();
        plannedTombstoneSafeOffset = tombstoneSafeOffset;
        plannedAllowed = allowed;
        cleanable = plan.cleanable();
        planAgainMs = plan.deadlineMs() > nowMs ? plan.deadlineMs() : SaturatingTime.NEVER;
        held = plan.due() && !settingsAreCurrent.getAsBoolean();
        error = plan.due() ? error : "";
        if (!plan.due()) {
            leaveLine();
            return null;
        }
        if (held) {
            // A turn that has come is kept for the moment that the check takes, or a long line would never move.
            return null;
        }
        inLine = true;
        return host.cleanerPermit().take(wake)
                ? new CleanerJobs(log, policy, compacted, plan.cleanBelow(), tombstoneSafeOffset, nowMs)
                : null;
    }

    private void advance(CleanerJobs running) {
        if (reading.isBusy() || swapping) {
            return;
        }
        if (!running.swapsNext()) {
            reading.run(running.next(), failure -> onFailure(running, failure));
        } else if (!files.isBusy()) {
            swapping = true;
            files.run(running.next().andThen(() -> swapping = false));
        }
    }

    private void onFailure(CleanerJobs failed, Exception cause) {
        pass = null;
        planAgainMs = Long.MIN_VALUE;
        leaveLine();
        // Losing a source to retention is no fault.
        if (!failed.isCancelled() && !CachedFile.wasClosed(cause)) {
            if (cause instanceof DamageException damage) {
                SegmentFile.LOG.baseOffsetOf(damage.fileName()).ifPresent(onDamage::accept);
            }
            error = Failures.describe(cause);
            warnings.error("cannot be compacted, and will be tried again: " + error);
            retryAtMs = host.monotonicMs() + retryPauseMs;
            retryPauseMs = Math.min(2 * retryPauseMs, MAX_RETRY_MS);
        }
    }

    private void leaveLine() {
        if (inLine) {
            inLine = false;
            host.cleanerPermit().leave(wake);
        }
    }
}
