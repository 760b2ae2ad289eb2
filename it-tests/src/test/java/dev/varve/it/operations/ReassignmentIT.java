package dev.varve.it.operations;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Server;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartitionInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Moving replicas and leaders, with Kafka's tool and with Varve's. */
class ReassignmentIT {
    @TempDir
    Path directory;

    @Test
    void aNewNodeTakesReplicasUnderAThrottleAndAnOldOneIsDrained() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            Server added = cluster.addBroker();
            cluster.nodes.forEach(node -> node.settings.put("leader.imbalance.check.interval.seconds", 1));
            cluster.start().awaitHealth();
            cluster.admin()
                    .createTopics(List.of(new NewTopic(
                                    "t", Map.of(0, List.of(1, 2), 1, List.of(1, 2), 2, List.of(1, 2), 3, List.of(1, 2)))
                            .configs(Map.of("segment.bytes", "4096"))))
                    .all()
                    .get();
            List<String> values = Cluster.numbered("x".repeat(100), 500);
            cluster.write("t", values, Map.of("batch.size", 1000));

            Path plan = Files.writeString(
                    directory.resolve("plan.json"),
                    "{\"version\":1,\"partitions\":[{\"topic\":\"t\",\"partition\":0,\"replicas\":[4,3,2]}]}");
            assertThat(reassign(cluster, "--execute", "--reassignment-json-file", plan, "--throttle", 1))
                    .contains("Successfully started");
            assertThat(reassign(cluster, "--list")).contains("t-0: replicas: 4,3,2,1. adding: 4,3. removing: 1.");
            assertThat(added.bytesOf("t-0").remaining())
                    .isLessThan(cluster.node(1).bytesOf("t-0").remaining() / 2);
            reassign(cluster, "--execute", "--additional", "--reassignment-json-file", plan, "--throttle", 100_000_000);
            cluster.awaitHealth();
            assertThat(reassign(cluster, "--verify", "--reassignment-json-file", plan))
                    .contains("t-0 is completed", "Clearing broker-level throttles");
            eventually().until(() -> !Files.exists(cluster.node(1).data.resolve("t-0")));
            eventually().until(() -> cluster.leaderOf("t") == added);

            assertThat(cluster.varve("", "cluster", "drain", 2, "--dry-run").lines())
                    .endsWith("Would move 4 partitions.");
            assertThat(cluster.varve("", "cluster", "drain", 2).lines()).endsWith("Done.");
            eventually().untilAsserted(() -> assertThat(cluster.node(2).data).isDirectoryNotContaining("glob:**/t-*"));
            cluster.varve("", "cluster", "drain", 9).assertRefused("There is no node 9");
            cluster.varve("", "cluster", "drain", 2, "--undo", "--no-wait").lines();
            assertThat(cluster.varve("", "cluster", "rebalance").lines()).endsWith("Done.");
            eventually()
                    .untilAsserted(() -> assertThat(cluster.partitions("t"))
                            .allMatch(partition -> partition.replicas().get(0).equals(partition.leader()))
                            .flatMap(TopicPartitionInfo::replicas)
                            .extracting(Node::id)
                            .contains(1, 2, 3, 4)
                            .hasSize(9));

            Server preferred = cluster.leaderOf("t");
            preferred.stop();
            cluster.start();
            eventually().until(() -> cluster.leaderOf("t") == preferred);
            assertThat(cluster.values("t")).isEqualTo(values);
        }
    }

    @Test
    void statusNamesTopicsWithOneReplicaUntilTheirFactorIsRaised() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            cluster.start().awaitHealth();
            cluster.createTopicOn("t", List.of(1), Map.of());
            List<String> values = Cluster.numbered("v", 100);
            cluster.write("t", values, Map.of());
            cluster.awaitHealth();
            assertThat(String.join("\n", cluster.varve("", "cluster", "status").lines()))
                    .contains("with one replica: t. Run 'varve cluster rebalance --replication-factor 3'")
                    .doesNotContain("All is well");

            assertThat(cluster.varve("", "cluster", "rebalance", "--replication-factor", 3)
                            .lines())
                    .endsWith("Done.");
            cluster.awaitInSync("t", 3);
            eventually()
                    .untilAsserted(() -> assertThat(
                                    cluster.varve("", "cluster", "status").lines())
                            .endsWith("All is well."));

            cluster.varve("", "topic", "alter", "t", "--replication-factor", 4).assertRefused("cannot have 4 replicas");
            assertThat(cluster.varve("", "topic", "alter", "t", "--replication-factor", 1, "--dry-run")
                            .lines())
                    .endsWith("Would move 1 partition.");
            assertThat(cluster.partitions("t").get(0).replicas()).hasSize(3);
            assertThat(cluster.varve("", "topic", "alter", "t", "--replication-factor", 1)
                            .lines())
                    .endsWith("Done.");
            eventually()
                    .until(() -> cluster.nodes.stream()
                                    .filter(node -> Files.exists(node.data.resolve("t-0")))
                                    .count()
                            == 1);
            assertThat(cluster.values("t")).isEqualTo(values);
        }
    }

    private static String reassign(Cluster cluster, Object... arguments) {
        return String.join(
                "\n",
                Commands.kafkaTool(
                                "reassign.ReassignPartitionsCommand",
                                Stream.concat(
                                                Stream.of(arguments),
                                                Stream.of("--bootstrap-server", cluster.bootstrap()))
                                        .toArray())
                        .lines());
    }
}
