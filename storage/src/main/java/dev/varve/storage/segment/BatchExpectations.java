package dev.varve.storage.segment;

/**
 * What a batch's base offset and leader epoch are checked against, since its checksum covers neither.
 *
 * @param gaps whether offsets may be missing between batches
 * @param gapsBelow in a segment whose end is unknown, gaps are allowed only below this offset
 */
public record BatchExpectations(boolean gaps, long gapsBelow, EpochLookup epochs) {
    /** The end offset of a segment for which no checkpoint, metadata file or next segment gives one. */
    public static final long UNKNOWN_END = -1;
}
