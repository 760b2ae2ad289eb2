package dev.varve.it.groups;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Fetching from followers, and the lag metrics, which also ask across nodes. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class NearestReplicaIT {
    @TempDir
    static Path directory;

    @AutoClose
    private static Cluster cluster;

    @BeforeAll
    static void start() throws IOException {
        cluster = new Cluster(directory, 3);
        for (Server node : cluster.nodes) {
            node.settings.putAll(SharedCluster.QUICK_GROUPS);
            node.settings.putAll(Map.of(
                    "faults.enable",
                    true,
                    "broker.rack",
                    "rack-" + node.id,
                    "replica.selector.class",
                    "org.apache.kafka.common.replica.RackAwareReplicaSelector"));
        }
        cluster.start();
    }

    @Test
    void theJavaConsumerAndLibrdkafkaReadOnlyCommittedRecordsFromTheFollowerInTheirRack() throws Exception {
        create("near");
        try (var producer = cluster.producer(Map.of("transactional.id", "near"));
                var consumer = cluster.consumer(Map.of("client.rack", "rack-2", "isolation.level", "read_committed"))) {
            producer.initTransactions();
            for (String value : List.of("first", "aborted", "second", "open")) {
                producer.beginTransaction();
                producer.send(new ProducerRecord<>("near", value)).get();
                if (value.equals("aborted")) {
                    producer.abortTransaction();
                } else if (!value.equals("open")) {
                    producer.commitTransaction();
                }
            }
            consumer.assign(List.of(new TopicPartition("near", 0)));
            List<String> read = new ArrayList<>();
            eventually().until(() -> {
                consumer.poll(Duration.ofMillis(50)).forEach(record -> read.add(record.value()));
                return consumer.position(new TopicPartition("near", 0)) >= 6;
            });

            assertThat(read).containsExactly("first", "second");
            assertThat(Processes.run(Processes.kcat(
                                    "-C",
                                    "-b",
                                    cluster.bootstrap(),
                                    "-t",
                                    "near",
                                    "-X",
                                    "client.rack=rack-3",
                                    "-c",
                                    2,
                                    "-q"))
                            .lines())
                    .containsExactly("first", "second");
        }
        assertThat(metrics(1)).contains("varve_bytes_out_total{topic=\"near\"} 0.0");
        assertThat(metrics(2) + metrics(3)).doesNotContain("varve_bytes_out_total{topic=\"near\"} 0.0");
    }

    @Test
    void theLeaderNamesTheFollowerEvenInAnIncrementalResponseAndServesAConsumerThatComesBack() throws Exception {
        create("named");
        cluster.write("named", List.of("a"), Map.of());
        try (Wire wire = new Wire(cluster.node(1).port)) {
            int session = wire.call(Wire.fetch("named", 1).setSessionEpoch(0), 12, new FetchResponseData())
                    .sessionId();

            FetchResponseData named = wire.call(
                    new FetchRequestData()
                            .setSessionId(session)
                            .setSessionEpoch(1)
                            .setRackId("rack-2")
                            .setMinBytes(1)
                            .setMaxWaitMs(600_000),
                    12,
                    new FetchResponseData());

            assertThat(Wire.only(named).preferredReadReplica()).isEqualTo(2);
            assertThat(Wire.valuesOf(wire.read(Wire.fetch("named", 0).setRackId("rack-2"))))
                    .containsValue("a");
        }
    }

    @Test
    void aFollowerParksAFetchThatIsAheadOfItAndNeverSaysOutOfRange() throws Exception {
        create("ahead");
        cluster.write("ahead", List.of("a"), Map.of());
        cluster.deleteRecords("ahead", 1);
        try (Wire wire = new Wire(cluster.node(2).port)) {
            eventually()
                    .until(() -> wire.read(Wire.fetch("ahead", 1).setRackId("rack-2"))
                                            .errorCode()
                                    == 0
                            && wire.read(Wire.fetch("ahead", 0).setRackId("rack-2"))
                                            .errorCode()
                                    != 0);
            for (FetchRequestData refused : List.of(
                    Wire.fetch("ahead", 0).setRackId("rack-2"),
                    Wire.fetch("ahead", 99).setRackId("rack-2"),
                    Wire.fetch("ahead", 1))) {
                assertThat(Errors.forCode(wire.read(refused).errorCode())).isEqualTo(Errors.NOT_LEADER_OR_FOLLOWER);
            }

            wire.send(Wire.fetch("ahead", 2).setRackId("rack-2").setMinBytes(1).setMaxWaitMs(600_000), 12);
            cluster.write("ahead", List.of("b", "c"), Map.of("batch.size", 0));

            FetchResponseData.PartitionData read = Wire.only(wire.receive(12, new FetchResponseData()));
            assertThat(Wire.valuesOf(read)).containsEntry(2L, "c");
            assertThat(read.logStartOffset()).isEqualTo(-1);
        }
    }

    @Test
    void aGroupsCoordinatorExportsItsLagAndTheTimeUntilRetentionOvertakesIt() throws Exception {
        create("lagging");
        String group = cluster.groupCoordinatedBy(cluster.node(2), "a\"quoted\"");
        long beforeMs = System.currentTimeMillis();
        cluster.write("lagging", Cluster.numbered("value", 10), Map.of());

        commit(group, 4);
        assertThat(gauge("lag_records")).isEqualTo(6);
        assertThat(gauge("lag_seconds"))
                .isPositive()
                .isLessThanOrEqualTo((System.currentTimeMillis() - beforeMs) / 1e3);
        assertThat(gauge("overtaken_in_seconds"))
                .isBetween(3600 - (System.currentTimeMillis() - beforeMs) / 1e3 - 1, 3600.0);

        cluster.deleteRecords("lagging", 5);
        assertThat(gauge("overtaken_in_seconds")).isZero();

        commit(group, 10);
        assertThat(List.of(gauge("lag_records"), gauge("lag_seconds"), gauge("overtaken_in_seconds")))
                .containsExactly(0.0, 0.0, Double.POSITIVE_INFINITY);
    }

    @Test
    @Order(Order.DEFAULT + 1) // Last, so that no test waits for the cluster to heal.
    void aConsumerWhoseFollowerIsCutOffGoesBackToTheLeaderAndSkipsNothing() throws Exception {
        create("cut-off");
        List<String> values = Cluster.numbered("v", 6);
        List<String> read = new ArrayList<>();
        TopicPartition partition = new TopicPartition("cut-off", 0);
        // With no reset policy, a reset would make poll throw.
        try (var consumer = cluster.consumer(Map.of("client.rack", "rack-2", "auto.offset.reset", "none"))) {
            cluster.write("cut-off", values.subList(0, 3), Map.of());
            consumer.assign(List.of(partition));
            consumer.seek(partition, 0);
            pollUntil(consumer, read, 3);
            assertThat(metrics(1)).contains("varve_bytes_out_total{topic=\"cut-off\"} 0.0");

            cluster.varve("", "fault", "cut", 2).lines();
            try (Wire leader = new Wire(cluster.node(1).port)) {
                for (String value : values.subList(3, 6)) {
                    assertThat(leader.write("cut-off", Batches.of(value)).errorCode())
                            .isZero();
                }
            }
            pollUntil(consumer, read, 6);
        }
        assertThat(read).isEqualTo(values);
        assertThat(Batches.values(cluster.node(2).bytesOf("cut-off-0"))).hasSize(3);
    }

    private static void pollUntil(KafkaConsumer<String, String> consumer, List<String> read, int count) {
        eventually().until(() -> {
            consumer.poll(Duration.ofMillis(50)).forEach(record -> read.add(record.value()));
            return read.size() >= count;
        });
    }

    private static void create(String topic) throws Exception {
        cluster.createTopicOn(topic, List.of(1, 2, 3), Map.of("retention.ms", "3600000"));
        cluster.awaitInSync(topic, 3);
        eventually().until(() -> cluster.leaderOf(topic).id == 1);
    }

    private static void commit(String group, long offset) throws Exception {
        cluster.admin()
                .alterConsumerGroupOffsets(
                        group, Map.of(new TopicPartition("lagging", 0), new OffsetAndMetadata(offset)))
                .all()
                .get();
    }

    /** A scrape that a busy leader has not answered in time gives NaN. */
    private static double gauge(String name) {
        return eventually()
                .until(
                        () -> (metrics(1) + metrics(2) + metrics(3))
                                .lines()
                                .filter(line -> line.startsWith("varve_group_" + name + "{group=\"a\\\"quoted\\\""))
                                .map(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)
                                        .replace("Inf", "Infinity")))
                                .findFirst()
                                .orElse(Double.NaN),
                        value -> !value.isNaN());
    }

    private static String metrics(int node) throws Exception {
        return cluster.node(node).http().get("/metrics").text();
    }
}
