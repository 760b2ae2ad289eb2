package dev.varve.replication.core;

import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A log's markers, oldest first and never none. With the log's end, they give every position in it. */
public record Markers(List<Marker> all) {
    public Markers {
        all = List.copyOf(all);
        if (all.isEmpty()) {
            throw new IllegalArgumentException("a log begins with a marker");
        }
    }

    public Marker first() {
        return all.get(0);
    }

    public Marker last() {
        return all.get(all.size() - 1);
    }

    /** The end of the latest epoch that is not after this one, or {@link Position#NONE}. */
    public Position endOf(int epoch, long logEnd) {
        return floor(new Position(epoch, Long.MAX_VALUE), logEnd);
    }

    /** The epoch in which the record at an offset was written, or will be. */
    public int epochAt(long offset) {
        return all.get(Math.max(0, lastIndex(marker -> marker.startOffset() <= offset)))
                .epoch();
    }

    /** The log's highest position that is not after this one, or {@link Position#NONE}. */
    Position floor(Position bound, long logEnd) {
        int index = lastIndex(marker -> !marker.position().isAfter(bound));
        if (index < 0) {
            return Position.NONE;
        }
        long epochEnd = index + 1 < all.size() ? all.get(index + 1).startOffset() : logEnd;
        return new Position(all.get(index).epoch(), epochEnd).min(bound);
    }

    Marker after(int epoch) {
        return all.get(lastIndex(marker -> marker.epoch() <= epoch) + 1);
    }

    Markers plus(Marker marker) {
        return new Markers(Stream.concat(all.stream(), Stream.of(marker)).toList());
    }

    Markers through(int epoch) {
        return new Markers(all.subList(0, lastIndex(marker -> marker.epoch() <= epoch) + 1));
    }

    /** Keeps the marker of the last record below a log start, which is committed, and all later ones. */
    Markers from(long logStart) {
        return new Markers(all.subList(Math.max(0, lastIndex(marker -> marker.startOffset() < logStart)), all.size()));
    }

    private int lastIndex(Predicate<Marker> test) {
        int index = all.size() - 1;
        while (index >= 0 && !test.test(all.get(index))) {
            index--;
        }
        return index;
    }
}
