package dev.varve.it.retention;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.it.harness.Tool;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.OffsetOutOfRangeException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * What retention and compaction delete, on real disks and for real clients. {@link RetentionDeadlineIT} and the
 * simulator check when.
 */
@ExtendWith(SharedCluster.class)
class RetentionIT {
    private final Cluster cluster;

    RetentionIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @Test
    void aQuietTopicEmptiesDespiteAFutureRecordAndExplainSaysWhy() throws Exception {
        cluster.createTopic("quiet", 1, Map.of("retention.ms", "2000", "retention.timestamp.source", "record"));
        long sentAtMs = System.currentTimeMillis();
        try (var producer = cluster.producer(Map.of())) {
            producer.send(new ProducerRecord<>("quiet", 0, sentAtMs + 3_000_000, null, "from the future"))
                    .get();
            producer.send(new ProducerRecord<>("quiet", 0, sentAtMs / 1000, null, "in seconds"))
                    .get();
        }

        awaitBytes("quiet-0", 0, 0);

        JsonNode explained = Tool.partition(cluster.node(2), 0, "explain", "quiet", "--offset", 0);
        assertThat(explained.get("state").asText()).isEqualTo("deleted");
        assertThat(explained.at("/deletion/cause").asText()).isEqualTo("age");
        assertThat(explained.at("/deletion/earliestMs").asLong()).isGreaterThanOrEqualTo(sentAtMs + 2000);
        assertThat(explained.get("warnings").toString()).contains("looks like seconds");
        assertThat(cluster.values("quiet")).isEmpty();
    }

    @Test
    void aBackfillIsKeptByDefaultAndGoesFromTheActiveSegmentOnceItAgesByItsTimestamps() throws Exception {
        cluster.createTopic("backfill", 1, Map.of("segment.bytes", "1024", "file.delete.delay.ms", "0"));
        List<String> values = Cluster.numbered("x".repeat(600), 3);
        try (var producer = cluster.producer(Map.of())) {
            for (String value : values) {
                producer.send(new ProducerRecord<>("backfill", 0, System.currentTimeMillis() / 1000, null, value))
                        .get();
            }
        }

        JsonNode explained = Tool.partition(cluster.node(1), 0, "explain", "backfill", "--offset", 0);
        assertThat(explained.get("unreadableAtMs").asLong()
                        - explained.get("nowMs").asLong())
                .isGreaterThan(Duration.ofDays(6).toMillis());
        assertThat(cluster.values("backfill")).isEqualTo(values);

        cluster.varve("", "topic", "alter", "backfill", "--config", "retention.timestamp.source=record")
                .lines();
        awaitBytes("backfill-0", 0, 0);
    }

    @Test
    void aDryRunChangesNothingAndTheRealChangeKeepsTheSize() throws Exception {
        cluster.createTopic("sized", 1, Map.of("segment.bytes", "5000"));
        List<String> values = Cluster.numbered("x".repeat(500), 600);
        cluster.write("sized", values, Map.of("batch.size", 1));
        cluster.awaitIdenticalReplicas("sized-0");

        long wouldGo = Tool.partition(cluster.node(3), 0, "explain", "sized", "--set", "retention.bytes=100KiB")
                .at("/wouldDelete/toOffset")
                .asLong();
        assertThat(cluster.values("sized")).isEqualTo(values);

        assertThat(Commands.varve(
                                "topic",
                                "alter",
                                "sized",
                                "--config",
                                "retention.bytes=100KiB",
                                "--bootstrap-server",
                                cluster.bootstrap())
                        .lines())
                .containsExactly("Altered sized.", "  retention.bytes=102400", "  segment.bytes=5000");
        awaitBytes("sized-0", 92_160, 102_400);
        assertThat(cluster.values("sized")).isEqualTo(values.subList((int) wouldGo, values.size()));
        assertThat(Tool.json(0, "plan", "sized", "--bootstrap-server", cluster.bootstrap())
                        .at("/cluster/limit")
                        .asLong())
                .isEqualTo(3 * 102_400);
    }

