package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Waiting;
import dev.varve.node.testing.Wire;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keys and protocols change on a running cluster, while a producer writes. */
class KeyRotationIT {

    private static final int CONTROLLER = 1;
    private static final int HTTP = 3;

    @TempDir
    Path directory;

    private Certificates old;
    private Certificates fresh;

    @BeforeEach
    void issue() throws Exception {
        old = new Certificates(Files.createDirectory(directory.resolve("old")));
        fresh = new Certificates(Files.createDirectory(directory.resolve("fresh")));
        for (Certificates each : List.of(old, fresh)) {
            each.issue("ca", null);
            each.issue("node", "ca");
            each.issue("ann", "ca");
        }
        install("node.p12", old.file("node", "p12"));
        install("trusted.pem", old.file("ca", "crt"));
        install("both.pem", old.file("ca", "crt"), fresh.file("ca", "crt"));
    }

    private void install(String name, Path... parts) throws IOException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        for (Path part : parts) {
            Files.copy(part, content);
        }
        Files.write(directory.resolve(name), content.toByteArray());
    }

    private void giveKeysTo(Server node) {
        node.settings.putAll(Map.of(
                "ssl.keystore.type",
                "PKCS12",
                "ssl.keystore.location",
                directory.resolve("node.p12"),
                "ssl.keystore.password",
                Certificates.PASSWORD,
                "ssl.truststore.type",
                "PEM",
                "ssl.truststore.location",
                directory.resolve("trusted.pem")));
    }

    private Map<String, Object> client(Cluster cluster, Certificates own) {
        return Map.of(
                "bootstrap.servers",
                cluster.bootstrap(),
                "security.protocol",
                "SSL",
                "ssl.truststore.type",
                "PEM",
                "ssl.truststore.location",
                directory.resolve("both.pem").toString(),
                "ssl.keystore.type",
                "PEM",
                "ssl.keystore.location",
                own.file("ann", "pem").toString());
    }

    private static void awaitReloads(Cluster cluster, int count) {
        for (Server node : cluster.nodes) {
            eventually()
                    .untilAsserted(() -> assertThat(
                                    node.log().lines().filter(line -> line.contains("has read its keys again")))
                            .hasSize(3 * count));
        }
    }

    private static SSLSocket connect(SSLContext context, int port) throws IOException {
        SSLSocket socket = (SSLSocket) context.getSocketFactory().createSocket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout((int) Waiting.TIMEOUT.toMillis());
        socket.startHandshake();
        return socket;
    }

    /** In TLS 1.3 a refusal may reach the client during its handshake, or after it. */
    private static boolean isServed(SSLContext context, int port) {
        try (SSLSocket socket = connect(context, port)) {
            return isAnswered(socket);
        } catch (IOException refused) {
            return false;
        }
    }

    private static boolean isAnswered(SSLSocket socket) {
        try {
            socket.getOutputStream().write(Wire.frameOf(new ApiVersionsRequestData(), 0, 1));
            DataInputStream input = new DataInputStream(socket.getInputStream());
            input.skipNBytes(input.readInt());
            return true;
        } catch (IOException closed) {
            return false;
        }
    }

    @Test
    void aNewAuthorityReplacesTheOldOneOnEveryPortWithNoFailedWrite() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            for (Server node : cluster.nodes) {
                giveKeysTo(node);
                node.settings.putAll(Map.of(
                        "listener.security.protocol.map",
                        "PLAINTEXT:SSL,CONTROLLER:SSL",
                        "ssl.client.auth",
                        "required",
                        "http.tls",
                        true));
            }
            cluster.start();
            Server first = cluster.node(1);
            install("trusted.pem", directory.resolve("both.pem"));
            awaitReloads(cluster, 1);
            SSLContext retired = old.context("ann", directory.resolve("both.pem"));
            Http http = new Http(
                    HttpClient.newBuilder()
                            .sslContext(fresh.context("ann", directory.resolve("both.pem")))
                            .build(),
                    URI.create("https://127.0.0.1:" + (first.port + HTTP)),
                    Map.of());

            try (SteadyWriter writer = new SteadyWriter(client(cluster, fresh), "orders")) {
                writer.awaitProgress();
                Files.writeString(directory.resolve("node.p12"), "half a file");
                http.eventually(
                        "/api/v1/cluster",
                        status -> assertThat(status.get("notices").toString())
                                .contains(
                                        "node 3 keeps its old keys, because the listener CONTROLLER cannot use its ssl settings"));
                eventually()
                        .untilAsserted(() ->
                                assertThat(http.get("/metrics").text()).contains("varve_credential_problems 3.0"));

                install("node.p12", fresh.file("node", "p12"));
                awaitReloads(cluster, 2);
                for (int port : List.of(first.port, first.port + CONTROLLER, first.port + HTTP)) {
                    // This context trusts only the new authority.
                    eventually()
                            .ignoreExceptions()
                            .untilAsserted(
                                    () -> connect(fresh.context("node"), port).close());
                }

                try (SSLSocket open = connect(retired, first.port)) {
                    assertThat(isAnswered(open)).isTrue();
                    install("trusted.pem", fresh.file("ca", "crt"));
                    eventually().until(() -> !isAnswered(open));
                }
                assertThat(isServed(retired, first.port)).isFalse();
                writer.awaitProgress();
                assertThat(writer.metric("record-retry-total")).isZero();

                // Only a new connection between nodes shows whether they accept each other's new keys.
                awaitReloads(cluster, 3);
                cluster.node(3).stop();
                cluster.start();
                http.eventually(
                        "/api/v1/cluster",
                        status -> assertThat(status.get("healthy").asBoolean()).isTrue());
                writer.awaitProgress();
            }
            assertThat(http.get("/metrics").text())
                    .contains(
                            "varve_credential_problems 0.0",
                            "varve_certificate_lifetime_seconds{listener=\"HTTP\"} 172800.0")
                    .containsPattern("varve_certificate_expires_in_seconds\\{listener=\"CONTROLLER\"} 17\\d{4}");
        }
    }

    @Test
    void keysThatOtherNodesWouldRefuseAreNotTaken() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1)) {
            Server node = cluster.node(1);
            giveKeysTo(node);
            node.settings.put("listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,CONTROLLER:SSL");
            cluster.start();

            install("node.p12", fresh.file("node", "p12"));
            node.awaitLog("other nodes would refuse the new keys of the listener CONTROLLER");
            install("node.p12", old.file("ann", "p12"));
            node.awaitLog("to 'User:CN=ann', so both must be in super.users");

            assertThat(cluster.varve("", "cluster", "status").output()).contains("ode 1 keeps its old keys");
            try (SSLSocket socket = connect(old.context("node"), node.port + CONTROLLER)) {
                assertThat(socket.getSession().getPeerPrincipal().getName()).isEqualTo("CN=node");
            }
        }
    }

    @Tag("soak")
    @ParameterizedTest
    @ValueSource(strings = {"PLAINTEXT SSL", "SASL_PLAINTEXT SASL_SSL"})
    void theLinkBetweenNodesChangesToTlsNodeByNode(String fromAndTo) throws Exception {
        String[] protocols = fromAndTo.split(" ", -1);
        try (Cluster cluster = new Cluster(directory, 3)) {
            cluster.nodes.forEach(
                    node -> node.settings.putAll(
                            Map.of(
                                    "listener.security.protocol.map",
                                    "PLAINTEXT:PLAINTEXT,CONTROLLER:" + protocols[0],
                                    "faults.enable",
                                    "true",
                                    "sasl.mechanism.controller.protocol",
                                    "PLAIN",
                                    "listener.name.controller.plain.sasl.jaas.config",
                                    "org.apache.kafka.common.security.plain.PlainLoginModule required username=node password=secret;")));
            cluster.start().createTopic("orders", 1, Map.of());

            try (SteadyWriter writer = new SteadyWriter(Map.of("bootstrap.servers", cluster.bootstrap()), "orders")) {
                for (String mode : List.of("allow", "prefer", "require")) {
                    for (Server node : cluster.nodes) {
                        node.stop();
                        giveKeysTo(node);
                        node.settings.put(
                                "listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,CONTROLLER:" + protocols[1]);
                        node.settings.put("controller.tls.mode", mode);
                        cluster.start().awaitInSync("orders", 3);
                        writer.awaitProgress();
                        // This goes through cluster.port.
                        node.http()
                                .eventually(
                                        "/api/v1/faults",
                                        list -> assertThat(list.get("silentNodes"))
                                                .isEmpty());
                    }
                }
            }
            try (Socket plain = new Socket(InetAddress.getLoopbackAddress(), cluster.node(1).port + CONTROLLER)) {
                plain.getOutputStream().write(new byte[] {0, 0, 0, 4, 0x0a, 2, 0x0a, 0}); // A frame with a hello.
                assertThat(plain.getInputStream().readAllBytes())
                        .as("at most a TLS alert")
                        .hasSizeLessThanOrEqualTo(7);
            }
        }
    }
}
