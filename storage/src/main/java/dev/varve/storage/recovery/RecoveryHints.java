package dev.varve.storage.recovery;

import dev.varve.storage.segment.EpochLookup;
import java.nio.file.Path;
import java.util.Optional;

/**
 * What a log's owner has stored about the log elsewhere. Recovery checks the files against it.
 *
 * @param logStart the highest offset that {@code Log.removeBelow} may have been given
 * @param syncedEnd an offset up to which the log was synced, or {@link #UNKNOWN}
 * @param pagesMayBeLost false if the page cache has lasted since the log was last opened, so that no sector is missing
 * @param keepCutIn for a sole replica, a new directory in which to save a tail before it is truncated
 */
public record RecoveryHints(
        long logStart,
        long syncedEnd,
        EpochLookup epochs,
        Tail tail,
        boolean pagesMayBeLost,
        Optional<Path> keepCutIn) {
    /**
     * The synced end of a log with no stored state, which Kafka may have written. Recovery refuses any damage in such a
     * log.
     */
    public static final long UNKNOWN = -1;

    /** Whether recovery may truncate the part after the checkpoint. A replica must first store that it is in doubt. */
    public enum Tail {
        /** If the tail is torn, recovery throws {@link TornTailException} and changes no record. */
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
