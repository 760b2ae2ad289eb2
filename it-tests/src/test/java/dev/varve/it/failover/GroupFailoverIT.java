package dev.varve.it.failover;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.GroupMember;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Consumer groups while nodes are killed. */
class GroupFailoverIT {
    @TempDir
    Path directory;

    @Test
    void aGroupGoesOnWithoutARebalanceAndItsCommitsSurviveEveryNode() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1, 2, 3).start()) {
            cluster.createTopic("t", 1, Map.of());
            Server killed;
            try (GroupMember member = new GroupMember(cluster, "g", "t", Map.of())) {
                cluster.write("t", Cluster.numbered("before", 50), Map.of());
                eventually().until(() -> member.committed.size() == 50);
                int generation = member.generation;

                killed = cluster.node(cluster.admin()
                        .describeClassicGroups(List.of("g"))
                        .all()
                        .get()
                        .get("g")
                        .coordinator()
                        .id());
                killed.kill();
                cluster.write("t", Cluster.numbered("after", 50), Map.of());
                eventually().until(() -> member.committed.size() == 100);

                assertThat(member.generation).isEqualTo(generation);
                assertThat(member.revoked).isEmpty();
            }

            cluster.start().awaitInSync("__consumer_offsets", 3);
            assertThat(Commands.kafkaTool(
                                    "LeaderElectionCommand",
                                    "--bootstrap-server",
                                    cluster.bootstrap(),
                                    "--election-type",
                                    "preferred",
                                    "--all-topic-partitions")
                            .output())
                    .contains("Successfully completed");
            eventually()
                    .untilAsserted(() -> assertThat(cluster.partitions("__consumer_offsets"))
                            .allMatch(partition -> partition.replicas().get(0).equals(partition.leader())));

            cluster.nodes.forEach(Server::kill);
            assertThat(cluster.withoutProcesses()
                            .start()
                            .admin()
                            .listConsumerGroupOffsets("g")
                            .partitionsToOffsetAndMetadata()
                            .get()
                            .get(new TopicPartition("t", 0))
                            .offset())
                    .isEqualTo(100);
        }
    }

    @Test
    void aStreamsApplicationCountsRightThroughAKilledNode() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1)) {
            cluster.nodes.forEach(node -> node.settings.putAll(SharedCluster.QUICK_GROUPS));
            cluster.start().createTopic("words", 3, Map.of());
            String application = cluster.groupCoordinatedBy(cluster.node(1), "counter");
            StreamsBuilder topology = new StreamsBuilder();
            Map<String, Long> counts = new ConcurrentHashMap<>();
            topology.stream("words", Consumed.with(Serdes.String(), Serdes.String()))
                    .groupBy((key, word) -> word, Grouped.with(Serdes.String(), Serdes.String()))
                    .count(Materialized.as(Stores.inMemoryKeyValueStore("counts")))
                    .toStream()
                    .foreach(counts::put);

            try (KafkaStreams streams = start(topology, cluster, application, "first")) {
                writeWords(cluster, 300);
                awaitCounts(counts, 100);
                assertThat(cluster.admin()
                                .describeClassicGroups(List.of(application))
                                .all()
                                .get()
                                .get(application)
                                .coordinator()
                                .id())
                        .isEqualTo(1);
                cluster.node(1).kill();
                writeWords(cluster, 300);
                awaitCounts(counts, 200);
                assertThat(streams.state()).isEqualTo(KafkaStreams.State.RUNNING);
            }
            // With no local state, so that it has to restore its counts from the changelog.
            try (KafkaStreams streams = start(topology, cluster, application, "second")) {
                writeWords(cluster, 3);
                awaitCounts(counts, 201);
                assertThat(streams.state()).isEqualTo(KafkaStreams.State.RUNNING);
            }
            assertThat(cluster.admin().listTopics().names().get())
                    .contains(application + "-counts-repartition", application + "-counts-changelog");
        }
    }

    private KafkaStreams start(StreamsBuilder topology, Cluster cluster, String application, String instance) {
        KafkaStreams streams = new KafkaStreams(
                topology.build(),
                new StreamsConfig(Map.of(
                        "application.id",
                        application,
                        "bootstrap.servers",
                        cluster.bootstrap(),
                        "commit.interval.ms",
                        100,
                        "state.dir",
                        directory.resolve(instance).toString(),
                        "main.consumer.group.instance.id",
                        "only",
                        "default.key.serde",
                        Serdes.StringSerde.class,
                        "reconnect.backoff.max.ms",
                        100)));
        streams.start();
        return streams;
    }

    private static void writeWords(Cluster cluster, int count) throws Exception {
        try (var producer = cluster.producer(Map.of())) {
            for (var sent : IntStream.range(0, count)
                    .mapToObj(i -> producer.send(new ProducerRecord<>(
                            "words", "k" + i, List.of("silt", "clay", "sand").get(i % 3))))
                    .toList()) {
                sent.get();
            }
        }
    }

    private static void awaitCounts(Map<String, Long> counts, long each) {
        eventually()
                .untilAsserted(() -> assertThat(counts).isEqualTo(Map.of("silt", each, "clay", each, "sand", each)));
    }
}
