package dev.varve.replication.core;

import dev.varve.storage.retention.Cause;

/**
 * Where a log begins. It only ever rises, and all before it is committed.
 *
 * @param offset the first that clients may read
 * @param base where the first batch that has anything from {@code offset} on begins. Replication and deletion go by
 *     this. It is below the offset if DeleteRecords cut into a batch, and above it if that fell into a gap
 */
public record LogStart(long offset, long base, Cause cause) {
    public static final LogStart ZERO = at(0, Cause.UNKNOWN);

    /** At a batch boundary. */
    public static LogStart at(long offset, Cause cause) {
        return new LogStart(offset, offset, cause);
    }

    boolean includes(LogStart other) {
        return offset >= other.offset && base >= other.base;
    }

    /** Whether a log that ends here holds all that this start gives up. */
    boolean fitsIn(long endOffset) {
        return Math.max(offset, base) <= endOffset;
    }

    LogStart max(LogStart other) {
        return includes(other)
                ? this
                : new LogStart(
                        Math.max(offset, other.offset),
                        Math.max(base, other.base),
                        other.offset > offset ? other.cause : cause);
    }
}