    @Test
    void aNewSizeLimitSplitsTheOneSegmentOfAnIdleTopicAboutWhereTheDryRunSaid() throws Exception {
        cluster.createTopic("wide", 1, Map.of());
        List<String> values = Cluster.numbered("x".repeat(1000), 500);
        cluster.write("wide", values, Map.of("batch.size", 1));
        cluster.awaitIdenticalReplicas("wide-0");
        JsonNode dryRun = Tool.partition(cluster.node(3), 0, "explain", "wide", "--set", "retention.bytes=100KiB")
                .get("wouldDelete");

        cluster.varve("", "topic", "alter", "wide", "--config", "retention.bytes=100KiB")
                .lines();

        awaitBytes("wide-0", 92_160, 102_400);
        List<String> left = cluster.values("wide");
        int logStart = values.size() - left.size();
        assertThat(left).isEqualTo(values.subList(logStart, values.size()));
        assertThat(dryRun.get("exact").asBoolean()).isFalse();
        assertThat(dryRun.get("toOffset").asInt()).isCloseTo(logStart, within(1));
        assertThat(dryRun.get("atMostOffset").asInt()).isGreaterThanOrEqualTo(logStart);
        assertThat(Tool.partition(cluster.node(1), 0, "explain", "wide", "--offset", 0)
                        .at("/deletion/limit")
                        .asLong())
                .isEqualTo(102_400);

        cluster.varve("", "topic", "alter", "wide", "--config", "file.delete.delay.ms=0")
                .lines();
        cluster.deleteRecords("wide", 499);
        awaitBytes("wide-0", 1000, 1100);
        assertThat(cluster.values("wide")).containsExactly(values.get(499));
    }

    @Test
    void deleteRecordsCutsInsideABatchAndCanEmptyThePartition() throws Exception {
        cluster.createTopic("trimmed", 1, Map.of("file.delete.delay.ms", "0"));
        List<String> values = Cluster.numbered("v", 10);
        try (Wire wire = new Wire(cluster.leaderOf("trimmed").port)) {
            wire.write("trimmed", Batches.at(System.currentTimeMillis(), values.toArray(String[]::new)));
        }

        assertThat(cluster.deleteRecords("trimmed", 4)).isEqualTo(4);
        assertThat(cluster.deleteRecords("trimmed", 2)).isEqualTo(4);
        assertThatThrownBy(() -> cluster.deleteRecords("trimmed", 11))
                .hasCauseInstanceOf(OffsetOutOfRangeException.class);
        assertThat(cluster.values("trimmed")).isEqualTo(values.subList(4, 10));
        Path trimmed = cluster.leaderOf("trimmed").data.resolve("trimmed-0");
        eventually()
                .untilAsserted(() -> assertThat(Commands.varve("dump", trimmed, "--records", "--json")
                                .lines())
                        .hasSize(6)
                        .first()
                        .asString()
                        .contains("\"v-4\""));

        assertThat(cluster.deleteRecords("trimmed", -1)).isEqualTo(10);
        awaitBytes("trimmed-0", 0, 0);
    }

