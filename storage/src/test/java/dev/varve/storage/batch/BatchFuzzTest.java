package dev.varve.storage.batch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.Fuzzing;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;

/**
 * Kafka's consumer and the cleaner decode every admitted batch alike, and every other input is refused with a reason.
 */
public class BatchFuzzTest {
    private static final BatchValidator RULES =
            new BatchValidator(1 << 20, 1 << 20, false, Long.MAX_VALUE, Long.MAX_VALUE, false, null);

    public static void fuzzerTestOneInput(byte[] input) throws InvalidBatchException {
        ByteBuffer bytes = ByteBuffer.wrap(input);
        if (input.length >= Batch.HEADER_BYTES) {
            // Or nearly nothing would get past the checksum.
            Batches.withNewChecksum(bytes.putInt(8, input.length - 12));
        }
        Batch batch;
        try {
            batch = RULES.admit(bytes, 0, 1 << 20);
        } catch (InvalidBatchException refused) {
            assertThat(refused.getMessage()).isNotBlank();
            return;
        }
        NavigableMap<Long, SimpleRecord> read = Batches.records(bytes);
        assertThat(read).hasSize(batch.recordCount());
        for (Records records = new Records(batch); records.next(); ) {
            SimpleRecord expected = read.get(records.offset());
            assertThat(Arrays.asList(
                            records.timestamp(),
                            records.key(),
                            records.value(),
                            records.headers(records.headerCount()).size()))
                    .isEqualTo(Arrays.asList(
                            expected.timestamp(), expected.key(), expected.value(), expected.headers().length));
        }
    }

    @Test
    void mutatedBatchesAreRefusedOrReadAlike() throws Exception {
        SimpleRecord full =
                new SimpleRecord(5, "key".getBytes(UTF_8), "value".repeat(9).getBytes(UTF_8), new Header[] {
                    new RecordHeader("name", new byte[1])
                });
        List<byte[]> valid = Stream.of("none", "gzip", "snappy", "lz4", "zstd")
                .map(codec -> Fuzzing.bytesOf(MemoryRecords.withRecords(
                                Compression.of(codec).build(), full, new SimpleRecord(4, null, (byte[]) null))
                        .buffer()))
                .toList();
        Fuzzing.run("batch", valid, 30_000, BatchFuzzTest::fuzzerTestOneInput);
    }
}
