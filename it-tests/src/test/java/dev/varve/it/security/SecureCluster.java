package dev.varve.it.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.jspecify.annotations.Nullable;

/** Two nodes with ACLs, mutual TLS between them, and a client listener of each protocol. */
final class SecureCluster implements AutoCloseable {
    static final List<String> PROTOCOLS = List.of("SASL_PLAINTEXT", "SSL", "SASL_SSL");

    final Certificates certificates;
    final Cluster cluster;
    final Admin admin;
    private final Map<Server, Integer> morePorts = new HashMap<>();

    SecureCluster(Path directory) throws Exception {
        certificates = new Certificates(directory);
        certificates.issue("ca", null);
        // A second authority with the same name, or a client would not even offer the certificate that it has signed.
        Certificates others = new Certificates(Files.createDirectory(directory.resolve("others")));
        others.issue("ca", null);
        others.issue("node-1", "ca");
        for (String suffix : List.of("pem", "p12")) {
            Files.copy(others.file("node-1", suffix), certificates.file("forged", suffix));
        }
        for (String name : List.of("node-1", "node-2", "ann")) {
            certificates.issue(name, "ca");
        }
        cluster = new Cluster(directory, 2);
        cluster.nodes.forEach(this::configure);
        cluster.start();
        admin = Admin.create(client("SASL_PLAINTEXT", "PLAIN", "root"));
    }

    private void configure(Server node) {
        morePorts.put(node, FreePorts.reserve(2));
        String name = "node-" + node.id;
        node.settings.putAll(SharedCluster.QUICK_GROUPS);
        node.settings.put(
                "listeners",
                PROTOCOLS.stream()
                                .map(protocol -> protocol + "://127.0.0.1:" + port(node, protocol))
                                .collect(joining(","))
                        + ",CONTROLLER://127.0.0.1:" + (node.port + 1));
        String users =
                "org.apache.kafka.common.security.plain.PlainLoginModule required \\\n  user_root=\"root-secret\" \\\n  user_ann=\"ann-secret\" user_nobody=\"nobody-secret\";";
        node.settings.putAll(Map.of(
                "listener.security.protocol.map", "CONTROLLER:SSL",
                "ssl.keystore.location", certificates.file(name, "p12"),
                "ssl.keystore.type", "pkcs12",
                "ssl.keystore.password", Certificates.PASSWORD,
                "ssl.truststore.type", "PEM",
                "ssl.truststore.location", certificates.file("ca", "crt"),
                "ssl.principal.mapping.rules", "RULE:^CN=(.*)$/$1/",
                "listener.name.controller.ssl.keystore.location", certificates.file(name, "jks"),
                "listener.name.controller.ssl.keystore.type", "JKS"));
        node.settings.putAll(Map.of(
                "listener.name.ssl.ssl.keystore.location", certificates.file(name, "pem"),
                "listener.name.ssl.ssl.keystore.type", "PEM",
                "listener.name.ssl.ssl.keystore.password", "",
                "listener.name.ssl.ssl.client.auth", "required",
                "sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
                "listener.name.sasl_plaintext.plain.sasl.jaas.config", users,
                "listener.name.sasl_ssl.plain.sasl.jaas.config", users));
        node.settings.putAll(Map.of(
                "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users", "User:root;User:node-1;User:node-2",
                "http.tls", true,
                "listener.name.http.ssl.client.auth", "requested",
                "faults.enable", true));
    }

    int port(Server node, String protocol) {
        return protocol.equals("SASL_PLAINTEXT") ? node.port : morePorts.get(node) + PROTOCOLS.indexOf(protocol) - 1;
    }

    /** For Kafka's Java clients. Each user's password is its name and "-secret". */
    Map<String, Object> client(String protocol, String mechanism, String user) {
        Map<String, Object> settings = new HashMap<>(Map.of(
                "bootstrap.servers",
                "127.0.0.1:" + port(cluster.node(1), protocol),
                "security.protocol",
                protocol,
                "ssl.truststore.type",
                "PEM",
                "ssl.truststore.location",
                certificates.file("ca", "crt").toString(),
                "retry.backoff.ms",
                20));
        settings.putAll(
                protocol.equals("SSL")
                        ? Map.of(
                                "ssl.keystore.type",
                                "PEM",
                                "ssl.keystore.location",
                                certificates.file(user, "pem").toString())
                        : Map.of(
                                "sasl.mechanism",
                                mechanism,
                                "sasl.jaas.config",
                                "org.apache.kafka.common.security.%sLoginModule required username=\"%s\" password=\"%s-secret\";"
                                        .formatted(
                                                mechanism.equals("PLAIN") ? "plain.Plain" : "scram.Scram",
                                                user,
                                                user)));
        return settings;
    }

    Path commandConfig(String protocol, String mechanism, String user) throws IOException {
        return Files.write(
                Files.createTempFile(certificates.directory(), user, ".properties"),
                client(protocol, mechanism, user).entrySet().stream()
                        .map(String::valueOf)
                        .toList());
    }

    /** The settings for ACLs and a listener SASL_PLAINTEXT with these users, of whom root is a super user. */
    static Map<String, Object> plainLogins(List<String> users) {
        return Map.of(
                "sasl.enabled.mechanisms",
                "PLAIN,SCRAM-SHA-256",
                "listener.name.sasl_plaintext.plain.sasl.jaas.config",
                users.stream()
                        .map(user -> "user_%s=\"%s-secret\"".formatted(user, user))
                        .collect(
                                joining(" ", "org.apache.kafka.common.security.plain.PlainLoginModule required ", ";")),
                "listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config",
                "org.apache.kafka.common.security.scram.ScramLoginModule required;",
                "authorizer.class.name",
                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users",
                "User:root");
    }

    static Wire logIn(int port, String user) throws IOException {
        return new Wire(port).logIn(user);
    }

    Http http(@Nullable String certificate) throws Exception {
        return new Http(
                HttpClient.newBuilder()
                        .sslContext(certificates.context(certificate))
                        .build(),
                URI.create("https://" + cluster.node(1).http().root().getAuthority()),
                Map.of());
    }

    Http http(String user, String password) throws Exception {
        return http(null).with("Authorization", basic(user, password));
    }

    static String basic(String user, String password) {
        return "Basic " + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8));
    }

    @Override
    public void close() throws IOException {
        admin.close(Duration.ZERO);
        cluster.close();
        for (Server node : cluster.nodes) {
            assertThat(node.allLogs()).doesNotContain("-secret");
        }
    }
}
