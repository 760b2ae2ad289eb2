package dev.varve.storage.retention;

import dev.varve.storage.retention.SegmentExpiry.Reason;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.ArrayList;
import java.util.List;

/**
 * Works out when and why each of a log's segments expires, oldest first. A segment can be deleted only after all older
 * ones. The rules that it applies are in {@link RetentionPolicy}; docs/architecture.md lists the steps to add one.
 */
final class RetentionEvaluator {
    private final List<SegmentMetadata> segments;
    private final long logStart;
    private final long commitOffset;
    private final RetentionPolicy policy;
    private final long nowMs;

    /** The bytes of the current segment and all later ones. */
    private long bytesLeft;

    /** Those of them that a check under Kafka's rules has not seen yet. */
    private long bytesUnchecked;

    RetentionEvaluator(
            List<SegmentMetadata> segments, long logStart, long commitOffset, RetentionPolicy policy, long nowMs) {
        this.segments = segments;
        this.logStart = logStart;
        this.commitOffset = commitOffset;
        this.policy = policy;
        this.nowMs = nowMs;
        // A tail that may yet be truncated must not push committed records out.
        for (SegmentMetadata segment : segments) {
            if (segment.endOffset() > logStart && segment.baseOffset() < commitOffset) {
                bytesLeft += segment.sizeInBytes();
                boolean unchecked = !policy.hasGuarantee() && policy.checkAfter(segment.lastArrivalMs()) > nowMs;
                bytesUnchecked += unchecked ? segment.sizeInBytes() : 0;
            }
        }
    }

    List<SegmentExpiry> expiries() {
        List<SegmentExpiry> expiries = new ArrayList<>(segments.size());
        SegmentExpiry longestKept = null;
        for (SegmentMetadata segment : segments) {
            SegmentExpiry expiry = ignoringOlderSegments(segment, expiries.size() == segments.size() - 1);
            if (longestKept != null && longestKept.dueMs() > expiry.dueMs()) {
                expiry = new SegmentExpiry(
                        segment,
                        Reason.BEHIND_OLDER_SEGMENT,
                        longestKept.dueMs(),
                        longestKept.segment(),
                        expiry.dueMs());
            } else if (expiry.dueMs() > nowMs) {
                longestKept = expiry;
            }
            expiries.add(expiry);
        }
        return expiries;
    }

    private SegmentExpiry ignoringOlderSegments(SegmentMetadata segment, boolean active) {
        if (segment.sizeInBytes() == 0 && active) {
            return expiry(segment, Reason.EMPTY, SaturatingTime.NEVER);
        }
        if (segment.endOffset() <= logStart) {
            return expiry(segment, Reason.BELOW_LOG_START, nowMs);
        }
        // The size limit never takes the newest committed batch.
        boolean overSize = segment.endOffset() < commitOffset && policy.isOverSize(bytesLeft, segment);
        boolean seenOverSize = overSize && policy.isOverSize(bytesLeft - bytesUnchecked, segment);
        bytesLeft -= segment.sizeInBytes();

        long dueMs = policy.dueMsOf(segment, active);
        boolean held =
                policy.limitsTime() && segment.endOffset() > policy.hold().offset();
        if (dueMs <= nowMs && !held) {
            return segment.endOffset() <= commitOffset
                    ? expiry(segment, Reason.TOO_OLD, dueMs)
                    : expiry(segment, Reason.UNCOMMITTED, SaturatingTime.NEVER);
        }
        if (seenOverSize) {
            return expiry(segment, Reason.OVER_SIZE, nowMs);
        }
        if (overSize) {
            return expiry(segment, Reason.AWAITS_CHECK, policy.checkAfter(nowMs));
        }
        if (!policy.limitsTime()) {
            return expiry(segment, policy.limitsBytes() ? Reason.WITHIN_SIZE : Reason.NO_LIMIT, SaturatingTime.NEVER);
        }
        if (held) {
            return expiry(segment, Reason.HELD, SaturatingTime.NEVER);
        }
        if (dueMs > policy.expiryOf(segment)) {
            return expiry(segment, Reason.ACTIVE, dueMs);
        }
        return expiry(segment, policy.agesFromArrival(segment) ? Reason.RECENT_ARRIVAL : Reason.RECENT_RECORD, dueMs);
    }

    private static SegmentExpiry expiry(SegmentMetadata segment, Reason reason, long dueMs) {
        return new SegmentExpiry(segment, reason, dueMs, segment, dueMs);
    }
}
