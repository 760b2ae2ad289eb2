package dev.varve.storage.copy;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.segment.Arrival;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Batches that follow each other with no gap, and that a log takes in one append.
 *
 * @param firstArrivalMs with {@code lastArrivalMs}, when they reached their source. Retention counts from there
 */
public record CopyChunk(ByteBuffer batches, long fromOffset, long endOffset, long firstArrivalMs, long lastArrivalMs) {

    /** Checks batches that have come over the network. */
    public static CopyChunk parse(ByteBuffer batches, long firstArrivalMs, long lastArrivalMs)
            throws InvalidBatchException {
        List<Batch> all = Batch.split(batches);
        if (all.isEmpty() || firstArrivalMs < 0 || lastArrivalMs < firstArrivalMs) {
            throw new InvalidBatchException(BatchError.INVALID, "a chunk needs a batch, and a range of arrival times");
        }
        long offset = all.get(0).baseOffset();
        for (Batch batch : all) {
            if (batch.baseOffset() != offset || offset > CopyCursor.MAX_OFFSET) {
                throw new InvalidBatchException(
                        BatchError.INVALID, "the batch after offset " + offset + " has the wrong offset");
            }
            offset = batch.endOffset();
        }
        return new CopyChunk(batches, all.get(0).baseOffset(), offset, firstArrivalMs, lastArrivalMs);
    }

    public List<Batch> split() {
        List<Batch> all = new ArrayList<>();
        for (int at = batches.position();
                at < batches.limit();
                at += all.get(all.size() - 1).sizeInBytes()) {
            all.add(new Batch(batches, at));
        }
        return all;
    }

    public Arrival arrival() {
        return new Arrival(firstArrivalMs, lastArrivalMs, lastArrivalMs, firstArrivalMs);
    }
}
