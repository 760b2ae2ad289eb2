package dev.varve.storage.segment;

/** Offsets that a segment should hold and cannot show, and the bytes that stand in their place. Either may be none. */
public record Hole(long fromOffset, long toOffset, int fromPosition, int toPosition) {
    public boolean holds(long offset) {
        return offset >= fromOffset && offset < toOffset;
    }

    @Override
    public String toString() {
        return toOffset > fromOffset
                ? "offsets %d to %d".formatted(fromOffset, toOffset - 1)
                : "the bytes from %d on".formatted(fromPosition);
    }
}
