package dev.varve.replication.raft;

import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;

/**
 * Kafka's log start offset, with the reason for its last move. It only ever rises, and all before it is committed.
 *
 * @param offset the first that clients may read
 * @param base where the first batch that has anything from {@code offset} on begins. Replication and deletion go by
 *     this. It is below the offset if DeleteRecords cut into a batch, and above it if that fell into a gap
 * @param limit the value of {@code retention.ms} or {@code retention.bytes} by which the majority voted, or {@link
 *     RetentionPolicy#NO_LIMIT}. A replica's own settings may be older or newer than that. For a disk
 *     budget it is the id of the node that asked
 */
public record LogStart(long offset, long base, DeletionReason cause, long limit) {
    public static final LogStart ZERO = at(0, DeletionReason.UNKNOWN);

    /** With no limit as its cause. */
    public LogStart(long offset, long base, DeletionReason cause) {
        this(offset, base, cause, RetentionPolicy.NO_LIMIT);
    }

    /** At a batch boundary. */
    public static LogStart at(long offset, DeletionReason cause) {
        return new LogStart(offset, offset, cause);
    }

    boolean includes(LogStart other) {
        return offset >= other.offset && base >= other.base;
    }

    /** Whether a log that ends here holds all the records below this start. */
    boolean fitsIn(long endOffset) {
        return Math.max(offset, base) <= endOffset;
    }

    LogStart max(LogStart other) {
        LogStart later = other.offset > offset ? other : this;
        return includes(other)
                ? this
                : new LogStart(later.offset, Math.max(base, other.base), later.cause, later.limit);
    }
}
