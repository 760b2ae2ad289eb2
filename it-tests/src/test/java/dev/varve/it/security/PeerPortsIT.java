package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Http;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Waiting;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The controller listener and {@code cluster.port} of a node with TLS between nodes, and no ACLs. */
class PeerPortsIT {
    private static final int CONTROLLER = 1;
    private static final int CLUSTER = 2;

    @TempDir
    static Path directory;

    private static Certificates certificates;

    @AutoClose("stop")
    private static Server node;

    @BeforeAll
    static void start() throws Exception {
        certificates = new Certificates(directory);
        certificates.issue("ca", null);
        for (String name : List.of("node-1", "node-2", "ann")) {
            certificates.issue(name, "ca");
        }
        node = new Server(directory, 1);
        node.settings.putAll(Map.of(
                "listener.security.protocol.map",
                "CONTROLLER:SSL,PLAINTEXT:PLAINTEXT",
                "ssl.keystore.type",
                "PEM",
                "faults.enable",
                true, // Without it nothing listens on cluster.port.
                "ssl.keystore.location",
                certificates.file("node-1", "pem"),
                "ssl.truststore.type",
                "PEM",
                "ssl.truststore.location",
                certificates.file("ca", "crt"),
                "super.users",
                "User:CN=node-2"));
        node.start();
        node.awaitServing();
        eventually().until(() -> !isShutOut(certificates, node.port + CLUSTER, "node-2"));
    }

    @ParameterizedTest
    @ValueSource(ints = {CONTROLLER, CLUSTER})
    void aClientsCertificateIsNoNodes(int port) throws Exception {
        assertThat(isShutOut(certificates, node.port + port, "ann")).isTrue();
        assertThat(isShutOut(certificates, node.port + port, "node-1")).isFalse();
        assertThat(isShutOut(certificates, node.port + port, "node-2")).isFalse();
    }

    @Test
    void silentConnectionsToTheClusterPortAreBoundedAndKeepNoNodeOut() throws Exception {
        List<Socket> silent = new ArrayList<>();
        try {
            while (silent.size() < 70) {
                silent.add(new Socket(InetAddress.getLoopbackAddress(), node.port + CLUSTER));
            }
            silent.get(0).setSoTimeout((int) Waiting.TIMEOUT.toMillis());
            assertThat(silent.get(0).getInputStream().read()).isNegative();
            assertThat(isShutOut(certificates, node.port + CLUSTER, "node-2")).isFalse();
            assertThat(Http.at(node.port + 3).get("/metrics").text())
                    .containsPattern("varve_limit_reached\\{.*cluster_port_connections.*} 1");
        } finally {
            for (Socket socket : silent) {
                socket.close();
            }
        }
    }

    /** Sends one byte, which is valid on either port, so only the certificate can get the connection closed. */
    static boolean isShutOut(Certificates certificates, int port, @Nullable String certificate) throws Exception {
        try (Socket socket = certificates
                .context(certificate)
                .getSocketFactory()
                .createSocket(InetAddress.getLoopbackAddress(), port)) {
            socket.getOutputStream().write(0);
            socket.setSoTimeout(certificate != null && certificate.startsWith("node-") ? 200 : 5000);
            return socket.getInputStream().read() < 0;
        } catch (SocketTimeoutException waiting) {
            return false;
        } catch (IOException closed) {
            return true;
        }
    }
}
