package dev.varve.it.groups;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConsumerGroupIT {
    @Test
    void javaConsumersOwnNoPartitionTwiceAndSkipNoRecordAndEveryToolShowsTheirGroup(@TempDir Path directory)
            throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            ConsumerGroupScenario scenario = new ConsumerGroupScenario(cluster);
            scenario.convert();
            scenario.joinLeaveCrashAndGrow(scenario::newJavaMember);
            assertToolsShowTheGroup(cluster);
            scenario.loseTheCoordinator();
            scenario.finish();
        }
    }

    private static void assertToolsShowTheGroup(Cluster cluster) throws Exception {
        Server coordinator = cluster.leaderOf("__consumer_offsets");
        assertThat(cluster.varve("", "group", "describe", "g").output())
                .contains(
                        "3 members",
                        "It uses the consumer protocol, and node %d coordinates it.".formatted(coordinator.id));
        assertThat(cluster.varve("", "group", "list").output()).containsPattern("g .* consumer +" + coordinator.id);
        cluster.varve("", "group", "delete", "g").assertRefused("has 3 members");
        assertThat(cluster.node(1).http().get("/api/v1/group?id=g").text())
                .contains("\"type\":\"consumer\"", "\"coordinator\":" + coordinator.id);
        assertThat(kafkas(cluster, "GroupsCommand", "--list")).containsPattern("g +Consumer +consumer");
        assertThat(kafkas(cluster, "consumer.group.ConsumerGroupCommand", "--describe", "--group", "g", "--state"))
                .containsPattern("\\(%d\\) +uniform ".formatted(coordinator.id));

        kafkas(
                cluster,
                "ConfigCommand",
                "--alter",
                "--group",
                "g",
                "--add-config",
                "consumer.session.timeout.ms=50000");
        eventually()
                .untilAsserted(() -> assertThat(kafkas(cluster, "ConfigCommand", "--describe", "--group", "g"))
                        .contains("DYNAMIC_GROUP_CONFIG:consumer.session.timeout.ms=50000"));

        Processes.Result dumped = Commands.kafkaTool(
                "DumpLogSegments",
                "--offsets-decoder",
                "--files",
                coordinator.files("__consumer_offsets-0", ".log").get(0));
        assertThat(dumped.errors()).isEmpty();
        assertThat(dumped.output())
                .contains(
                        "\"subscribedTopicNames\":[\"orders\"]",
                        "\"name\":\"cooperative-sticky\"",
                        "\"assignmentEpochs\":[")
                .doesNotContain("Error at");
    }

    private static String kafkas(Cluster cluster, String tool, Object... arguments) {
        return String.join(
                "\n",
                Commands.kafkaTool(
                                tool,
                                Stream.concat(
                                                Stream.of("--bootstrap-server", cluster.bootstrap()),
                                                Stream.of(arguments))
                                        .toArray())
                        .lines());
    }
}
