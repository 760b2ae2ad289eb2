package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import java.util.Optional;

/**
 * The steps of a look-up in a segment, for {@code varve locate} to show.
 *
 * @param timeEntry the time index entry that a search by time began with
 * @param offsetEntry the nearest entry of the offset index at or before the offset sought
 * @param scannedFrom that entry's position, or 0 if there is none or its batch disagrees with it
 * @param batchesScanned the headers that were read, the last of them the batch's own
 */
public record LookupTrace(
        Optional<IndexFile.Entry> timeEntry,
        Optional<IndexFile.Entry> offsetEntry,
        int scannedFrom,
        int batchesScanned,
        int position,
        Batch batch) {}
