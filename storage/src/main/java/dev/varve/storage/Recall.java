package dev.varve.storage;

import dev.varve.storage.segment.Epochs;

/**
 * What a log's owner remembers of it, apart from the log. Recovery holds the files against this.
 *
 * @param logStart the highest offset that {@link Log#removeBelow} may have been given
 * @param syncedEnd an offset up to which the log was synced, or {@link #STRANGER}
 */
public record Recall(long logStart, long syncedEnd, Epochs epochs, Tail tail) {
    /** Of a log that nobody remembers, which Kafka may have written. Any damage in it is refused. */
    public static final long STRANGER = -1;

    /** What the owner is prepared for in the part after the checkpoint. */
    public enum Tail {
        /** If some of it must be given up, recovery throws {@link TornTailException} and changes no record. */
        WHOLE,
        MAY_BE_TORN
    }

    public static Recall nothing(long logStart) {
        return new Recall(logStart, STRANGER, Epochs.UNKNOWN, Tail.MAY_BE_TORN);
    }
}
