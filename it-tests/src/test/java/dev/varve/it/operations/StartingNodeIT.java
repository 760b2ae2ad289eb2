package dev.varve.it.operations;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.node.Node;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.StartException;
import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.Wire;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.operations.StatusRequest;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The client port of node 1, of two voters, before it has the metadata. */
class StartingNodeIT {
    private static final String LOGIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule required ";

    private final int port = FreePorts.reserve(8);

    @TempDir
    Path directory;

    @Test
    void clientsAreRefusedUntilThereIsAQuorumAndOnlyTheCommandLineGetsInWithoutOne() throws Exception {
        try (Node first = start(1)) {
            assertThatThrownBy(() -> new Wire(port).close()).isInstanceOf(ConnectException.class);
            assertServesOnceTheOtherVoterRuns(first);
        }
        try (Node restarted = start(1)) {
            AdminRequest status = AdminRequest.newBuilder()
                    .setStatus(StatusRequest.getDefaultInstance())
                    .build();
            eventually()
                    .ignoreException(ConnectException.class)
                    .until(() -> AdminProtocol.ask(new Address("127.0.0.1", port), status, 60_000)
                            .hasStatus());
            try (Wire client = new Wire(port)) {
                client.send(new ApiVersionsRequestData(), 0);
                assertThat(client.isClosedByNode()).isTrue();
            }
            Path login = Files.write(
                    directory.resolve("client.properties"),
                    List.of(
                            "security.protocol=SASL_PLAINTEXT",
                            "sasl.mechanism=PLAIN",
                            "sasl.jaas.config=" + LOGIN_MODULE + "username=\"ann\" password=\"pw\";"));
            Processes.Result afterLogin = Commands.varve(
                    "cluster", "status", "--bootstrap-server", "127.0.0.1:" + (port + 3), "--command-config", login);
            assertThat(afterLogin.status()).as(afterLogin.errors()).isEqualTo(3);
            assertThat(afterLogin.output()).contains("unreachable");
            Path impatient = Files.write(
                    directory.resolve("impatient.properties"),
                    List.of("default.api.timeout.ms=3000", "request.timeout.ms=3000"));
            assertThat(Commands.varve(
                                    "topic",
                                    "create",
                                    "orders",
                                    "--bootstrap-server",
                                    "127.0.0.1:" + port,
                                    "--command-config",
                                    impatient)
                            .errors())
                    .startsWith("varve: waiting for a controller: too few of its voters can be reached");
            assertServesOnceTheOtherVoterRuns(restarted);
        }
    }

    @Test
    void aTakenClientPortStopsTheStartBeforeAnythingIsWritten() throws IOException {
        try (ServerSocket other = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(() -> start(1))
                    .isInstanceOf(StartException.class)
                    .hasMessage(
                            "cannot listen on 127.0.0.1:%d for PLAINTEXT: Address already in use",
                            other.getLocalPort());
        }
        assertThat(directory).isEmptyDirectory();
    }

    private void assertServesOnceTheOtherVoterRuns(Node first) throws IOException {
        try (Node second = start(2)) {
            eventually()
                    .until(() ->
                            first.fullyOpen().isDone() && second.fullyOpen().isDone());
            try (Wire client = new Wire(port)) {
                assertThat(client.call(new MetadataRequestData(), 12, new MetadataResponseData())
                                .brokers())
                        .hasSize(2);
            }
        }
    }

    private Node start(int id) {
        int own = port + 4 * (id - 1);
        return Node.start(ServerConfig.of(Map.of(
                "node.id",
                Integer.toString(id),
                "listeners",
                "PLAINTEXT://127.0.0.1:%d,CONTROLLER://127.0.0.1:%d,SASL_PLAINTEXT://127.0.0.1:%d"
                        .formatted(own, own + 1, own + 3),
                "sasl.enabled.mechanisms",
                "PLAIN",
                "listener.name.sasl_plaintext.plain.sasl.jaas.config",
                LOGIN_MODULE + "user_ann=\"pw\";",
                "listener.security.protocol.map",
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
                "controller.quorum.voters",
                "1@127.0.0.1:%d,2@127.0.0.1:%d".formatted(port + 1, port + 5),
                "cluster.port",
                Integer.toString(own + 2),
                "http.enable",
                "false",
                "log.dirs",
                directory.resolve("node-" + id).toString())));
    }
}
