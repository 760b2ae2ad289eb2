package dev.varve.storage.log;

import dev.varve.storage.segment.EpochLookup;
import java.nio.file.Path;
import java.util.Optional;

/**
 * What a log's owner remembers of it, apart from the log. Recovery holds the files against this.
 *
 * @param logStart the highest offset that {@link Log#removeBelow} may have been given
 * @param syncedEnd an offset up to which the log was synced, or {@link #UNKNOWN}
 * @param pagesMayBeLost false if the page cache has lasted since the log was last opened, so that no sector is missing
 * @param keepCutIn a new directory beside the log, for whatever is cut off the only copy
 */
public record RecoveryHints(
        long logStart,
        long syncedEnd,
        EpochLookup epochs,
        Tail tail,
        boolean pagesMayBeLost,
        Optional<Path> keepCutIn) {
    /** Of a log that nobody remembers, which Kafka may have written. Any damage in it is refused. */
    public static final long UNKNOWN = -1;

    /** What the owner is prepared for in the part after the checkpoint. */
    public enum Tail {
        /** If some of it must be given up, recovery throws {@link TornTailException} and changes no record. */
        WHOLE,
        MAY_BE_TORN
    }

    public RecoveryHints(long logStart, long syncedEnd, EpochLookup epochs, Tail tail) {
        this(logStart, syncedEnd, epochs, tail, true, Optional.empty());
    }

    public static RecoveryHints nothing(long logStart) {
        return new RecoveryHints(logStart, UNKNOWN, EpochLookup.UNKNOWN, Tail.MAY_BE_TORN);
    }
}
