package dev.varve.replication.raft;

/**
 * A place between two entries of a log: the epoch of the entry before it, and the offset of the next record. It takes
 * the place of Raft's term and index, so that leader-change entries need no offset. Two logs that hold the same
 * position agree on everything before it.
 */
public record OffsetAndEpoch(int epoch, long offset) implements Comparable<OffsetAndEpoch> {
    public static final OffsetAndEpoch NONE = new OffsetAndEpoch(-1, -1);

    @Override
    public int compareTo(OffsetAndEpoch other) {
        return epoch != other.epoch ? Integer.compare(epoch, other.epoch) : Long.compare(offset, other.offset);
    }

    public boolean isBefore(OffsetAndEpoch other) {
        return compareTo(other) < 0;
    }

    public boolean isAfter(OffsetAndEpoch other) {
        return compareTo(other) > 0;
    }

    OffsetAndEpoch min(OffsetAndEpoch other) {
        return isBefore(other) ? this : other;
    }

    OffsetAndEpoch max(OffsetAndEpoch other) {
        return isAfter(other) ? this : other;
    }
}
