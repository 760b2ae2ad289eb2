package dev.varve.storage.batch;

import static dev.varve.storage.testing.Generators.uniform;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.varve.storage.batch.InvalidBatchException.RecordError;
import dev.varve.storage.testing.Batches;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.GenerationMode;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class BatchValidatorTest {
    private static final long NOW_MS = 1000;
    private static final BatchValidator RULES = new BatchValidator(1 << 20, 1 << 30, false, 500, 200, false, null);

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
    void correctsTheLargestTimestampInEveryCodec(String codec) throws Exception {
        ByteBuffer good = Batches.compressed(codec, NOW_MS, "a".repeat(50_000), "b", "c".repeat(50_000));
        ByteBuffer sloppy = Batches.withNewChecksum(copy(good).putLong(35, -1));

        assertThat(RULES.admit(sloppy, NOW_MS).bytes()).isEqualTo(good);
    }

    static Stream<Arguments> badBatches() {
        return Stream.of(
                bad("nothing", BatchError.INVALID, batch -> batch.limit(0)),
                bad("half a header", BatchError.CORRUPT, batch -> batch.limit(30)),
                bad("cut short", BatchError.CORRUPT, batch -> batch.limit(batch.limit() - 1)),
                bad("negative length", BatchError.CORRUPT, batch -> batch.putInt(8, -5)),
                bad("overflowing length", BatchError.CORRUPT, batch -> batch.putInt(8, Integer.MAX_VALUE)),
                bad("flipped bit", BatchError.CORRUPT, batch -> batch.put(67, (byte) 'X')),
                bad("magic 1", BatchError.INVALID, batch -> batch.put(16, (byte) 1)),
                bad("base offset", BatchError.INVALID, batch -> batch.putLong(0, 7)),
                bad(
                        "two batches",
                        BatchError.INVALID,
                        batch -> ByteBuffer.allocate(2 * batch.limit())
                                .put(batch.duplicate())
                                .put(batch)
                                .flip()),
                resealed("too few records", batch -> batch.putInt(57, 3).putInt(23, 2)),
                resealed("too many records", batch -> batch.putInt(57, 1).putInt(23, 0)),
                resealed("count and delta disagree", batch -> batch.putInt(23, 5)),
                resealed("record length", batch -> batch.put(61, (byte) 4)),
                resealed("offset delta", batch -> batch.put(64, (byte) 2)),
                resealed("unknown codec", batch -> batch.putShort(21, (short) 7)),
                resealed("not gzip", batch -> batch.putShort(21, (short) 1)),
                resealed("not lz4", batch -> batch.putShort(21, (short) 3)),
                resealed("not zstd", batch -> batch.putShort(21, (short) 4)),
                resealed(
                        "snappy that states 2 GiB",
                        batch -> batch.putShort(21, (short) 2).putInt(61, -1).put(65, (byte) 7)),
                resealed("transactional", batch -> batch.putShort(21, (short) 0x10)),
                resealed("control", batch -> batch.putShort(21, (short) 0x20)),
                resealed("producer id with no sequence", batch -> batch.putLong(43, 5)),
                bad("too large", BatchError.TOO_LARGE, batch -> Batches.of("x".repeat(1 << 20))),
                bad("too old", BatchError.TIMESTAMP_OUT_OF_RANGE, batch -> Batches.at(NOW_MS - 501, "a")),
                bad("too new", BatchError.TIMESTAMP_OUT_OF_RANGE, batch -> Batches.at(NOW_MS + 200, "a", "b")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("badBatches")
    void refuses(String what, BatchError error, ByteBuffer batch) {
        assertThat(errorOf(RULES, batch)).as(what).isEqualTo(error);
    }

    @Test
    void refusesABatchLargerThanASegmentAndAKeylessRecordInACompactedTopic() {
        BatchValidator rules = new BatchValidator(1 << 20, 1024, false, 500, 200, true, null);

        assertThat(errorOf(rules, Batches.of("x".repeat(1024)))).isEqualTo(BatchError.LARGER_THAN_SEGMENT);
        assertThat(errorOf(rules, Batches.of("x"))).isEqualTo(BatchError.INVALID);
    }

    @Test
    void listsEachBadRecordAndLetsATimestampDecideTheError() {
        byte[] key = {1};
        ByteBuffer batch = MemoryRecords.withRecords(
                        Compression.gzip().build(),
                        new SimpleRecord(NOW_MS, key, key),
                        new SimpleRecord(NOW_MS, null, key),
                        new SimpleRecord(NOW_MS, key, key),
                        new SimpleRecord(NOW_MS + 201, key, key))
                .buffer();
        BatchValidator compacted = new BatchValidator(1 << 20, 1 << 20, false, 500, 200, true, null);

        var refusal = catchThrowableOfType(InvalidBatchException.class, () -> compacted.admit(batch, NOW_MS));

        assertThat(refusal.error()).isEqualTo(BatchError.TIMESTAMP_OUT_OF_RANGE);
        assertThat(refusal.recordErrors()).extracting(RecordError::index).containsExactly(1, 3);
        assertThat(refusal.recordErrors().get(0).message()).contains("no key");
        assertThat(refusal.recordErrors().get(1).message()).contains("message.timestamp.after.max.ms=200");
    }

    @Test
    void refusesACompressionBomb() {
        String[] values = new String[130];
        Arrays.fill(values, "0".repeat(1 << 20));

        assertThat(errorOf(RULES, Batches.compressed("zstd", NOW_MS, values))).isEqualTo(BatchError.TOO_LARGE);
    }

    @Test
    void logAppendTimeOverridesEveryRecordsTimestamp() throws Exception {
        Batch batch =
                new BatchValidator(1 << 20, 1 << 30, true, 0, 0, false, null).admit(Batches.at(5, "a", "b"), NOW_MS);
        batch.stampLogAppendTime(777);

        assertThat(batch.hasValidChecksum()).isTrue();
        assertThat(MemoryRecords.readableRecords(batch.bytes()).records())
                .extracting(record -> record.timestamp())
                .containsExactly(777L, 777L);
    }

    @Provide
    Arbitrary<String> codecs() {
        return Arbitraries.of("none", "gzip", "snappy", "lz4", "zstd");
    }

    @Provide
    Arbitrary<Integer> places() {
        return uniform(0, 1 << 16);
    }

    @Property(tries = 15_000)
    void admitsNoMutatedBatchThatKafkasConsumerCannotRead(
            @ForAll("codecs") String codec, @ForAll("places") int place, @ForAll byte value) {
        ByteBuffer mutant = Batches.compressed(codec, NOW_MS, "alpha".repeat(9), "beta", "gamma");
        mutant.put(Batch.CHECKSUMMED_FROM + place % (mutant.limit() - Batch.CHECKSUMMED_FROM), value);
        try {
            Batch admitted = RULES.admit(Batches.withNewChecksum(mutant), NOW_MS);
            assertThat(Batches.records(admitted.bytes())).containsOnlyKeys(0L, 1L, 2L);
        } catch (InvalidBatchException refusal) {
            assertThat(refusal.getMessage()).isNotBlank(); // The next two properties say which must be refused.
        }
    }

    @Property(tries = 200)
    void admitsAnyKeysAndValuesUnchanged(
            @ForAll("codecs") String codec, @ForAll @Size(min = 1, max = 20) List<byte[]> contents)
            throws InvalidBatchException {
        SimpleRecord[] records = contents.stream()
                .map(bytes -> new SimpleRecord(NOW_MS, bytes, bytes))
                .toArray(SimpleRecord[]::new);
        ByteBuffer batch = MemoryRecords.withRecords(Compression.of(codec).build(), records)
                .buffer();

        assertThat(RULES.admit(copy(batch), NOW_MS).bytes()).isEqualTo(batch);
    }

    /** The header's last offset delta and record count, and each 8-byte record's length, offset delta and two sizes. */
    @Provide
    Arbitrary<Integer> structuralBytes() {
        IntStream inHeader = IntStream.concat(IntStream.range(23, 27), IntStream.range(57, 61));
        IntStream inRecords = IntStream.of(61, 69, 77).flatMap(at -> IntStream.of(at, at + 3, at + 5, at + 7));
        return Arbitraries.of(IntStream.concat(inHeader, inRecords).boxed().toList());
    }

    @Property(generation = GenerationMode.EXHAUSTIVE)
    void refusesEveryChangeToACountALengthOrAnOffsetDelta(
            @ForAll("structuralBytes") int position, @ForAll @IntRange(min = 1, max = 255) int flippedBits) {
        ByteBuffer batch = Batches.at(NOW_MS, "a", "b", "c");
        batch.put(position, (byte) (batch.get(position) ^ flippedBits));

        assertThatThrownBy(() -> RULES.admit(Batches.withNewChecksum(batch), NOW_MS))
                .isInstanceOf(InvalidBatchException.class);
    }

    private static BatchError errorOf(BatchValidator rules, ByteBuffer batch) {
        return catchThrowableOfType(InvalidBatchException.class, () -> rules.admit(batch, NOW_MS))
                .error();
    }

    private static Arguments bad(String what, BatchError error, UnaryOperator<ByteBuffer> change) {
        return Arguments.of(what, error, change.apply(Batches.at(NOW_MS, "first", "second")));
    }

    private static Arguments resealed(String what, UnaryOperator<ByteBuffer> change) {
        return bad(what, BatchError.INVALID, batch -> Batches.withNewChecksum(change.apply(batch)));
    }

    private static ByteBuffer copy(ByteBuffer bytes) {
        return ByteBuffer.allocate(bytes.remaining()).put(bytes.duplicate()).flip();
    }

    @ParameterizedTest
    @CsvSource({"none, zstd", "gzip, uncompressed", "lz4, snappy", "zstd, gzip", "snappy, lz4"})
    void recompressesToTheTopicsCodec(String sent, String stored) throws InvalidBatchException {
        Codec codec = Codec.named(stored, OptionalInt.empty());
        BatchValidator rules = new BatchValidator(1000, 1 << 20, false, Long.MAX_VALUE, 0, false, codec);
        ByteBuffer produced = Batches.compressed(sent, 5, "a".repeat(300), "b");

        Batch batch = rules.recompress(rules.admit(produced, NOW_MS)).orElseThrow();

        assertThat(batch.codec()).isEqualTo(codec.id());
        assertThat(Batches.records(batch.bytes())).isEqualTo(Batches.records(produced));
        assertThat(rules.recompress(batch)).isEmpty();
    }

    @Test
    void theSizeLimitHoldsAfterRecompression() {
        BatchValidator rules = new BatchValidator(
                1000, 1 << 20, false, Long.MAX_VALUE, 0, false, Codec.named("uncompressed", OptionalInt.empty()));

        assertThatThrownBy(() ->
                        rules.recompress(rules.admit(Batches.compressed("gzip", 5, "a".repeat(50_000)), NOW_MS)))
                .hasMessageEndingWith("larger than max.message.bytes");
    }
}