    @Test
    void anIdlePartitionIsCompactedAndBothClientsReadWhatIsLeft() throws Exception {
        cluster.createTopic(
                "latest",
                1,
                Map.of(
                        "cleanup.policy",
                        "compact",
                        "max.compaction.lag.ms",
                        "500",
                        "delete.retention.ms",
                        "100",
                        "compression.type",
                        "zstd"));
        try (var producer = cluster.producer(Map.of("batch.size", 300))) {
            for (int i = 0; i < 1000; i++) {
                var unused = producer.send(new ProducerRecord<>("latest", "k" + i % 4, "v" + i));
            }
            producer.send(new ProducerRecord<>("latest", "k1", null)).get();
        }

        eventually().untilAsserted(() -> assertThat(cluster.values("latest")).containsExactly("v996", "v998", "v999"));

        assertThat(Processes.run(Processes.kcat(
                                "-C",
                                "-b",
                                cluster.bootstrap(),
                                "-t",
                                "latest",
                                "-e",
                                "-q",
                                "-X",
                                "check.crcs=true",
                                "-f",
                                "%o %k %s\\n"))
                        .lines())
                .containsExactly("996 k0 v996", "998 k2 v998", "999 k3 v999");
        assertThat(Tool.partition(cluster.node(1), 0, "explain", "latest", "--offset", 997)
                        .at("/deletion/cause")
                        .asText())
                .isEqualTo("compaction");
        assertThatThrownBy(() -> cluster.deleteRecords("latest", 1)).hasCauseInstanceOf(PolicyViolationException.class);
        Server leader = cluster.leaderOf("latest");
        assertThat(Tool.json(0, "verify", leader.data.resolve("latest-0"))
                        .at("/partitions/0/records")
                        .asLong())
                .isEqualTo(3);
        String files =
                leader.files("latest-0", ".log").stream().map(Path::toString).collect(joining(","));
        assertThat(Commands.kafkaTool("DumpLogSegments", "--deep-iteration", "--files", files)
                        .output())
                .contains("compresscodec: zstd", "| offset: 999 ")
                .doesNotContain("isvalid: false");
    }

    @Test
    void aDryRunWarnsOfCompactionAndDumpKeepsUpWithIt() throws Exception {
        cluster.createTopic("churn", 1, Map.of("segment.bytes", "1024"));
        Path directory = cluster.leaderOf("churn").data.resolve("churn-0");
        try (var producer = cluster.producer(Map.of())) {
            Runnable write = () -> IntStream.range(0, 100).forEach(i -> {
                var unused = producer.send(new ProducerRecord<>("churn", "k" + i % 7, "a value of some length"));
            });
            // The other keys are overwritten above the commit point that dump knows, so this may be all that it prints.
            producer.send(new ProducerRecord<>("churn", "once", "never overwritten"))
                    .get();
            for (int i = 0; i < 3; i++) {
                write.run();
                producer.flush();
            }
            assertThat(Tool.partition(cluster.node(1), 0, "explain", "churn", "--set", "cleanup.policy=compact")
                            .at("/wouldDelete/compactsBelow")
                            .asLong())
                    .isPositive();

            Commands.varve(
                            "topic",
                            "alter",
                            "churn",
                            "--config",
                            "cleanup.policy=compact",
                            "--config",
                            "min.cleanable.dirty.ratio=0",
                            "--bootstrap-server",
                            cluster.bootstrap())
                    .lines();
            // dump stops at the commit point in varve.commit, which is written every few seconds.
            eventually()
                    .until(() -> !Commands.varve("dump", directory, "--records")
                            .lines()
                            .isEmpty());
            for (int round = 0; round < 3; round++) {
                var dump = CompletableFuture.supplyAsync(() -> Commands.varve("dump", directory, "--records"));
                while (!dump.isDone()) {
                    write.run();
                    producer.flush();
                }
                assertThat(dump.join().lines().stream().map(line -> Long.valueOf(line.substring(0, line.indexOf(' ')))))
                        .isNotEmpty()
                        .isSorted()
                        .doesNotHaveDuplicates();
            }
        }
        cluster.admin().deleteTopics(List.of("churn")).all().get();
    }

    private void awaitBytes(String partition, long least, long most) {
        eventually().ignoreExceptions().untilAsserted(() -> {
            for (Server node : cluster.nodes) {
                assertThat(node.files(partition, ".deleted")).isEmpty();
                assertThat((long) node.bytesOf(partition).remaining()).isBetween(least, most);
            }
        });
    }
}
