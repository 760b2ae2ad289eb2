package dev.varve.node.cluster;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.InProcessNode;
import dev.varve.node.testing.Wire;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real nodes, whose controller listeners share one port number on the hosts 127.0.0.171 and up. */
class FindingTheClusterTest {
    private static final String SERVERS = "controller.quorum.bootstrap.servers=";
    private static final String VOTERS = "controller.quorum.voters=";

    private final int peerPort = FreePorts.reserve(1);
    private final int clientPorts = FreePorts.reserve(6);
    private final Map<Integer, InProcessNode> running = new TreeMap<>();
    private final List<InProcessNode> all = new ArrayList<>();

    @TempDir
    Path directory;

    @AfterEach
    void stopAndCheckLogs() {
        stopAll();
        assertThat(all).allSatisfy(node -> assertThat(node.log()).doesNotContain("\tat ", "LEAK"));
    }

    @Test
    void bootstrapServersFoundOneClusterWhichThenNeedsNoneOfThem() throws IOException {
        String servers = SERVERS + String.join(",", host(1), host(2), host(3));
        start(1, listeners(1, 1), servers);
        start(2, listeners(2, 2), servers);
        // Its id is the lowest, so only the list keeps it from founding.
        start(0, listeners(0, 4), servers);
        awaitLog(1, "has no cluster yet: it has no answer from [" + host(3) + "]");

        start(3, listeners(3, 3), servers);

        String cluster = awaitOneCluster();
        awaitBrokers(0, 0, 1, 2, 3);

        // Only the disks know where anybody is, and nobody knows where node 1 is, although it is the one to be dialled.
        stopAll();
        start(1, listeners(5, 5), SERVERS + host(8));
        start(2, listeners(2, 2), VOTERS + "7@" + host(7));
        assertThat(awaitOneCluster()).isEqualTo(cluster);
        eventually()
                .until(() -> brokersKnownTo(2).find(1), broker -> broker != null && broker.port() == clientPorts + 5);
    }

    @Test
    void aFormerSoleVoterStartsWithALongerListAndFoundsNoSecondClusterWhenWiped() throws IOException {
        String alone = VOTERS + "1@" + host(1);
        String three = alone + ",2@" + host(2) + ",3@" + host(3);
        start(1, listeners(1, 1), alone);
        String cluster = awaitOneCluster();

        stopAll();
        start(1, listeners(1, 1), three);
        start(2, listeners(2, 2), three, "process.roles=broker,controller");
        assertThat(awaitOneCluster()).isEqualTo(cluster);
        awaitBrokers(1, 1, 2);
        assertThat(running.get(1).log()).contains("only 'varve cluster add-voter' gives a node a vote");

        running.remove(1).stop().join();
        Utils.delete(directory.resolve("node-1").toFile());
        start(1, listeners(1, 1), alone);
        // A node of another cluster would be refused.
        awaitLog(1, "node 2 is connected");
        assertThat(running.get(1).log()).doesNotContain("belongs to the cluster", "serves clients on");
    }

    @Test
    void aGrownClustersFirstNodeNeverTakesItselfForAloneThoughItsFileSaysSo() throws IOException {
        Path home = directory.resolve("node-1");
        String[] alone = {listeners(1, 1), VOTERS + "1@" + host(1), "log.dirs=%s/a,%s/b".formatted(home, home)};
        start(1, alone);
        start(2, listeners(2, 2), SERVERS + host(1));
        start(3, listeners(3, 3), SERVERS + host(1));
        String cluster = awaitOneCluster();
        awaitBrokers(1, 1, 2, 3);
        addVoter(2);
        addVoter(3);

        running.remove(1).stop().join();
        Path metadataHome = home.resolve(Files.exists(home.resolve("a/__cluster_metadata-0")) ? "a" : "b");
        Utils.delete(metadataHome.toFile());
        Files.createSymbolicLink(metadataHome, directory.resolve("not-mounted"));
        start(1, alone);
        assertThat(awaitOneCluster()).isEqualTo(cluster);

        running.remove(2).stop().join();
        running.remove(3).stop().join();
        Files.move(home, directory.resolve("wiped"));
        running.get(1).restartOnceWiped();
        // Nobody calls it, so a node that had forgotten its cluster would found another and serve it.
        awaitLog(1, "node 1 has no metadata yet");
        assertThat(running.get(1).log()).containsOnlyOnce("serves clients on");
    }

