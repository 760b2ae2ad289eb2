package dev.varve.node.disk;

import dev.varve.replication.replica.TopicCounters;
import java.util.function.LongSupplier;

/**
 * A {@link BackgroundPace} for each kind of background work, so that none can starve another.
 *
 * @param copying for rebuilds, reassignments and moves between log directories
 */
public record BackgroundPaces(BackgroundPace copying, BackgroundPace compaction, BackgroundPace scrub) {
    private static final long MIB = 1 << 20;
    /**
     * A copy must gain on its source, which on this node may be a follower, or have several learners. A cleaner pass at the
     * default dirty ratio reads three bytes for each that is new.
     */
    private static final int TIMES_INFLOW = 4;

    /** {@code written} counts for all the node's topics. */
    public static BackgroundPaces of(LongSupplier nanoTime, TopicCounters written) {
        LongSupplier produced = () -> written.count(TopicCounters.Kind.BYTES_IN);
        LongSupplier appended = () -> produced.getAsLong() + written.count(TopicCounters.Kind.REPLICATION_BYTES_IN);
        return new BackgroundPaces(
                new BackgroundPace(nanoTime, 16 * MIB, () -> TIMES_INFLOW * produced.getAsLong()),
                new BackgroundPace(nanoTime, 4 * MIB, () -> TIMES_INFLOW * appended.getAsLong()),
                new BackgroundPace(nanoTime, MIB, () -> 0));
    }

    /** A Produce request has taken this long. */
    public void onWrite(long nanos) {
        copying.onWrite(nanos);
        compaction.onWrite(nanos);
        scrub.onWrite(nanos);
    }
}
