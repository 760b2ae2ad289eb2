package dev.varve.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.SharedCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Apache Kafka's own tools, with nothing changed but the address. */
@ExtendWith(SharedCluster.class)
class KafkaToolsIT {
    private final Cluster cluster;

    @TempDir
    Path directory;

    KafkaToolsIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @Test
    void topicsConfigsAndLogDirs() {
        run("TopicCommand", "--create", "--topic", "tooled", "--partitions", 2, "--config", "retention.ms=3600000");
        run("TopicCommand", "--alter", "--topic", "tooled", "--partitions", 3);
        run("ConfigCommand", "--alter", "--topic", "tooled", "--add-config", "cleanup.policy=[compact,delete]");
        run("ConfigCommand", "--alter", "--broker", 2, "--add-config", "log.cleaner.dedupe.buffer.size=1000000");
        run("ConfigCommand", "--alter", "--broker-defaults", "--add-config", "compression.lz4.level=8");

        assertThat(run("TopicCommand", "--describe", "--topic", "tooled"))
                .contains(
                        "PartitionCount: 3",
                        "ReplicationFactor: 3",
                        "retention.ms=3600000",
                        "cleanup.policy=compact,delete");
        assertThat(run("ConfigCommand", "--describe", "--all", "--topic", "tooled"))
                .contains("segment.bytes=1073741824", "DYNAMIC_TOPIC_CONFIG:retention.ms=3600000");
        assertThat(run("ConfigCommand", "--describe", "--all", "--broker", 2))
                .contains("node.id=2", "DYNAMIC_BROKER_CONFIG:log.cleaner.dedupe.buffer.size=1000000");
        assertThat(run("ConfigCommand", "--describe", "--all", "--broker-defaults"))
                .contains("DYNAMIC_DEFAULT_BROKER_CONFIG:compression.lz4.level=8");
        assertThat(run("LogDirsCommand", "--describe", "--topic-list", "tooled"))
                .contains(cluster.node(3).data.toString(), "\"partition\":\"tooled-2\"");
        run("TopicCommand", "--delete", "--topic", "tooled");
    }

    @Test
    void consoleClientsGroupsOffsetsAndDeleteRecords() throws Exception {
        cluster.createTopic("console", 1, Map.of());
        tool("a\nb\nc\n", "ConsoleProducer", "--topic", "console").lines();
        assertThat(run(
                        "consumer.ConsoleConsumer",
                        "--topic",
                        "console",
                        "--group",
                        "readers",
                        "--from-beginning",
                        "--max-messages",
                        2,
                        "--isolation-level",
                        "read_committed"))
                .endsWith("a\nb");

        assertThat(run("consumer.group.ConsumerGroupCommand", "--describe", "--group", "readers"))
                .containsPattern("readers +console +0 +2 +3 +1 ");
        assertThat(run(
                        "consumer.group.ConsumerGroupCommand",
                        "--reset-offsets",
                        "--group",
                        "readers",
                        "--topic",
                        "console",
                        "--to-datetime",
                        "2020-01-01T00:00:00.000",
                        "--execute"))
                .containsPattern("readers +console +0 +0");
        assertThat(run(
                        "consumer.ConsoleConsumer",
                        "--topic",
                        "__consumer_offsets",
                        "--partition",
                        Math.abs("readers".hashCode() % SharedCluster.OFFSET_PARTITIONS),
                        "--offset",
                        "earliest",
                        "--timeout-ms",
                        3000,
                        "--formatter",
                        "org.apache.kafka.tools.consumer.OffsetsMessageFormatter"))
                .contains("\"group\":\"readers\",\"topic\":\"console\"", "\"offset\":2");

        Path plan = Files.writeString(
                directory.resolve("delete.json"),
                "{\"version\":1,\"partitions\":[{\"topic\":\"console\",\"partition\":0,\"offset\":1}]}");
        assertThat(run("DeleteRecordsCommand", "--offset-json-file", plan)).contains("low_watermark: 1");
        assertThat(run("GetOffsetShell", "--topic", "console", "--time", "earliest"))
                .isEqualTo("console:0:1");
    }

    @Test
    void bothPerformanceTests() throws Exception {
        cluster.createTopic("perf", 3, Map.of());

        assertThat(run(
                        "ProducerPerformance",
                        "--topic",
                        "perf",
                        "--num-records",
                        5000,
                        "--record-size",
                        100,
                        "--throughput",
                        -1))
                .contains("5000 records sent");
        assertThat(run("ConsumerPerformance", "--topic", "perf", "--num-records", 5000, "--timeout", 60_000))
                .contains(", 5000, ");
    }

    private String run(String tool, Object... arguments) {
        return String.join("\n", tool("", tool, arguments).lines());
    }

    private Processes.Result tool(String input, String name, Object... arguments) {
        return Commands.kafkaToolWithInput(
                input,
                name,
                Stream.concat(Stream.of(arguments), Stream.of("--bootstrap-server", cluster.bootstrap()))
                        .toArray());
    }
}
