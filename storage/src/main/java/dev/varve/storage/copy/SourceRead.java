package dev.varve.storage.copy;

import dev.varve.storage.batch.Batch;
import java.util.List;
import java.util.Optional;

/**
 * What one read of a source partition has found.
 *
 * @param batches whole, in order and with valid checksums. Offsets may be missing between them
 * @param endOffset the source's high watermark
 * @param arrival when they reached the source, if it is Varve. Kafka keeps only the records' timestamps
 */
public record SourceRead(List<Batch> batches, long logStart, long endOffset, Optional<ArrivalRange> arrival) {

    /** The first and the last arrival in a segment. */
    public record ArrivalRange(long firstMs, long lastMs) {}

    public long sizeInBytes() {
        return batches.stream().mapToLong(Batch::sizeInBytes).sum();
    }
}