    private void addVoter(int id) {
        AdminRequest.Builder request = AdminRequest.newBuilder();
        request.getChangeVoterBuilder().setNodeId(id);
        eventually().until(() -> {
            ControllerReply reply = AdminProtocol.ask(
                            new Address("127.0.0.1", clientPorts + 1), request.build(), 30_000)
                    .getPlan();
            return reply.getVotersList().contains(id) && reply.getUnfinished().isEmpty();
        });
    }

    /** The settings are those of Kafka's controller.properties and broker.properties, with other addresses. */
    @Test
    void dedicatedControllersFoundAClusterThatBrokersWithNoControllerListenerJoin() throws IOException {
        String servers = SERVERS + String.join(",", host(1), host(2), host(3));
        for (int id = 1; id <= 3; id++) {
            start(
                    id,
                    "process.roles=controller",
                    servers,
                    "listeners=CONTROLLER://" + host(id),
                    "advertised.listeners=CONTROLLER://" + host(id),
                    "controller.listener.names=CONTROLLER");
        }
        for (int id = 4; id <= 5; id++) {
            start(
                    id,
                    "process.roles=broker",
                    id == 4 ? servers : SERVERS + host(3),
                    "listeners=PLAINTEXT://localhost:" + (clientPorts + id),
                    "inter.broker.listener.name=PLAINTEXT",
                    "controller.listener.names=CONTROLLER",
                    "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL");
        }

        awaitOneCluster();
        awaitBrokers(4, 4, 5);
        try (Wire wire = new Wire(clientPorts + 4)) {
            wire.createTopic("orders", List.of(4, 5), 1, Map.of());
            assertThat(wire.write("orders", Batches.of("a")).errorCode()).isZero();
        }
    }

    private String host(int number) {
        return "127.0.0." + (170 + number) + ":" + peerPort;
    }

    private String listeners(int clientPort, int host) {
        return "listeners=PLAINTEXT://127.0.0.1:%d,CONTROLLER://%s".formatted(clientPorts + clientPort, host(host));
    }

    private void start(int id, String... settings) {
        Map<String, String> file = new HashMap<>(Map.of(
                "node.id", Integer.toString(id),
                "log.dirs", directory.resolve("node-" + id).toString(),
                "http.enable", "false"));
        for (String setting : settings) {
            String[] parts = setting.split("=", 2);
            file.put(parts[0], parts[1]);
        }
        running.put(id, new InProcessNode(ServerConfig.of(file)));
        all.add(running.get(id));
    }

    private void stopAll() {
        running.values().stream().map(InProcessNode::stop).toList().forEach(CompletableFuture::join);
        running.clear();
    }

    private String awaitOneCluster() {
        running.values().forEach(InProcessNode::awaitServing);
        List<String> ids = running.values().stream()
                .map(node -> {
                    Matcher line = Pattern.compile("of the cluster (\\S+)").matcher(node.log());
                    assertThat(line.find()).as(node.log()).isTrue();
                    return line.group(1);
                })
                .distinct()
                .toList();
        assertThat(ids).hasSize(1);
        return ids.get(0);
    }

    private void awaitLog(int id, String text) {
        eventually().untilAsserted(() -> assertThat(running.get(id).log()).contains(text));
    }

    private void awaitBrokers(int asked, Integer... expected) {
        eventually()
                .untilAsserted(() -> assertThat(brokersKnownTo(asked))
                        .map(MetadataResponseBroker::nodeId)
                        .containsExactlyInAnyOrder(expected));
    }

    private MetadataResponseData.MetadataResponseBrokerCollection brokersKnownTo(int id) throws IOException {
        try (Wire wire = new Wire(clientPorts + id)) {
            return wire.call(new MetadataRequestData(), 12, new MetadataResponseData())
                    .brokers();
        }
    }
}
