package dev.varve.storage.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.log.Log;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Batches as Kafka's own client library builds and reads them. */
public final class Batches {
    private Batches() {}

    public static ByteBuffer of(String... values) {
        return at(1000, values);
    }

    /** Timestamps rise by one from the first. */
    public static ByteBuffer at(long timestamp, String... values) {
        return MemoryRecords.withRecords(Compression.NONE, records(timestamp, values))
                .buffer();
    }

    public static ByteBuffer compressed(String codec, long timestamp, String... values) {
        return MemoryRecords.withRecords(Compression.of(codec).build(), records(timestamp, values))
                .buffer();
    }

    public static ByteBuffer idempotent(long producerId, int epoch, int sequence, String... values) {
        return MemoryRecords.withIdempotentRecords(
                        Compression.NONE, producerId, (short) epoch, sequence, records(1000, values))
                .buffer();
    }

    /** Each record is written as "key=value". With no "=" it has no key, and with nothing after it no value. */
    public static ByteBuffer transactional(long producerId, int epoch, int sequence, String... records) {
        return MemoryRecords.withTransactionalRecords(
                        Compression.NONE,
                        producerId,
                        (short) epoch,
                        sequence,
                        Stream.of(records).map(Batches::keyed).toArray(SimpleRecord[]::new))
                .buffer();
    }

    private static SimpleRecord keyed(String text) {
        int split = text.indexOf('=');
        return new SimpleRecord(
                1000,
                split < 0 ? null : text.substring(0, split).getBytes(UTF_8),
                split == text.length() - 1 ? null : text.substring(split + 1).getBytes(UTF_8));
    }

    /** Makes the checksum of a batch that a test has changed right again. */
    public static ByteBuffer withNewChecksum(ByteBuffer batch) {
        return batch.putInt(17, FileFormat.crc(batch.slice(21, batch.limit() - 21)));
    }

    /** The values by offset. Checks every checksum. */
    public static NavigableMap<Long, String> values(ByteBuffer batches) {
        NavigableMap<Long, String> values = new TreeMap<>();
        for (RecordBatch batch :
                MemoryRecords.readableRecords(batches.duplicate()).batches()) {
            batch.ensureValid();
            batch.forEach(record ->
                    values.put(record.offset(), UTF_8.decode(record.value()).toString()));
        }
        return values;
    }

    /** The records by offset, as Kafka's client reads them. Checks every checksum. */
    public static NavigableMap<Long, SimpleRecord> records(ByteBuffer batches) {
        NavigableMap<Long, SimpleRecord> records = new TreeMap<>();
        for (RecordBatch batch :
                MemoryRecords.readableRecords(batches.duplicate()).batches()) {
            batch.ensureValid();
            batch.forEach(record -> records.put(record.offset(), new SimpleRecord(record)));
        }
        return records;
    }

    /** All of a log's bytes. */
    public static ByteBuffer readAll(Log log) throws IOException {
        ByteBuffer all = ByteBuffer.allocate(
                log.segments().stream().mapToInt(SegmentMetadata::sizeInBytes).sum());
        for (long offset = log.firstOffset(); offset < log.endOffset(); ) {
            FileSlice slice = log.read(offset, log.endOffset(), 1 << 20).run();
            all.put(slice.copy());
            offset = slice.endOffset();
        }
        return all.flip();
    }

    private static SimpleRecord[] records(long timestamp, String... values) {
        return IntStream.range(0, values.length)
                .mapToObj(i -> new SimpleRecord(timestamp + i, null, values[i].getBytes(UTF_8)))
                .toArray(SimpleRecord[]::new);
    }
}
