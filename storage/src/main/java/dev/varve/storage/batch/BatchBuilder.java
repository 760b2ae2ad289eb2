package dev.varve.storage.batch;

import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/** Builds record batches, as a producer does. */
public final class BatchBuilder {
    private BatchBuilder() {}

    /** The control batch that commits or aborts a transaction. */
    public static Batch ofMarker(
            long timestamp, long producerId, short producerEpoch, boolean commit, int coordinatorEpoch) {
        var marker =
                new EndTransactionMarker(commit ? ControlRecordType.COMMIT : ControlRecordType.ABORT, coordinatorEpoch);
        return Batch.first(MemoryRecords.withEndTransactionMarker(timestamp, producerId, producerEpoch, marker)
                .buffer());
    }

    public static Batch ofOneRecord(long timestamp, byte @Nullable [] key, byte @Nullable [] value) {
        return Batch.first(MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(timestamp, key, value))
                .buffer());
    }

    /** One record of a transaction, at the producer's epoch 0. */
    public static Batch inTransaction(
            long producerId, int sequence, long timestamp, byte @Nullable [] key, byte @Nullable [] value) {
        return Batch.first(MemoryRecords.withTransactionalRecords(
                        Compression.NONE, producerId, (short) 0, sequence, new SimpleRecord(timestamp, key, value))
                .buffer());
    }
}
