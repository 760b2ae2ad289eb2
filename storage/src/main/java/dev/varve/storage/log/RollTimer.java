package dev.varve.storage.log;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a {@link RetentionPolicy} rolls the active segment. Its batches may be newly produced, or old ones that
 * a follower copies to catch up.
 */
final class RollTimer {
    private static final long MAX_COPY_PAUSE_MS = 1000;

    /** A clock that is set back further than this would delay the roll noticeably. */
    private static final long CLOCK_TOLERANCE_MS = 200;

    /** The {@link Arrival#source} of the active segment's first batch. */
    private long source = Arrival.LIVE;

    private long copyingUntilMs = Long.MIN_VALUE;

    /** Why the active segment must be closed before this batch, or null. */
    @Nullable
    RollReason reasonToRollFor(Batch batch, Arrival arrival, SegmentMetadata active, RetentionPolicy policy) {
        if (active.sizeInBytes() == 0) {
            return null;
        }
        if ((long) active.sizeInBytes() + batch.sizeInBytes() > policy.rollBytes()) {
            return RollReason.RETENTION_BYTES;
        }
        if ((long) active.sizeInBytes() + batch.sizeInBytes()
                > policy.consent().request().segmentBytes()) {
            return RollReason.DISK_BUDGET;
        }
        // Batches copied from one segment all have its arrival range, so rolling between them gains nothing.
        boolean sameSource = source != Arrival.LIVE && source == arrival.source();
        RetentionPolicy.Roll roll = policy.rollOf(active);
        return !sameSource && arrival.lastMs() >= roll.atMs() ? roll.reason() : null;
    }

    void onAppend(Arrival arrival, boolean first, RetentionPolicy policy, long nowMs) {
        source = first ? arrival.source() : source;
        // Copies are old on arrival, so the timer would close a segment after every one.
        copyingUntilMs = arrival.source() == Arrival.LIVE
                ? Long.MIN_VALUE
                : nowMs + Math.min(MAX_COPY_PAUSE_MS, policy.rollSpanMs() / 8);
    }

    RetentionPolicy.Roll next(SegmentMetadata active, RetentionPolicy policy, long nowMs) {
        if (active.sizeInBytes() > 0 && active.firstArrivalMs() - CLOCK_TOLERANCE_MS > nowMs) {
            return new RetentionPolicy.Roll(nowMs, RollReason.CLOCK);
        }
        RetentionPolicy.Roll roll = policy.rollOf(active);
        return new RetentionPolicy.Roll(
                Math.max(roll.atMs(), Math.min(copyingUntilMs, nowMs + MAX_COPY_PAUSE_MS)), roll.reason());
    }
}
