package dev.varve.it.operations;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.Tool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A cluster changes its voters and its nodes, through Varve's commands and Kafka's tools. */
class VotersIT {
    private static final String QUORUM = "MetadataQuorumCommand";
    private static final String REMOVED = "has been removed from the cluster";

    @TempDir
    Path directory;

    @Test
    void oneNodeGrowsToThreeAndIsThenReplaced() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1)) {
            Server first = cluster.start().node(1);
            List<String> values = Cluster.numbered("value", 20);
            cluster.createTopicOn("orders", List.of(1), Map.of());
            cluster.write("orders", values, Map.of());
            assertThat(cluster.varve("", "cluster", "remove", 1).errors()).contains("only voter", "add-voter");

            Server second = cluster.addBroker();
            Server third = cluster.addBroker();
            third.settings.put("process.roles", "broker,controller");
            cluster.start();
            awaitRegistered(cluster, "[1, 2, 3]");
            assertThat(cluster.varve("", "cluster", "add-voter", 2).output())
                    .startsWith("Node 2 is a voter. Voters: nodes 1, 2. 2 voters survive no more failures than 1.");
            addWithKafkasTool(first, third);
            assertThat(status(third).get("voters")).hasToString("[1,2,3]");

            // Through the very node that goes, which is the controller and has the only replica.
            assertThat(Tool.json(0, "cluster", "remove", 1, "--bootstrap-server", first.address())
                            .get("voters"))
                    .hasToString("[2,3]");
            assertThat(first.awaitHalt()).contains("node 1 " + REMOVED);
            assertThat(cluster.values("orders")).isEqualTo(values);
            assertThat(cluster.varve("", "cluster", "remove", 1).status()).isZero();
            eventually().until(() -> status(second).get("nodes").size() == 2);

            removeWithKafkasTools(cluster, second, third);
            assertThat(cluster.values("orders")).isEqualTo(values);
        }
    }

    private static void addWithKafkasTool(Server through, Server node) throws IOException {
        eventually().until(() -> Files.exists(node.data.resolve("meta.properties")));
        Object[] add = {"--command-config", node.settingsFile(), "add-controller"};
        assertThat(kafkaTool(QUORUM, through, add)).contains("Added controller 3");
        assertThat(kafkaTool(QUORUM, through, add)).contains("Node 3 is a voter already");

        eventually()
                .untilAsserted(() -> assertThat(kafkaTool(QUORUM, through, "describe", "--status"))
                        .containsPattern("LeaderId: +1\n")
                        .containsPattern("MaxFollowerLag: +0\n")
                        .containsPattern("CurrentVoters: .*\"id\": 3.*CONTROLLER://127.0.0.1:" + (node.port + 1))
                        .containsPattern("CurrentObservers: +\\[]"));
        assertThat(kafkaTool(QUORUM, through, "describe", "--replication", "--human-readable"))
                .containsPattern("(?m)^1 .*Leader")
                .containsPattern("(?m)^3 .*Follower");
    }

    private static void removeWithKafkasTools(Cluster cluster, Server kept, Server node) throws Exception {
        assertThat(unregister(kept, node)).contains("varve cluster remove 3");
        assertThat(kafkaTool(QUORUM, kept, "remove-controller", "-i", 3, "-d", Uuid.ONE_UUID))
                .contains("No voter has the id 3");
        String directoryId =
                kafkaTool(QUORUM, kept, "describe", "--replication").replaceFirst("(?sm).*^3\\s+(\\S+).*", "$1");
        assertThat(kafkaTool(QUORUM, kept, "remove-controller", "-i", 3, "-d", directoryId, "--unregister"))
                .contains("Removed", "Unregistered");
        assertThat(kafkaTool(QUORUM, kept, "describe", "--replication")).containsPattern("(?m)^3 .*Observer");

        assertThat(cluster.varve("", "cluster", "drain", 3).status()).isZero();
        node.stop();
        assertThat(unregister(kept, node)).contains("Broker 3 is no longer registered");
        assertThat(status(kept).get("nodes")).hasSize(1);
    }

    @Test
    void aDeadNodeIsRemovedAndOnlyABlankOneComesBackUnderItsId() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            Server spare = cluster.addBroker();
            Server dead = cluster.start().node(3);
            List<String> values = Cluster.numbered("value", 20);
            cluster.createTopicOn("orders", List.of(3, 1, 2), Map.of());
            cluster.write("orders", values, Map.of());
            awaitRegistered(cluster, "[1, 2, 3, 4]");
            dead.stop();

            assertThat(cluster.varve("", "cluster", "remove-voter", 2).errors()).contains("no majority");
            assertThat(cluster.varve("", "cluster", "add-voter", spare.id).status())
                    .isZero();
            assertThat(cluster.varve("", "cluster", "remove", 3).output())
                    .isEqualTo("Node 3 is removed. Voters: nodes 1, 2, 4.\n");
            cluster.awaitHealth();

            var records = dead.bytesOf("orders-0");
            dead.start();
            assertThat(dead.awaitHalt()).contains("node 3 " + REMOVED);
            assertThat(dead.bytesOf("orders-0")).isEqualTo(records).matches(bytes -> bytes.hasRemaining());
            awaitRegistered(cluster, "[1, 2, 4]");

            Utils.delete(dead.data.toFile());
            cluster.start();
            awaitRegistered(cluster, "[1, 2, 3, 4]");
            assertThat(status(dead).get("voters")).hasToString("[1,2,4]");
            assertThat(cluster.values("orders")).isEqualTo(values);
        }
    }

    /** Status lists a node even before it has registered, but the controller's refusal does not. */
    private static void awaitRegistered(Cluster cluster, String nodes) {
        eventually()
                .untilAsserted(() -> assertThat(
                                cluster.varve("", "cluster", "add-voter", 99).errors())
                        .contains("There is no node 99; the nodes are " + nodes));
    }

    private static JsonNode status(Server through) throws IOException {
        return new ObjectMapper()
                .readTree(Commands.varve("cluster", "status", "--json", "--bootstrap-server", through.address())
                        .output());
    }

    private static String unregister(Server through, Server node) {
        Processes.Result result = Commands.kafkaTool(
                "ClusterTool", "unregister", "--bootstrap-server", through.address(), "--id", node.id);
        return result.output() + result.errors();
    }

    private static String kafkaTool(String name, Server through, Object... arguments) {
        Processes.Result result = Commands.kafkaTool(
                name,
                Stream.concat(Stream.of("--bootstrap-server", through.address()), Stream.of(arguments))
                        .toArray());
        return result.output() + result.errors();
    }
}
