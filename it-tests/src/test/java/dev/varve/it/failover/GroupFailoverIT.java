package dev.varve.it.failover;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.GroupMember;
import dev.varve.it.harness.Server;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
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
}
