package dev.varve.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Tool;
import dev.varve.it.harness.Trees;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tools on directories that Kafka wrote, with no cluster. */
class OfflineToolsIT {
    private static final Path CASES = Processes.ROOT.resolve("storage/src/test/resources/kafka");

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "plain",
                "gzip",
                "snappy",
                "lz4",
                "zstd",
                "log-append-time",
                "idempotent",
                "transactional",
                "compacted",
                "deleted-records"
            })
    void dumpPrintsWhatKafkasConsumerGotAndVerifyFindsNoDamage(String name) throws IOException {
        Path partition = copyOf(name);
        Map<Path, ByteBuffer> before = Trees.contents(directory);

        assertThat(Commands.varve("dump", partition, "--records", "--json").lines())
                .isEqualTo(Files.readAllLines(partition.resolveSibling("expected.jsonl")));
        assertThat(Tool.json(0, "verify", partition).get("ok").asBoolean()).isTrue();
        assertThat(Trees.contents(directory)).isEqualTo(before);
    }

    @Test
    void dumpStopsAtKafkasHighWatermarkUnlessAskedForTheRest() throws IOException {
        Path partition = copyOf("plain");
        List<String> all = Files.readAllLines(partition.resolveSibling("expected.jsonl"));
        Files.writeString(partition.resolveSibling("replication-offset-checkpoint"), "0\n1\nplain 0 120\n");

        Processes.Result dump = Commands.varve("dump", partition, "--records", "--json");

        assertThat(dump.lines()).isEqualTo(all.subList(0, 120));
        assertThat(dump.errors()).contains("offsets 120 to " + (all.size() - 1), "--include-uncommitted");
        assertThat(Processes.run(Processes.varve("dump", partition, "--records", "--json", "--include-uncommitted"))
                        .lines())
                .isEqualTo(all);
    }

    @Test
    void locateGivesKafkasAnswers() throws IOException {
        Path partition = copyOf("deleted-records");

        for (JsonNode query : new ObjectMapper()
                .readTree(partition.resolveSibling("offsets.json").toFile())
                .get("byTimestamp")) {
            long expected = query.get("offset").asLong();
            assertThat(Tool.json(expected < 0 ? 3 : 0, "locate", partition, "--time", query.get("query"))
                            .at("/location/offset")
                            .asLong(-1))
                    .isEqualTo(expected);
        }
        JsonNode found = Tool.json(0, "locate", partition, "--offset", 279).get("location");
        assertThat(found.get("segment").asLong()).isEqualTo(210);
        assertThat(found.get("scannedFrom")).isEqualTo(found.at("/offsetIndexEntry/position"));
        assertThat(Tool.json(3, "locate", partition, "--offset", 164)
                        .get("reason")
                        .asText())
                .isEqualTo("Offset 164 is below the log start, 165.");
    }

    @Test
    void explainAppliesKafkasRulesToTheSettingsGiven() throws IOException {
        Path partition = copyOf("plain");
        JsonNode oldest = Tool.json(0, "segments", partition, "--retention-ms", "36500d")
                .at("/partitions/0/replicas/0/segments/0");

        JsonNode explained = Tool.json(0, "explain", partition, "--set", "retention.ms=36500d")
                .at("/partitions/0");

        assertThat(explained.at("/replicas/0/hold/rule").asText()).isEqualTo("recent_record");
        assertThat(explained.get("unreadableAtMs").asLong())
                .isEqualTo(oldest.get("maxTimestamp").asLong() + 36_500 * 86_400_000L)
                .isEqualTo(oldest.get("expiresAtMs").asLong());
        Commands.varve("explain", partition, "--set", "log.retention.ms=1").assertRefused("use retention.ms");
        Commands.varve("explain", partition.getParent()).assertRefused("name one partition, such as " + partition);
    }

    @Test
    void damageIsNamedAndNoRecordIsSkippedInSilence() throws IOException {
        Path partition = copyOf("plain");
        Path segment = partition.resolve("00000000000000000000.log");
        byte[] bytes = Files.readAllBytes(segment);
        int second = ByteBuffer.wrap(bytes).getInt(8) + 12;
        bytes[second + 70] ^= 1;
        Files.write(segment, bytes);

        JsonNode damage = Tool.json(3, "verify", partition.getParent()).at("/partitions/0/damage");
        Processes.Result dump = Commands.varve("dump", partition, "--records");

        assertThat(damage)
                .singleElement()
                .extracting(
                        fault -> fault.get("file").asText(),
                        fault -> fault.get("position").asInt())
                .containsExactly(segment.toString(), second);
        assertThat(dump.status()).isEqualTo(3);
        assertThat(dump.errors()).contains("is damaged at byte " + second);
        assertThat(dump.output().lines()).hasSize(ByteBuffer.wrap(bytes).getInt(57));
        assertThat(Commands.varve("dump", segment).output()).containsOnlyOnce("WRONG");
        assertThat(Processes.run(Processes.varve("verify", partition, "--progress"))
                        .errors())
                .contains("%  ");
    }

    @Test
    void lostSegmentsAreNeverTakenForCompaction() throws IOException {
        Path partition = copyOf("plain");
        Files.delete(partition.resolve("00000000000000000120.log"));
        Files.delete(partition.resolve("00000000000000000375.log"));

        assertThat(Tool.json(3, "verify", partition).at("/partitions/0/damage")).hasSize(2);
        Processes.Result dump = Commands.varve("dump", partition, "--records");
        assertThat(dump.status()).isEqualTo(3);
        assertThat(dump.errors()).contains("offsets 120 to", "are missing");
    }

    @Test
    void aLostFirstSegmentShowsAgainstKafkasLogStart() throws IOException {
        Path partition = copyOf("deleted-records");
        Files.delete(partition.resolve("00000000000000000140.log"));

        assertThat(Tool.json(3, "verify", partition).toString()).contains("from offset 165 up to 210 are missing");
    }

    @Test
    void planNeedsNoCluster() throws IOException {
        JsonNode plan =
                Tool.json(0, "plan", "--rate", "1MB/s", "--partitions", 4, "--nodes", 6, "--retention-ms", "1000s");

        assertThat(plan.at("/cluster/limit").asLong()).isEqualTo(3_000_000_000L);
        assertThat(plan.at("/cluster/expected").asLong())
                .isBetween(3_000_000_000L, plan.at("/cluster/worst").asLong());
        assertThat(plan.at("/topics/0/overshoot").asDouble()).isBetween(0.08, 0.1);
        assertThat(plan.at("/nodes/6/limit").asLong()).isEqualTo(500_000_000L);
    }

    private Path copyOf(String name) throws IOException {
        Trees.copy(CASES.resolve(name), directory.resolve("kafka data"));
        return directory.resolve("kafka data").resolve(name + "-0");
    }
}
