package dev.varve.it.faults;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The faults that users inject have the effects that the manual names. */
@Order(4)
class FaultInjectionIT {
    @TempDir
    Path directory;

    @Test
    @Tag("soak")
    void aShortChaosRunPassesAndLeavesItsTimeline() throws IOException {
        Path page = directory.resolve("timeline.html");
        Processes.Result run =
                Processes.run(Processes.varve("chaos", "--seed", 1, "--duration", "12s", "--report", page));
        assertThat(run.output())
                .containsPattern(
                        "\nPASS: seed 1, [1-9]\\d* faults?, \\d{3,} records acknowledged, .*, 0 violations.\n$");
        assertThat(run.status()).isZero();
        assertThat(Files.readString(page))
                .contains("<svg", "class='fault'", "node 1 leads", "class='bar'")
                .doesNotContain("http", "<script");
    }

    @Test
    void eachFaultStrikesWhereItIsAimedAndHeals() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(3)) {
            Server victim = cluster.node(3);
            Path second = directory.resolve("second disk");
            cluster.nodes.forEach(node -> node.settings.putAll(Map.of(
                    "faults.enable",
                    true,
                    "disk.timeout.ms",
                    1000,
                    "log.scrub.interval.ms",
                    500,
                    "leader.imbalance.check.interval.seconds",
                    1)));
            victim.settings.put("log.dirs", victim.data + "," + second);
            cluster.start();
            // One goes to each of its disks.
            cluster.admin()
                    .createTopics(Stream.of("a", "b")
                            .map(name -> new NewTopic(name, Map.of(0, List.of(3, 1, 2)))
                                    .configs(Map.of("message.timestamp.type", "LogAppendTime")))
                            .toList())
                    .all()
                    .get();
            String affected = Files.exists(second.resolve("a-0")) ? "a" : "b";
            String spared = affected.equals("a") ? "b" : "a";

            for (List<Object> fault : List.of(
                    List.<Object>of("fail-disk"),
                    List.<Object>of("slow-disk", "--by", "1h"),
                    List.<Object>of("fill-disk"))) {
                inject(
                        cluster,
                        Stream.concat(fault.stream(), Stream.of(3, "--log-dir", second))
                                .toArray());
                if (fault.contains("slow-disk")) {
                    cluster.write(affected, List.of("only a disk that is in use can hang"), Map.of());
                }
                eventually().until(() -> cluster.leaderOf(affected) != victim);
                cluster.write(affected, List.of(fault.get(0).toString()), Map.of());
                assertThat(cluster.leaderOf(spared)).isSameAs(victim);
                healAndAwait(cluster, affected, victim);
            }
            assertThat(cluster.values(affected)).hasSize(4).containsSubsequence("fail-disk", "slow-disk", "fill-disk");

            inject(cluster, "crash", 3, spared + "-0");
            victim.awaitLog(spared + "-0: this node's replica is back");
            inject(cluster, "corrupt", 1, affected + "-0", "--offset", 1);
            cluster.node(1).awaitLog("other replicas will be asked for offsets 1 to 1");
            healAndAwait(cluster, spared, victim);

            inject(cluster, "skew", 3, "--by", "-10m");
            inject(cluster, "drop-answers", 3);
            try (Wire wire = new Wire(victim.port)) {
                assertThatThrownBy(() -> wire.write(spared, Batches.of("written, and never answered")))
                        .isInstanceOf(IOException.class);
            }
            inject(cluster, "cut", 3, "--one-way");
            eventually()
                    .until(() -> victim.log().contains("node 1 is gone")
                            && cluster.node(1).log().contains("node 3 is gone"));
            Commands.varve("cluster", "force-leader", "a-0", "--yes", "--bootstrap-server", victim.address())
                    .assertRefused("node 1 is running, and node 3 cannot reach it");
            assertThat(cluster.varve("", "fault", "list").lines())
                    .containsExactly(
                            "The clock of node 3 is 10m behind.",
                            "100% of the answers of node 3 to clients are dropped.",
                            "Traffic from node 3 to node 1 is cut.",
                            "Traffic from node 3 to node 2 is cut.");
            healAndAwait(cluster, spared, victim);
            assertThat(cluster.readAll(spared, 0))
                    .singleElement()
                    .matches(record -> System.currentTimeMillis() - record.timestamp() > 600_000);

            cluster.admin()
                    .createTopics(List.of(
                            new NewTopic("alone", Map.of(0, List.of(3))).configs(Map.of("flush.messages", "1000")),
                            new NewTopic("copied", Map.of(0, List.of(3, 1, 2)))
                                    .configs(Map.of("flush.messages", "1000"))))
                    .all()
                    .get();
            cluster.write("alone", List.of("unsynced"), Map.of());
            cluster.write("copied", List.of("unsynced"), Map.of());
            inject(cluster, "power-cut", 3);
            eventually().until(() -> !victim.isRunning());
            cluster.withoutProcesses().start();
            victim.awaitLog("copied-0: is no longer in doubt");
            assertThat(cluster.values("alone")).isEmpty();
            assertThat(cluster.values("copied")).containsExactly("unsynced");
            cluster.varve("", "fault", "kill", 3).assertRefused("only a cluster that 'varve dev' runs");
        }
    }

    @Test
    void recordsThatOnlyTheWriteAheadLogHasSyncedSurviveAPowerCut() throws Exception {
        int partitions = 4;
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);
            node.settings.put("faults.enable", true);
            cluster.start().createTopic("t", partitions, Map.of());
            Path wal = node.data.resolve("varve.wal");
            List<String> written = new ArrayList<>();
            try (var producer = cluster.producer(Map.of())) {
                eventually().until(() -> {
                    String value = "round-" + written.size();
                    for (var sent : IntStream.range(0, partitions)
                            .mapToObj(partition -> producer.send(new ProducerRecord<>("t", partition, null, value)))
                            .toList()) {
                        sent.get();
                    }
                    written.add(value);
                    return Files.exists(wal)
                            && Files.readString(wal, StandardCharsets.ISO_8859_1)
                                    .contains(value);
                });
            }

            inject(cluster, "power-cut", 1);
            eventually().until(() -> !node.isRunning());
            Path links = Files.createDirectory(directory.resolve("links"));
            for (int partition = 0; partition < partitions; partition++) {
                Files.createSymbolicLink(links.resolve("t-" + partition), node.data.resolve("t-" + partition));
            }
            for (Path stopped : List.of(node.data, links)) {
                assertThat(Commands.varve("verify", stopped).lines())
                        .filteredOn(line -> line.contains("/t-"))
                        .hasSize(partitions)
                        .allMatch(
                                line -> line.contains("no damage") && line.contains(" " + written.size() + " record"));
            }

            cluster.withoutProcesses().start();

            for (int partition = 0; partition < partitions; partition++) {
                assertThat(cluster.readAll("t", partition))
                        .extracting(ConsumerRecord::value)
                        .isEqualTo(written);
            }
            node.stop();
            assertThat(wal).doesNotExist();
        }
    }

    @Test
    void aDeletionThatFailedNeverTakesTheRecordsOfANamesake() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1)) {
            Server node = cluster.node(1);
            List<Path> disks = List.of(node.data, directory.resolve("second"));
            node.settings.putAll(Map.of("faults.enable", true, "log.dirs", disks.get(0) + "," + disks.get(1)));
            cluster.start().createTopic("t", 2, Map.of());
            inject(cluster, "fail-disk", 1, "--log-dir", disks.get(1));
            cluster.admin().deleteTopics(List.of("t")).all().get();
            cluster.admin()
                    .createTopics(List.of(new NewTopic("t", 2, (short) 1)), new CreateTopicsOptions().timeoutMs(2000));
            node.awaitLog("cannot be deleted yet");
            eventually().until(() -> cluster.admin().listTopics().names().get().contains("t"));
            inject(cluster, "heal");
            try (var producer = cluster.producer(Map.of())) {
                for (int partition = 0; partition < 2; partition++) {
                    producer.send(new ProducerRecord<>("t", partition, null, "kept"))
                            .get();
                }
            }

            cluster.createTopic("other", 1, Map.of());
            node.stop();
            cluster.start().awaitHealth();
            assertThat(List.of(cluster.readAll("t", 0), cluster.readAll("t", 1)))
                    .allMatch(records -> records.size() == 1);
        }
    }

    @Test
    void aWriteThatWaitsAtADeposedLeaderIsAcknowledgedAfterManyLaterOnes() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1)) {
            cluster.nodes.forEach(node -> node.settings.put("faults.enable", true));
            cluster.start().createTopicOn("t", List.of(1, 2, 3), Map.of());
            cluster.awaitInSync("t", 3);
            Server old = cluster.leaderOf("t");
            cluster.createTopic("wide", 3, Map.of());
            try (var producer = cluster.producer(Map.of("metadata.max.age.ms", 100, "request.timeout.ms", 100_000))) {
                // With no other connection, the client would ask for metadata behind the held write.
                for (int partition = 0; partition < 3; partition++) {
                    producer.send(new ProducerRecord<>("wide", partition, "k", "v"))
                            .get();
                }
                producer.send(new ProducerRecord<>("t", "v-0")).get();
                inject(cluster, "delay-answers", old.id, "--by", "1h");
                var held = producer.send(new ProducerRecord<>("t", "v-1"));
                for (Server node : cluster.nodes) {
                    eventually().until(() -> Batches.values(node.bytesOf("t-0")).containsValue("v-1"));
                }
                inject(cluster, "cut", old.id);
                eventually()
                        .until(() -> producer.partitionsFor("t").stream()
                                .allMatch(partition -> partition.leader() != null
                                        && partition.leader().id() != old.id));
                for (int later = 2; later < 12; later++) {
                    producer.send(new ProducerRecord<>("t", "v-" + later)).get();
                }
                assertThat(held).isNotDone();

                old.kill();

                assertThat(held.get().offset()).isEqualTo(1);
            }
            assertThat(cluster.values("t")).isEqualTo(Cluster.numbered("v", 12));
        }
    }

    private static void inject(Cluster cluster, Object... fault) {
        cluster.varve("", Stream.concat(Stream.of("fault"), Stream.of(fault)).toArray())
                .lines();
    }

    private static void healAndAwait(Cluster cluster, String topic, Server preferred) {
        inject(cluster, "heal");
        cluster.awaitInSync(topic, 3);
        eventually().until(() -> cluster.leaderOf(topic) == preferred);
    }
}
