package dev.varve.replication.core;

/**
 * A place between two entries of a log: the epoch of the entry before it, and the offset of the next
 * record. It stands in for Raft's index, so that markers need no offset. Two logs that hold the same
 * position agree on everything before it.
 */
public record Position(int epoch, long offset) implements Comparable<Position> {
    public static final Position NONE = new Position(-1, -1);

    @Override
    public int compareTo(Position other) {
        return epoch != other.epoch ? Integer.compare(epoch, other.epoch) : Long.compare(offset, other.offset);
    }

    public boolean isBefore(Position other) {
        return compareTo(other) < 0;
    }

    public boolean isAfter(Position other) {
        return compareTo(other) > 0;
    }

    Position min(Position other) {
        return isBefore(other) ? this : other;
    }

    Position max(Position other) {
        return isAfter(other) ? this : other;
    }
}
