package dev.varve.it.failover;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Nodes that are killed, stop cleanly, or return after a long time. */
class FailoverIT {
    @TempDir
    Path directory;

    @Test
    void producersLoseRepeatAndReorderNothingThroughKillsAndStops() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1, 2, 3).start();
                var producer = cluster.producer(Map.of("linger.ms", 0))) {
            // The controller leads both topics, so the first kill takes all three roles.
            Server first = cluster.node(
                    cluster.admin().describeCluster().controller().get().id());
            List<Integer> replicas = List.of(first.id, first.id % 3 + 1, (first.id + 1) % 3 + 1);
            cluster.createTopicOn("steady", replicas, Map.of("segment.bytes", "50000", "min.insync.replicas", "2"));
            cluster.createTopicOn("once", replicas, Map.of());
            cluster.write("once", List.of("first"), Map.of());
            Set<Long> producerIds = new HashSet<>();
            retryTheSameBatch(cluster, producerIds);

            AtomicInteger acknowledged = new AtomicInteger();
            AtomicBoolean done = new AtomicBoolean();
            CompletableFuture<Integer> sent = CompletableFuture.supplyAsync(
                    () -> writeUntil(done, producer, acknowledged), task -> new Thread(task).start());
            Runnable awaitProgress = () -> {
                int before = acknowledged.get();
                eventually().until(() -> acknowledged.get() > before + 500);
            };
            try {
                awaitProgress.run();
                assertThat(List.of(cluster.leaderOf("steady"), cluster.leaderOf("once")))
                        .containsOnly(first);
                first.kill();
                awaitProgress.run();
                retryTheSameBatch(cluster, producerIds);
                cluster.write("made-without-the-first-controller", List.of("a"), Map.of());
                assertTheFirstEpochHasEnded(cluster);
                cluster.start().awaitInSync("steady", 3);

                Server leader = cluster.leaderOf("steady");
                leader.stop();
                awaitProgress.run();
                assertThat(cluster.leaderOf("steady").log())
                        .as("it took over before the old leader was gone")
                        .containsPattern("(?s)steady-0: leads epoch.*node " + leader.id + " is gone");
                cluster.start().awaitInSync("steady", 3);

                cluster.nodes.forEach(Server::kill);
                cluster.withoutProcesses().start();
                awaitProgress.run();
                retryTheSameBatch(cluster, producerIds);
            } finally {
                done.set(true);
            }

            List<String> expected = Cluster.numbered("v", sent.get());
            producer.flush();
            assertThat(acknowledged).hasValue(expected.size());
            assertThat(cluster.values("steady")).isEqualTo(expected);
            cluster.awaitIdenticalReplicas("steady-0");
            assertThat(cluster.values("once")).containsExactly("first", "once");
            assertThat(producerIds).as("no producer id is issued twice").hasSize(3);
            cluster.awaitIdenticalReplicas("made-without-the-first-controller-0");
        }
    }

    private static void assertTheFirstEpochHasEnded(Cluster cluster) throws IOException {
        try (Wire wire = new Wire(cluster.leaderOf("once").port)) {
            OffsetForLeaderEpochRequestData request = new OffsetForLeaderEpochRequestData();
            request.topics()
                    .add(new OffsetForLeaderTopic()
                            .setTopic("once")
                            .setPartitions(List.of(
                                    new OffsetForLeaderPartition(),
                                    new OffsetForLeaderPartition().setCurrentLeaderEpoch(0))));
            assertThat(wire.call(request, 4, new OffsetForLeaderEpochResponseData())
                            .topics()
                            .find("once")
                            .partitions())
                    .extracting(answer -> Errors.forCode(answer.errorCode()), answer -> answer.endOffset())
                    .containsExactly(tuple(Errors.NONE, 2L), tuple(Errors.FENCED_LEADER_EPOCH, -1L));
        }
    }

    private static int writeUntil(
            AtomicBoolean done, KafkaProducer<String, String> producer, AtomicInteger acknowledged) {
        Semaphore window = new Semaphore(20);
        int sent = 0;
        for (; !done.get(); sent++) {
            window.acquireUninterruptibly();
            var unused = producer.send(new ProducerRecord<>("steady", "v-" + sent), (written, error) -> {
                acknowledged.addAndGet(error == null ? 1 : 0);
                window.release();
            });
        }
        return sent;
    }

    private static void retryTheSameBatch(Cluster cluster, Set<Long> producerIds) {
        eventually().untilAsserted(() -> {
            try (Wire wire = new Wire(cluster.leaderOf("once").port)) {
                assertThat(wire.write("once", Batches.idempotent(777_777, 0, 0, "once"))
                                .baseOffset())
                        .isEqualTo(1);
                long id = wire.call(
                                new InitProducerIdRequestData().setTransactionalId(null),
                                5,
                                new InitProducerIdResponseData())
                        .producerId();
                assertThat(id).isNotNegative();
                producerIds.add(id);
            }
        });
    }

    @Test
    void nodesThatWereAwayOrAreNewCatchUpFromAMetadataSnapshot() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).start()) {
            cluster.write("doomed", List.of("old"), Map.of());
            cluster.awaitIdenticalReplicas("doomed-0");
            Server away = cluster.node(3);
            away.stop();
            cluster.admin().deleteTopics(List.of("doomed")).all().get();
            // In rounds, so that no request nears the client's timeout on a busy machine.
            for (int round = 0; round < 12; round++) {
                createAndDelete(cluster.admin(), Cluster.numbered("churn-" + round, 25));
            }
            cluster.write("doomed", List.of("new"), Map.of());

            Server joined = cluster.addBroker();
            Server second = cluster.addBroker();
            cluster.start();

            for (Server node : List.of(away, joined)) {
                assertThat(node.files("__cluster_metadata-0", ".log")
                                .get(0)
                                .getFileName()
                                .toString())
                        .isNotEqualTo("00000000000000000000.log");
            }
            eventually()
                    .ignoreExceptions()
                    .untilAsserted(() ->
                            assertThat(Batches.values(away.bytesOf("doomed-0"))).isEqualTo(Map.of(0L, "new")));
            eventually()
                    .ignoreExceptions()
                    .until(() -> cluster.admin()
                                    .createTopics(
                                            List.of(new NewTopic("outside", Map.of(0, List.of(joined.id, second.id)))))
                                    .all()
                                    .get()
                            == null);
            cluster.write("outside", List.of("between two nodes that are no voters"), Map.of());
            assertThat(second.bytesOf("outside-0").remaining()).isPositive();
        }
    }

    private static void createAndDelete(Admin admin, List<String> names) throws Exception {
        admin.createTopics(names.stream()
                        .map(name -> new NewTopic(name, Map.of(0, List.of(3))))
                        .toList())
                .all()
                .get();
        eventually().until(() -> admin.listTopics().names().get().containsAll(names));
        admin.deleteTopics(names).all().get();
    }
}
