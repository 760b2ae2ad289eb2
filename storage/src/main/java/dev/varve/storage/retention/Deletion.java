package dev.varve.storage.retention;

/**
 * One entry of the {@link RetentionHistory}: a range of offsets that the log start has passed, in one move or in
 * several.
 *
 * @param firstMs when the replica learned of the first move
 * @param lastMs when it learned of the last
 * @param limit the value of {@code retention.ms} or {@code retention.bytes} then, if that was the cause; or the node whose disk budget was
 * @param staleTimestamp the timestamp of a record in the range that arrived already expired, or -1
 */
public record Deletion(
        long fromOffset,
        long toOffset,
        long firstMs,
        long lastMs,
        DeletionReason cause,
        long limit,
        long staleTimestamp) {
    public boolean covers(long offset) {
        return fromOffset <= offset && offset < toOffset;
    }

    boolean hasSameCauseAs(Deletion other) {
        return cause == other.cause && limit == other.limit;
    }

    Deletion through(Deletion next) {
        boolean same = hasSameCauseAs(next);
        return new Deletion(
                fromOffset,
                next.toOffset,
                firstMs,
                next.lastMs,
                cause == next.cause ? cause : DeletionReason.UNKNOWN,
                same ? limit : RetentionPolicy.NO_LIMIT,
                Math.max(staleTimestamp, next.staleTimestamp));
    }
}
