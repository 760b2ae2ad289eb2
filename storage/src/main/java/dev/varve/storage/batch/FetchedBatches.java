package dev.varve.storage.batch;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;

/** Splits the records of a Fetch response into batches of the present format. */
public final class FetchedBatches {

    private FetchedBatches() {}

    /** Checks every checksum. Kafka cuts its last batch off at the size limit, and that one is left out. */
    public static List<Batch> of(ByteBuffer fetched) throws InvalidBatchException {
        List<Batch> all = new ArrayList<>();
        for (int at = fetched.position(), size; fetched.limit() - at > Batch.MAGIC_AT; at += size) {
            size = new Batch(fetched, at).sizeInBytes();
            if (size <= Batch.MAGIC_AT) {
                throw new InvalidBatchException(BatchError.CORRUPT, "the batch header is malformed");
            }
            if (size > fetched.limit() - at) {
                break;
            }
            ByteBuffer one = fetched.slice(at, size);
            all.addAll(Batch.split(startsInOldFormat(one) ? converted(one) : one));
        }
        return all;
    }

    /** Whether the first batch has magic 0 or 1, which Kafka wrote before 0.11 and still serves. */
    public static boolean startsInOldFormat(ByteBuffer fetched) {
        return fetched.remaining() > Batch.MAGIC_AT && fetched.get(fetched.position() + Batch.MAGIC_AT) < Batch.MAGIC;
    }

    /** The same input always gives the same batch, so a conversion can be compared with an earlier one. */
    private static ByteBuffer converted(ByteBuffer old) throws InvalidBatchException {
        try {
            RecordBatch batch =
                    MemoryRecords.readableRecords(old).batches().iterator().next();
            batch.ensureValid();
            boolean appendTime = batch.timestampType() == TimestampType.LOG_APPEND_TIME;
            try (MemoryRecordsBuilder builder = MemoryRecords.builder(
                    ByteBuffer.allocate(old.remaining() + Batch.HEADER_BYTES),
                    Batch.MAGIC,
                    Compression.of(batch.compressionType()).build(),
                    appendTime ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME,
                    batch.baseOffset(),
                    appendTime ? batch.maxTimestamp() : Batch.NO_TIMESTAMP)) {
                for (Record record : batch) {
                    builder.appendWithOffset(record.offset(), record.timestamp(), record.key(), record.value());
                }
                return builder.build().buffer();
            }
        } catch (KafkaException | IllegalArgumentException e) {
            throw new InvalidBatchException(
                    BatchError.CORRUPT, "a batch of an old format cannot be read: " + e.getMessage());
        }
    }
}
