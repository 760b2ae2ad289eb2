package dev.varve.storage.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.TimedOffset;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads directories that Kafka wrote, and expects the answers that Kafka gave. */
class KafkaDirectoriesTest {
    private static final Path CASES = Path.of("src/test/resources/kafka");
    private static final ObjectMapper JSON = new ObjectMapper();

    private final FileCache files = new FileCache(new LocalDisk(), 4);

    @TempDir
    Path temp;

    static List<String> cases() {
        return List.of(
                "plain",
                "gzip",
                "snappy",
                "lz4",
                "zstd",
                "log-append-time",
                "idempotent",
                "transactional",
                "compacted",
                "deleted-records");
    }

    @ParameterizedTest
    @MethodSource("cases")
    void givesTheRecordsAndOffsetsThatKafkaGave(String name) throws IOException {
        LogDirectory directory = copyOf(name);
        // The first opening reads everything, and the second trusts what the first stored.
        for (int opening = 0; opening < 2; opening++) {
            try (Log log = Log.open(directory, LogConfig.DEFAULTS, RecoveryHints.nothing(0), 0)) {
                assertThat(log.recoveryNotes()).isEmpty();
                JsonNode offsets = JSON.readTree(
                        CASES.resolve(name).resolve("offsets.json").toFile());
                long start = offsets.get("logStartOffset").asLong();
                assertThat(log.endOffset())
                        .isEqualTo(offsets.get("logEndOffset").asLong());
                assertThat(consume(log, start)).isEqualTo(expectedRecords(name));

                TimeSearch search = log.searchByTime(start, log.endOffset());
                assertFound(search.latest(), offsets.get("maxTimestamp"));
                assertThat(offsets.get("byTimestamp")).isNotEmpty();
                for (JsonNode query : offsets.get("byTimestamp")) {
                    assertFound(search.firstAtOrAfter(query.get("query").asLong()), query);
                }
            }
        }
        assertThat(directory.readTopicId()).isPresent();
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "gzip", "snappy", "lz4", "zstd", "log-append-time", "idempotent", "transactional"})
    void writesTheVeryFilesThatKafkaWrote(String name) throws Exception {
        Path original = CASES.resolve(name).resolve(name + "-0");
        LogDirectory directory = new LogDirectory(files, temp.resolve("written-0"));
        List<String> names = files.disk().list(original);
        try (Log log = Log.create(directory, LogConfig.DEFAULTS)) {
            for (String segment :
                    names.stream().filter(file -> file.endsWith(".log")).toList()) {
                for (Batch batch : Batch.split(files.disk().readAll(original.resolve(segment)))) {
                    log.append(batch, Arrival.at(0), 0);
                }
                log.roll(RollReason.SEGMENT_MS);
            }
        }
        directory.writeTopicId(new LogDirectory(files, original).readTopicId().orElseThrow());
        directory.writeEpochs(List.of(new LogDirectory.EpochStart(0, 0)));

        assertThat(names)
                .filteredOn(file -> !file.endsWith(".snapshot"))
                .hasSizeGreaterThan(name.equals("transactional") ? 5 : 7)
                .allSatisfy(file ->
                        assertThat(directory.path().resolve(file)).hasSameBinaryContentAs(original.resolve(file)));
    }

    private LogDirectory copyOf(String name) throws IOException {
        Path original = CASES.resolve(name).resolve(name + "-0");
        for (String file : files.disk().list(original)) {
            Files.copy(original.resolve(file), temp.resolve(file));
        }
        return new LogDirectory(files, temp);
    }

    private static void assertFound(Optional<TimedOffset> found, JsonNode expected) {
        assertThat(found.map(record -> List.of(record.offset(), record.timestamp()))
                        .orElse(List.of(-1L, -1L)))
                .as(expected.toString())
                .containsExactly(
                        expected.get("offset").asLong(),
                        expected.get("timestamp").asLong());
    }

    private static List<String> expectedRecords(String name) throws IOException {
        List<String> records = new ArrayList<>();
        for (String line : Files.readAllLines(CASES.resolve(name).resolve("expected.jsonl"))) {
            records.add(JSON.readTree(line).toString());
        }
        return records;
    }

    private static List<String> consume(Log log, long start) throws IOException {
        List<String> records = new ArrayList<>();
        for (long offset = start; offset < log.endOffset(); ) {
            FileSlice slice = log.read(offset, log.endOffset(), 6000).run();
            for (RecordBatch batch : MemoryRecords.readableRecords(slice.copy()).batches()) {
                for (var record : batch) {
                    if (!batch.isControlBatch() && record.offset() >= offset) {
                        var json = JSON.createObjectNode()
                                .put("offset", record.offset())
                                .put("timestamp", record.timestamp());
                        var headers = json.put("key", text(record.key()))
                                .put("value", text(record.value()))
                                .putArray("headers");
                        for (Header header : record.headers()) {
                            String value = header.value() == null ? null : new String(header.value(), UTF_8);
                            headers.addObject().put("key", header.key()).put("value", value);
                        }
                        records.add(json.toString());
                    }
                }
            }
            offset = slice.endOffset();
        }
        return records;
    }

    private static @Nullable String text(@Nullable ByteBuffer bytes) {
        return bytes == null ? null : UTF_8.decode(bytes).toString();
    }
}
