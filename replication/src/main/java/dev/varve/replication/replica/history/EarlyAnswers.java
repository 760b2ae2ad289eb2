package dev.varve.replication.replica.history;

import java.util.ArrayDeque;

/** The uncommitted records that this replica has answered as their leader, as {@code acks=1} asks. A truncation may yet take them. */
final class EarlyAnswers {
    private static final class Range {
        final long from;
        long to;

        Range(long from, long to) {
            this.from = from;
            this.to = to;
        }
    }

    /** No more than there are uncommitted batches. With {@code acks=1} alone, it is one range that grows. */
    private final ArrayDeque<Range> ranges = new ArrayDeque<>(0);

    void add(long from, long to, long commitOffset) {
        Range last = ranges.peekLast();
        if (last != null && last.to == from) {
            last.to = to;
            return;
        }
        while (!ranges.isEmpty() && ranges.getFirst().to <= commitOffset) {
            ranges.removeFirst();
        }
        ranges.addLast(new Range(from, to));
    }

    /** Forgets those from an offset on, and returns how many they were. */
    long truncateTo(long offset) {
        long records = 0;
        while (!ranges.isEmpty() && ranges.getLast().to > offset) {
            Range last = ranges.removeLast();
            records += last.to - Math.max(last.from, offset);
            if (last.from < offset) {
                ranges.addLast(new Range(last.from, offset));
            }
        }
        return records;
    }
}
