package dev.varve.storage.segment;

/**
 * A corrupt range of a segment: the offsets that cannot be read, and the bytes in their place. Either range may be
 * empty.
 */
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
