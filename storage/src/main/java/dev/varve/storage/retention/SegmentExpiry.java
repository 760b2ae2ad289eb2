package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;

/**
 * What one replica makes of one of its segments.
 *
 * @param dueMs when the replica votes to delete it, if nothing more is written. It may be past, or {@link SaturatingTime#NEVER}
 * @param holder the segment that sets that time: this one, or an older one that has to go first
 * @param ownDueMs what that time would be with no older segment
 */
public record SegmentExpiry(SegmentMetadata segment, Reason reason, long dueMs, SegmentMetadata holder, long ownDueMs) {
    public enum Reason {
        /** No client can read it any more, and its files are about to go. */
        BELOW_LOG_START,
        TOO_OLD,
        OVER_SIZE,
        /** The log is over its size, and Kafka's rules look only now and then. */
        AWAITS_CHECK,
        /** Its largest timestamp is within the time limit. */
        RECENT_RECORD,
        /** It ages from its last arrival, which is within the time limit. */
        RECENT_ARRIVAL,
        /** Its records' time is up before it rolls. */
        ACTIVE,
        BEHIND_OLDER_SEGMENT,
        UNCOMMITTED,
        /** There is only a size limit, and the log needs this segment to fill it. */
        WITHIN_SIZE,
        NO_LIMIT,
        EMPTY
    }
}
