package dev.varve.replication.raft;

import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A log's leader-change entries, oldest first and never empty: Kafka's leader epoch cache. Together with the log end,
 * they give the epoch of every offset.
 */
public record EpochHistory(List<LeaderChangeEntry> all) {
    public EpochHistory {
        all = List.copyOf(all);
        if (all.isEmpty()) {
            throw new IllegalArgumentException("a log begins with a leader-change entry");
        }
    }

    public LeaderChangeEntry first() {
        return all.get(0);
    }

    public LeaderChangeEntry last() {
        return all.get(all.size() - 1);
    }

    /** The end of the latest epoch that is not after this one, or {@link OffsetAndEpoch#NONE}. */
    public OffsetAndEpoch endOf(int epoch, long logEnd) {
        return floor(new OffsetAndEpoch(epoch, Long.MAX_VALUE), logEnd);
    }

    /** The epoch in which the record at an offset was written, or will be. */
    public int epochAt(long offset) {
        return all.get(Math.max(0, lastIndex(leaderChange -> leaderChange.startOffset() <= offset)))
                .epoch();
    }

    /** The log's highest position that is not after this one, or {@link OffsetAndEpoch#NONE}. */
    OffsetAndEpoch floor(OffsetAndEpoch bound, long logEnd) {
        int index = lastIndex(leaderChange -> !leaderChange.position().isAfter(bound));
        if (index < 0) {
            return OffsetAndEpoch.NONE;
        }
        long epochEnd = index + 1 < all.size() ? all.get(index + 1).startOffset() : logEnd;
        return new OffsetAndEpoch(all.get(index).epoch(), epochEnd).min(bound);
    }

    LeaderChangeEntry after(int epoch) {
        return all.get(lastIndex(leaderChange -> leaderChange.epoch() <= epoch) + 1);
    }

    EpochHistory plus(LeaderChangeEntry leaderChange) {
        return new EpochHistory(
                Stream.concat(all.stream(), Stream.of(leaderChange)).toList());
    }

    EpochHistory through(int epoch) {
        return new EpochHistory(all.subList(0, lastIndex(leaderChange -> leaderChange.epoch() <= epoch) + 1));
    }

    /** Keeps the entry of the last record below a log start, which is committed, and all later ones. */
    EpochHistory from(long logStart) {
        return new EpochHistory(all.subList(
                Math.max(0, lastIndex(leaderChange -> leaderChange.startOffset() < logStart)), all.size()));
    }

    private int lastIndex(Predicate<LeaderChangeEntry> test) {
        int index = all.size() - 1;
        while (index >= 0 && !test.test(all.get(index))) {
            index--;
        }
        return index;
    }
}
