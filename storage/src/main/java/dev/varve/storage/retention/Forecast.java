package dev.varve.storage.retention;

import java.util.Comparator;
import java.util.List;

/**
 * When a partition's records go if nothing more is written, from the verdicts of the replicas that were heard. Times
 * are waits from now, because the replicas' clocks need not agree.
 *
 * @param voters how many the partition has, heard or not
 */
public record Forecast(List<Vote> votes, int voters) {
    /** A replica's verdict, and the time on its clock when it was given. */
    public record Vote(Verdict verdict, long nowMs) {
        long waitFor(long offset) {
            if (offset < verdict.fates().get(0).segment().baseOffset()) {
                return 0;
            }
            long dueMs = verdict.fateOf(offset).map(Fate::dueMs).orElse(Times.NEVER);
            return dueMs == Times.NEVER ? Times.NEVER : Math.max(0, dueMs - nowMs);
        }
    }

    public int majority() {
        return voters / 2 + 1;
    }

    /** The wait until the log start passes an offset, or {@link Times#NEVER}. */
    public long unreadableInMs(long offset) {
        return votes.stream()
                .mapToLong(vote -> vote.waitFor(offset))
                .sorted()
                .skip(majority() - 1L)
                .findFirst()
                .orElse(Times.NEVER);
    }

    /** The wait until a replica's segment has left its disk, which needs the log start to pass all of it. */
    public long unlinkedInMs(Fate fate, RetentionPolicy policy) {
        long waitMs = fate.reason() == Fate.Reason.BELOW_LOG_START
                ? 0
                : unreadableInMs(fate.segment().endOffset() - 1);
        return Times.plus(waitMs, policy.deleteDelayMs());
    }

    /** The offset below which a majority would delete now, or 0. */
    public long deleteBelow() {
        return votes.stream()
                .map(vote -> vote.verdict().deleteBelow())
                .sorted(Comparator.reverseOrder())
                .skip(majority() - 1L)
                .findFirst()
                .orElse(0L);
    }
}
