package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentFacts;
import java.util.List;
import java.util.Optional;

/**
 * One replica's opinion of its own log. It deletes nothing: the log start moves to what a majority of verdicts allows.
 * Deletion and the tools both come here, so they cannot disagree.
 *
 * @param deleteBelow the offset below which this replica would delete; 0 if there is nothing new to delete
 * @param cut what the size limit would delete besides, from the first segment that stays
 * @param deadlineMs when the verdict changes if nothing more is written or committed
 * @param fates one for each segment
 */
public record Verdict(long deleteBelow, Cause cause, Optional<SizeCut> cut, long deadlineMs, List<Fate> fates) {
    /** Judges all of a log's segments, the active one last. */
    public static Verdict of(
            List<SegmentFacts> segments, long logStart, long commitOffset, RetentionPolicy policy, long nowMs) {
        List<Fate> fates = new Judge(segments, logStart, commitOffset, policy, nowMs).fates();
        long deleteBelow = 0;
        Cause cause = Cause.UNKNOWN;
        for (Fate fate : fates) {
            if (fate.reason() == Fate.Reason.TOO_OLD || fate.reason() == Fate.Reason.OVER_SIZE) {
                deleteBelow = fate.segment().endOffset();
                cause = fate.reason() == Fate.Reason.TOO_OLD ? Cause.AGE : Cause.SIZE;
            } else if (fate.reason() != Fate.Reason.BELOW_LOG_START) {
                Optional<SizeCut> cut = policy.cutIn(fate.segment(), bytesFrom(fate.segment(), segments, commitOffset));
                return new Verdict(deleteBelow, cause, cut, fate.dueMs(), fates);
            }
        }
        return new Verdict(deleteBelow, cause, Optional.empty(), Times.NEVER, fates);
    }

    private static long bytesFrom(SegmentFacts first, List<SegmentFacts> segments, long commitOffset) {
        return segments.stream()
                .filter(segment -> segment.baseOffset() >= first.baseOffset() && segment.baseOffset() < commitOffset)
                .mapToLong(SegmentFacts::sizeInBytes)
                .sum();
    }

    /** The fate of the segment that holds an offset, if the replica has it. */
    public Optional<Fate> fateOf(long offset) {
        int low = 0;
        int high = fates.size();
        while (high - low > 1) {
            int middle = (low + high) >>> 1;
            if (fates.get(middle).segment().baseOffset() <= offset) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return Optional.of(fates.get(low))
                .filter(fate -> fate.segment().baseOffset() <= offset
                        && offset < fate.segment().nextBaseOffset());
    }
}
