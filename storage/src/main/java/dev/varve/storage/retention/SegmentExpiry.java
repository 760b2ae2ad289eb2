package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;

/**
 * When one replica would delete one of its segments, and why.
 *
 * @param dueMs when the replica votes to delete it, if nothing more is written. It may be past, or {@link
 *     SaturatingTime#NEVER}
 * @param holder the segment that sets that time: this one, or an older one that has to go first
 * @param ownDueMs what that time would be with no older segment
 */
public record SegmentExpiry(SegmentMetadata segment, Reason reason, long dueMs, SegmentMetadata holder, long ownDueMs) {
    public enum Reason {
        /** No client can read it any more, and its files are about to go. */
        BELOW_LOG_START,
        TOO_OLD,
        OVER_SIZE,
        /** The log is over its size limit, and under Kafka's rules waits for the next periodic check. */
        AWAITS_CHECK,
        /** Its largest timestamp is within the time limit. */
        RECENT_RECORD,
        /** It ages from its last arrival, which is within the time limit. */
        RECENT_ARRIVAL,
        /** Its records expire before it is due to roll, so the roll sets the time. */
        ACTIVE,
        BEHIND_OLDER_SEGMENT,
        UNCOMMITTED,
        /** A group of {@code retention.groups} has not committed past all of it. */
        HELD,
        /** There is only a size limit, and the log needs this segment to fill it. */
        WITHIN_SIZE,
        NO_LIMIT,
        EMPTY
    }
}
