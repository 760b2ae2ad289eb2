package dev.varve.storage.batch;

import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/** Builds record batches, as a producer does. */
public final class BatchBuilder {
    private BatchBuilder() {}

    public static Batch ofOneRecord(long timestamp, byte @Nullable [] key, byte @Nullable [] value) {
        return Batch.first(MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(timestamp, key, value))
                .buffer());
    }
}
