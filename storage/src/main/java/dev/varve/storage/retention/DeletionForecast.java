package dev.varve.storage.retention;

import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Predicts when a partition's records will be deleted if nothing more is written, for {@code varve explain}. It
 * combines the {@link RetentionDecision}s of the replicas that answered, as the leader would. Times are delays from
 * now, because the replicas' clocks need not agree.
 */
public final class DeletionForecast {
    /** A replica's decision, and the time on its clock when it made it. */
    public record Vote(RetentionDecision decision, long nowMs) {
        /** The wait until the segment that holds an offset is due, leaving older segments aside. */
        long waitFor(long offset) {
            if (offset < decision.expiries().get(0).segment().baseOffset() || isCutOff(offset)) {
                return 0;
            }
            long dueMs = decision.consumedAt(offset)
                    .map(ConsumedPart::dueMs)
                    .or(() -> decision.expiryAt(offset).map(SegmentExpiry::ownDueMs))
                    .orElse(SaturatingTime.NEVER);
            return dueMs == SaturatingTime.NEVER ? SaturatingTime.NEVER : Math.max(0, dueMs - nowMs);
        }

        private boolean isCutOff(long offset) {
            return decision.cut().filter(cut -> offset < cut.estimatedOffset()).isPresent();
        }
    }

    private final int voters;
    private final List<SizeCut> cuts;

    /** For each offset at which some replica's segment ends, the wait until the log start reaches it. */
    private final NavigableMap<Long, Long> waits = new TreeMap<>();

    /** {@code voters} is how many the partition has, whether or not they answered. */
    public DeletionForecast(List<Vote> votes, int voters) {
        this.voters = voters;
        this.cuts =
                votes.stream().flatMap(vote -> vote.decision().cut().stream()).toList();
        cuts.forEach(cut -> waits.put(cut.estimatedOffset(), 0L));
        for (Vote vote : votes) {
            waits.put(vote.decision().expiries().get(0).segment().baseOffset(), 0L);
            vote.decision().consumed().ifPresent(part -> waits.put(part.offset(), 0L));
            vote.decision()
                    .expiries()
                    .forEach(expiry -> waits.put(expiry.segment().nextBaseOffset(), 0L));
        }
        // An older segment holds a replica back only until the log start passes it, on the votes of any majority.
        long waitMs = 0;
        for (Map.Entry<Long, Long> boundary : waits.entrySet()) {
            waitMs = Math.max(
                    waitMs,
                    votes.stream()
                            .mapToLong(vote -> vote.waitFor(boundary.getKey() - 1))
                            .sorted()
                            .skip(majority() - 1L)
                            .findFirst()
                            .orElse(SaturatingTime.NEVER));
            boundary.setValue(waitMs);
        }
    }

    public int voters() {
        return voters;
    }

    public int majority() {
        return voters / 2 + 1;
    }

    /** The wait until the log start passes an offset, or {@link SaturatingTime#NEVER}. */
    public long unreadableInMs(long offset) {
        Map.Entry<Long, Long> boundary = waits.higherEntry(offset);
        return boundary == null ? SaturatingTime.NEVER : boundary.getValue();
    }

    /** The wait until a replica's segment has left its disk, which needs the log start to pass all of it. */
    public long unlinkedInMs(SegmentExpiry expiry, RetentionPolicy policy) {
        long waitMs = expiry.reason() == SegmentExpiry.Reason.BELOW_LOG_START
                ? 0
                : unreadableInMs(expiry.segment().endOffset() - 1);
        return SaturatingTime.plus(waitMs, policy.deleteDelayMs());
    }

    /** The offset that the log start would reach with no wait, or 0. Inside a segment it is an estimate. */
    public long deleteBelow() {
        return waits.entrySet().stream()
                .filter(boundary -> boundary.getValue() == 0)
                .mapToLong(Map.Entry::getKey)
                .max()
                .orElse(0);
    }

    /** What {@link #deleteBelow} cannot exceed, wherever the batches of a segment that is cut turn out to end. */
    public long deleteAtMostBelow() {
        return cuts.stream().mapToLong(cut -> cut.segment().endOffset() - 1).reduce(deleteBelow(), Math::max);
    }
}
