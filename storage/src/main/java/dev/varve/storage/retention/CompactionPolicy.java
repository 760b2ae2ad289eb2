package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;

/**
 * A topic's compaction settings, and the decision when to run the cleaner.
 *
 * @param tombstoneMs {@code delete.retention.ms}
 * @param minDirtyRatio {@code min.cleanable.dirty.ratio}
 * @param minLagMs {@code min.compaction.lag.ms}
 * @param maxLagMs {@code max.compaction.lag.ms}
 * @param keyMapBytes {@code log.cleaner.dedupe.buffer.size}
 */
public record CompactionPolicy(long tombstoneMs, double minDirtyRatio, long minLagMs, long maxLagMs, long keyMapBytes) {
    private static final long MIN_ROLL_SPAN_MS = 1000;

    /**
     * What the cleaner should do now.
     *
     * @param due whether a pass should start
     * @param cleanBelow how far that pass is to get. If the log is compacted that far, it only drops tombstones
     * @param cleanable the offset below which these settings allow compaction at all
     * @param dirtyRatio the share of the cleanable bytes that no pass has seen
     * @param deadlineMs when this may change with no further write
     */
    public record Plan(boolean due, long cleanBelow, long cleanable, double dirtyRatio, long deadlineMs) {}

    /**
     * How long a segment may stay active. It becomes cleanable the minimum lag after its last record, and that should
     * be within the maximum lag of its first. If the two lags leave no room for this, the maximum is missed by a tenth,
     * which is better than a flood of tiny segments.
     */
    long rollSpanMs() {
        long leastMs = Math.max(maxLagMs / 10, Math.min(maxLagMs, MIN_ROLL_SPAN_MS));
        return maxLagMs == SaturatingTime.NEVER ? SaturatingTime.NEVER : Math.max(maxLagMs - minLagMs, leastMs);
    }

    /**
     * Plans the compaction of a log's closed, committed segments.
     *
     * @param compacted the offset below which this replica has compacted
     * @param allowed the offset below which a majority allows it to
     * @param tombstoneSafeOffset the offset below which all replicas have compacted
     */
    public Plan plan(List<SegmentMetadata> closed, long compacted, long allowed, long tombstoneSafeOffset, long nowMs) {
        long cleanBytes = 0;
        long dirtyBytes = 0;
        long dirtyEnd = compacted;
        long overdueMs = SaturatingTime.NEVER;
        long tombstonesMs = SaturatingTime.NEVER;
        long moreCleanableMs = SaturatingTime.NEVER;
        for (SegmentMetadata segment : closed) {
            tombstonesMs = Math.min(tombstonesMs, tombstonesDueMs(segment, tombstoneSafeOffset));
            long cleanableMs = SaturatingTime.plus(segment.lastArrivalMs(), minLagMs);
            if (segment.endOffset() <= compacted) {
                cleanBytes += segment.sizeInBytes();
            } else if (minLagMs > 0 && cleanableMs > nowMs) {
                moreCleanableMs = cleanableMs;
                break;
            } else {
                dirtyBytes += segment.sizeInBytes();
                dirtyEnd = segment.endOffset();
                overdueMs = Math.min(overdueMs, SaturatingTime.plus(segment.firstArrivalMs(), maxLagMs));
            }
        }
        double ratio = dirtyBytes == 0 ? 0 : (double) dirtyBytes / (cleanBytes + dirtyBytes);
        long cleanBelow = Math.min(dirtyEnd, allowed);
        if (cleanBelow <= compacted) {
            overdueMs = SaturatingTime.NEVER; // There is nothing to do before more is allowed.
        }
        boolean dirtyEnough = cleanBelow > compacted && (ratio >= minDirtyRatio || overdueMs <= nowMs);
        return new Plan(
                dirtyEnough || tombstonesMs <= nowMs,
                dirtyEnough ? cleanBelow : compacted,
                minLagMs == 0 ? Long.MAX_VALUE : dirtyEnd,
                ratio,
                Math.min(moreCleanableMs, Math.min(overdueMs, tombstonesMs)));
    }

    /**
     * When a segment's first tombstone may be removed. Never while it is above the tombstone-safe offset, because some
     * replica may still need it.
     */
    public static long tombstonesDueMs(SegmentMetadata segment, long tombstoneSafeOffset) {
        return segment.tombstonesEndOffset() <= tombstoneSafeOffset ? segment.tombstonesDueMs() : SaturatingTime.NEVER;
    }
}
