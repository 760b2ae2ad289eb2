package dev.varve.storage.segment;

/**
 * What a batch's offset and epoch are held against, for its checksum covers neither.
 *
 * @param gaps whether offsets may be missing between batches
 * @param gapsBelow where no gap can be any more in a segment whose end is unknown
 */
public record BatchExpectations(boolean gaps, long gapsBelow, EpochLookup epochs) {
    /** Stands for the end offset of a segment whose end nothing vouches for. */
    public static final long UNKNOWN_END = -1;
}
