package dev.varve.it.clients;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The stock Java client and kcat, on three nodes. */
@ExtendWith(SharedCluster.class)
class ClientsIT {
    private final Cluster cluster;

    ClientsIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
    void bothClientsWriteAndReadEveryCodecAndKafkasToolAcceptsTheFiles(String codec) throws Exception {
        String topic = "codec-" + codec;
        cluster.createTopic(topic, 1, Map.of("segment.bytes", "20000", "index.interval.bytes", "100"));
        List<String> fromJava = Cluster.numbered("java".repeat(10), 5000);
        List<String> fromKcat = Cluster.numbered("kcat".repeat(10), 5000);

        cluster.write(topic, fromJava, Map.of("compression.type", codec, "batch.size", 2000));
        Processes.run(
                        Processes.kcat(
                                "-P",
                                "-b",
                                cluster.bootstrap(),
                                "-t",
                                topic,
                                "-z",
                                codec,
                                "-X",
                                "batch.num.messages=100",
                                "-X",
                                "enable.idempotence=true"),
                        String.join("\n", fromKcat) + "\n")
                .lines();

        List<String> all = Stream.concat(fromJava.stream(), fromKcat.stream()).toList();
        assertThat(cluster.values(topic)).isEqualTo(all);
        assertThat(Processes.run(Processes.kcat(
                                "-C", "-b", cluster.bootstrap(), "-t", topic, "-e", "-q", "-X", "check.crcs=true"))
                        .lines())
                .isEqualTo(all);
        cluster.awaitIdenticalReplicas(topic + "-0");

        List<Path> files = new ArrayList<>();
        for (Server node : cluster.nodes) {
            for (String suffix : List.of(".log", ".index", ".timeindex")) {
                files.addAll(node.files(topic + "-0", suffix));
            }
        }
        Processes.Result dump = Commands.kafkaTool(
                "DumpLogSegments",
                "--deep-iteration",
                "--files",
                files.stream().map(Path::toString).collect(Collectors.joining(",")));
        assertThat(dump.lines())
                .filteredOn(line -> line.startsWith("| offset:"))
                .hasSize(3 * all.size());
        assertThat(dump.lines())
                .anyMatch(line -> line.matches("offset: \\d+ position: \\d+"))
                .anyMatch(line -> line.matches("timestamp: \\d+ offset: \\d+"));
        assertThat(dump.output() + dump.errors())
                .doesNotContain(
                        "isvalid: false",
                        "Mismatch",
                        "mismatch",
                        "out of order",
                        "invalid bytes",
                        "not found",
                        "Exception");
        // The tool takes -1 for the offset before each file, and so reports every segment but the first, Kafka's own
        // too.
        assertThat(dump.errors().lines())
                .filteredOn(line -> line.contains("is followed by"))
                .allMatch(line -> line.startsWith("  -1 is"));
        // librdkafka leaves a batch uncompressed where that is smaller, as with a single record.
        assertThat(dump.lines())
                .filteredOn(line -> line.startsWith("baseOffset:") && !line.matches(".* count: \\d .*"))
                .isNotEmpty()
                .allMatch(line -> line.contains("compresscodec: " + codec));
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "1", "all"})
    void everyLevelOfAcksKeepsTheOrder(String acks) throws Exception {
        String topic = "acks-" + acks;
        cluster.createTopic(topic, 1, Map.of());
        List<String> values = Cluster.numbered("v", 3000);

        cluster.write(topic, values, Map.of("acks", acks, "batch.size", 200));

        eventually().untilAsserted(() -> assertThat(cluster.values(topic)).isEqualTo(values));
    }

    @Test
    void keysHeadersNullsAndLargeValuesComeBackAsTheyWent() throws Exception {
        cluster.createTopic("shapes", 1, Map.of("max.message.bytes", "12000000"));
        String large = "0123456789".repeat(1_100_000);
        List<Header> headers = List.of(new RecordHeader("größe", new byte[] {1}), new RecordHeader("none", null));

        try (var producer = cluster.producer(Map.of("max.request.size", 12_000_000))) {
            producer.send(new ProducerRecord<>("shapes", 0, 5L, "key", (String) null, headers))
                    .get();
            producer.send(new ProducerRecord<>("shapes", 0, 6L, null, large)).get();
        }

        assertThat(cluster.readAll("shapes", 0))
                .extracting(
                        ConsumerRecord::timestamp,
                        ConsumerRecord::key,
                        ConsumerRecord::value,
                        record -> List.of(record.headers().toArray()))
                .containsExactly(tuple(5L, "key", null, headers), tuple(6L, null, large, List.of()));
        cluster.awaitIdenticalReplicas("shapes-0");
    }

    @Test
    void logAppendTimeReplacesTheProducersTimestamp() throws Exception {
        cluster.createTopic("stamped", 1, Map.of("message.timestamp.type", "LogAppendTime"));
        long before = System.currentTimeMillis();

        try (var producer = cluster.producer(Map.of("compression.type", "lz4"))) {
            long stamp = producer.send(new ProducerRecord<>("stamped", 0, 5L, "k", "v"))
                    .get()
                    .timestamp();

            assertThat(stamp).isBetween(before, System.currentTimeMillis());
            assertThat(cluster.readAll("stamped", 0))
                    .extracting(ConsumerRecord::timestamp, ConsumerRecord::timestampType)
                    .containsExactly(tuple(stamp, TimestampType.LOG_APPEND_TIME));
        }
    }

    @Test
    void findsOffsetsByTimeInsideCompressedBatches() throws Exception {
        cluster.createTopic("timed", 1, Map.of());
        try (var producer = cluster.producer(Map.of("compression.type", "zstd", "linger.ms", 60_000))) {
            for (long timestamp : List.of(100L, 300L, 900L, 200L, 400L)) {
                var unused = producer.send(new ProducerRecord<>("timed", 0, timestamp, "k", "v"));
            }
        }

        assertThat(offset(OffsetSpec.forTimestamp(150))).isEqualTo(1);
        assertThat(offset(OffsetSpec.forTimestamp(400))).isEqualTo(2);
        assertThat(offset(OffsetSpec.forTimestamp(901))).isEqualTo(-1);
        assertThat(offset(OffsetSpec.maxTimestamp())).isEqualTo(2);
        assertThat(offset(OffsetSpec.earliest())).isZero();
        assertThat(offset(OffsetSpec.latest())).isEqualTo(5);
    }

    private long offset(OffsetSpec spec) throws Exception {
        TopicPartition partition = new TopicPartition("timed", 0);
        return cluster.admin()
                .listOffsets(Map.of(partition, spec))
                .partitionResult(partition)
                .get()
                .offset();
    }

    @Test
    void aProducerCreatesItsTopicAndAConsumerThatMayNotDoesNot() throws Exception {
        cluster.write("on-first-use", List.of("a"), Map.of());
        assertThat(cluster.partitions("on-first-use"))
                .singleElement()
                .satisfies(partition -> assertThat(partition.replicas()).hasSize(3));

        try (var consumer = cluster.consumer(Map.of("allow.auto.create.topics", false))) {
            assertThat(consumer.partitionsFor("never-made")).isEmpty();
        }
    }
}
