package dev.varve.it.failover;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.Tool;
import dev.varve.it.harness.Trees;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Nodes that lose data, and get it back from their peers, by themselves or after an operator forces an election. */
@Order(5)
class RebuildIT {
    private static final List<String> VALUES = Cluster.numbered("v", 100);

    @TempDir
    Path directory;

    @Test
    @Tag("soak")
    void eachNodeInTurnLosesSomethingAndIsRebuiltAndThenTwoAreForcedOut() throws Exception {
        // Only `varve server` restarts a node that has lost its directory, as node 2 will.
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(2)) {
            cluster.nodes.forEach(node ->
                    node.settings.putAll(Map.of("log.scrub.interval.ms", 200, "offsets.topic.num.partitions", 1)));
            cluster.start().write("t", VALUES, Map.of("batch.size", 100));
            Map<TopicPartition, OffsetAndMetadata> offsets =
                    Map.of(new TopicPartition("t", 0), new OffsetAndMetadata(42));
            cluster.admin().alterConsumerGroupOffsets("readers", offsets).all().get();
            cluster.awaitIdenticalReplicas("t-0");
            ByteBuffer sound = cluster.node(1).bytesOf("t-0");

            for (Server node : cluster.nodes) {
                flip(node.files("t-0", ".log").get(0), node.id * sound.remaining() / 4);
            }
            cluster.nodes.forEach(node -> node.awaitLog("t-0: has mended the segment at offset 0"));
            Files.delete(cluster.node(2).files("t-0", ".index").get(0));
            cluster.node(2).awaitLog(".index is missing; the segment's indexes will be rebuilt");

            Trees.delete(cluster.node(1).data.resolve("t-0"));
            cluster.node(1).awaitLog("t-0: this node's replica is lost");
            cluster.awaitHealth();

            cluster.node(1).stop();
            Files.writeString(
                    cluster.node(1).data.resolve("t-0/partition.metadata"),
                    "version: 0\ntopic_id: " + Uuid.randomUuid());
            cluster.start().node(1).awaitLog("t-0: what is left of the lost replica is in");
            awaitNothingSetAside(cluster.node(1));
            cluster.awaitHealth();

            Files.move(cluster.node(2).data, directory.resolve("taken away"));
            cluster.node(2).awaitLog("node 2 starts again, to be rebuilt");
            cluster.awaitIdenticalReplicas("t-0");
            cluster.awaitHealth();

            cluster.node(3).stop();
            flip(cluster.node(3).data.resolve("varve.state"), 30);
            cluster.start().node(3).awaitLog("begins anew, and will be rebuilt from the other nodes");
            awaitNothingSetAside(cluster.node(3));
            cluster.awaitHealth();
            assertThat(cluster.nodes)
                    .allSatisfy(node -> assertThat(node.bytesOf("t-0")).isEqualTo(sound));
            assertThat(cluster.admin()
                            .listConsumerGroupOffsets("readers")
                            .partitionsToOffsetAndMetadata()
                            .get())
                    .isEqualTo(offsets);
            cluster.varve("", "cluster", "force-leader", "t-0").assertRefused("has a leader");

            forceTheLastCopy(cluster);
        }
    }

    /** Node 3 has been rebuilt, so this also shows that it votes again. */
    private static void forceTheLastCopy(Cluster cluster) throws Exception {
        cluster.endAll();
        Trees.delete(cluster.node(1).data);
        Files.delete(cluster.node(2).data.resolve("varve.state"));
        for (Server node : cluster.nodes) {
            node.start();
        }
        cluster.nodes.forEach(node -> node.awaitLog("has no metadata yet"));
        eventually()
                .until(() -> !cluster.varve("", "cluster", "status").output().matches("(?s).*(unreachable|offline).*"));

        Processes.Result declined = cluster.varve("no\n", "cluster", "force-leader", "__cluster_metadata-0");
        declined.assertRefused("nothing was changed");
        assertThat(declined.output()).contains("Node 3 would lead alone", "they would be lost");
        assertThat(cluster.varve("yes\n", "cluster", "force-leader", "__cluster_metadata-0")
                        .lines())
                .last()
                .asString()
                .endsWith("Node 3 leads __cluster_metadata-0.");
        cluster.nodes.forEach(Server::awaitServing);
        cluster.node(1).awaitLog("t-0: this node's replica is lost");
        assertThat(cluster.varve("", "cluster", "force-leader", "t-0", "--yes").output())
                .contains("node 3 holds records up to offset 99", "Records from offset 100 on");
        cluster.varve("", "cluster", "force-leader", "__consumer_offsets-0", "--yes")
                .lines();

        cluster.awaitInSync("t", 3);
        cluster.write("t", List.of("afterwards"), Map.of());
        cluster.awaitIdenticalReplicas("t-0");
        assertThat(cluster.values("t")).hasSize(101).startsWith("v-0").endsWith("v-99", "afterwards");

        // What node 2 held may have been more than the forced leader had.
        Path kept = setAside(cluster.node(2)).get(0);
        eventually()
                .untilAsserted(
                        () -> assertThat(cluster.varve("", "cluster", "status").output())
                                .contains(kept.resolve("t-0") + ": a forced election went on without these records"));
        cluster.varve("", "topic", "alter", "t", "--config", "retention.ms=1s").lines();
        eventually().untilAsserted(() -> assertThat(kept.resolve("t-0")).doesNotExist());
        assertThat(kept.resolve("__consumer_offsets-0")).isNotEmptyDirectory();
        Trees.delete(kept);
        cluster.awaitHealth();
    }

    @Test
    void theOnlyCopyKeepsWhatIsIntactNamesWhatIsNotAndLetsAnOperatorSkipIt() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1).start()) {
            Server node = cluster.node(1);
            for (String value : List.of("a", "b", "c")) {
                cluster.write("t", List.of(value), Map.of());
            }
            cluster.varve("", "fault", "fail-disk", 1).assertRefused("not started with faults.enable=true");
            node.kill();
            flip(node.files("t-0", ".log").get(0), node.bytesOf("t-0").remaining() / 2);
            cluster.start();
            node.awaitLog("t-0 has lost offsets 1 to 1, and no other replica has them");
            cluster.write("t", List.of("d"), Map.of());
            assertThat(Tool.json(3, "cluster", "status", "--bootstrap-server", node.address())
                            .at("/problems/0/text")
                            .asText())
                    .isEqualTo("t-0 on node 1 lacks offsets 1 to 1");

            assertThat(cluster.varve("yes\n", "cluster", "skip-holes", "t-0").output())
                    .startsWith("Node 1 lacks offsets 1 to 1.")
                    .endsWith("t-0 has no holes now.\n");
            assertThat(cluster.values("t")).containsExactly("a", "c", "d");

            // A corrupt last batch cannot be told from a torn write.
            Path last = node.files("t-0", ".log").get(1);
            int intact = (int) Files.size(last);
            cluster.write("t", List.of("e"), Map.of());
            node.kill();
            flip(last, Files.size(last) - 1);
            byte[] damaged = Arrays.copyOfRange(Files.readAllBytes(last), intact, (int) Files.size(last));
            assertThat(cluster.withoutProcesses().start().values("t")).containsExactly("a", "c", "d");
            assertThat(setAside(node))
                    .singleElement()
                    .satisfies(kept ->
                            assertThat(kept.resolve("00000000000000000004.log")).hasBinaryContent(damaged));
            eventually()
                    .untilAsserted(() -> assertThat(
                                    cluster.varve("", "cluster", "status").output())
                            .contains(
                                    "node 1 keeps " + damaged.length + " B in "
                                            + setAside(node).get(0),
                                    "recovery cut this off the only copy"));
            cluster.admin().deleteTopics(List.of("t")).all().get();
            awaitNothingSetAside(node);
        }
    }

    private static void awaitNothingSetAside(Server node) {
        eventually().untilAsserted(() -> assertThat(setAside(node)).isEmpty());
    }

    private static List<Path> setAside(Server node) throws IOException {
        return node.files("", ".lost");
    }

    private static void flip(Path file, long position) throws IOException {
        try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
            bytes.seek(position);
            int old = bytes.read();
            bytes.seek(position);
            bytes.write(old ^ 0x10);
        }
    }
}
