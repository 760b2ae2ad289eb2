package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import java.util.Optional;

/**
 * What retention would delete from one replica's log; the tools call it the verdict. It is a pure function of the
 * segments, the settings and the time, and deletes nothing: the leader moves the log start to what a majority's
 * decisions allow. Deletion and the tools both use it, so they cannot disagree.
 *
 * @param deleteBelow the offset below which this replica would delete; 0 if there is nothing new to delete
 * @param cut what the size limit would delete besides, from the first segment that stays
 * @param consumed what the time limit would delete of a segment that groups hold, once it is due and the oldest
 * @param deadlineMs when the decision changes if nothing more is written or committed
 * @param expiries one for each segment
 */
public record RetentionDecision(
        long deleteBelow,
        DeletionReason cause,
        Optional<SizeCut> cut,
        Optional<ConsumedPart> consumed,
        long deadlineMs,
        List<SegmentExpiry> expiries) {
    /** Evaluates all of a log's segments, which are in order with the active one last. */
    public static RetentionDecision of(
            List<SegmentMetadata> segments, long logStart, long commitOffset, RetentionPolicy policy, long nowMs) {
        List<SegmentExpiry> expiries =
                new RetentionEvaluator(segments, logStart, commitOffset, policy, nowMs).expiries();
        Optional<ConsumedPart> consumed = consumedPart(expiries, logStart, commitOffset, policy);
        long deleteBelow = 0;
        DeletionReason cause = DeletionReason.UNKNOWN;
        for (SegmentExpiry expiry : expiries) {
            if (expiry.reason() == SegmentExpiry.Reason.TOO_OLD || expiry.reason() == SegmentExpiry.Reason.OVER_SIZE) {
                deleteBelow = expiry.segment().endOffset();
                cause = expiry.reason() == SegmentExpiry.Reason.TOO_OLD ? policy.causeOfExpiry() : DeletionReason.SIZE;
            } else if (expiry.reason() != SegmentExpiry.Reason.BELOW_LOG_START) {
                Optional<SizeCut> cut =
                        policy.cutIn(expiry.segment(), bytesFrom(expiry.segment(), segments, commitOffset));
                ConsumedPart next = consumed.filter(part -> part.segment().equals(expiry.segment()))
                        .orElse(null);
                return next != null && next.dueMs() <= nowMs
                        ? new RetentionDecision(
                                next.offset(), DeletionReason.CONSUMED, cut, consumed, expiry.dueMs(), expiries)
                        : new RetentionDecision(
                                deleteBelow,
                                cause,
                                cut,
                                consumed,
                                next == null ? expiry.dueMs() : next.dueMs(),
                                expiries);
            }
        }
        return new RetentionDecision(deleteBelow, cause, Optional.empty(), consumed, SaturatingTime.NEVER, expiries);
    }

    /** Kafka's rules delete only whole segments. */
    private static Optional<ConsumedPart> consumedPart(
            List<SegmentExpiry> expiries, long logStart, long commitOffset, RetentionPolicy policy) {
        long offset = Math.min(policy.hold().offset(), commitOffset);
        if (!policy.hold().isSet() || !policy.limitsTime() || !policy.hasGuarantee() || offset <= logStart) {
            return Optional.empty();
        }
        SegmentMetadata active = expiries.get(expiries.size() - 1).segment();
        return expiries.stream()
                .map(SegmentExpiry::segment)
                .filter(segment -> segment.baseOffset() < offset && offset < segment.endOffset())
                .findFirst()
                .map(segment -> new ConsumedPart(segment, offset, policy.dueMsOf(segment, segment.equals(active))));
    }

    /** Whether {@link #deleteBelow} is the groups' offset, which need not be a batch boundary. */
    public boolean endsAtGroupOffset() {
        return consumed.filter(part -> part.offset() == deleteBelow).isPresent();
    }

    private static long bytesFrom(SegmentMetadata first, List<SegmentMetadata> segments, long commitOffset) {
        return segments.stream()
                .filter(segment -> segment.baseOffset() >= first.baseOffset() && segment.baseOffset() < commitOffset)
                .mapToLong(SegmentMetadata::sizeInBytes)
                .sum();
    }

    /** When the replica votes to delete an offset, if it has it. */
    public Optional<Long> dueMsOf(long offset) {
        return consumedAt(offset)
                .map(ConsumedPart::dueMs)
                .or(() -> expiryAt(offset).map(SegmentExpiry::dueMs));
    }

    public Optional<ConsumedPart> consumedAt(long offset) {
        return consumed.filter(part -> part.segment().baseOffset() <= offset && offset < part.offset());
    }

    /** The expiry of the segment that holds an offset, if the replica has it. */
    public Optional<SegmentExpiry> expiryAt(long offset) {
        int low = 0;
        int high = expiries.size();
        while (high - low > 1) {
            int middle = (low + high) >>> 1;
            if (expiries.get(middle).segment().baseOffset() <= offset) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return Optional.of(expiries.get(low))
                .filter(expiry -> expiry.segment().baseOffset() <= offset
                        && offset < expiry.segment().nextBaseOffset());
    }
}
