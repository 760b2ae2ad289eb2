package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** SASL_SSL between nodes, with the users in a JAAS file and the other secrets behind config providers. */
class PeerSaslIT {
    private static final String PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required";
    private static final String DIRECTORY = "org.apache.kafka.common.config.provider.DirectoryConfigProvider";

    @TempDir
    Path directory;

    @Test
    void nodesWithLoginsOfTheirOwnReplicateAndAnswerForEachOther() throws Exception {
        Certificates certificates = new Certificates(directory);
        certificates.issue("ca", null);
        certificates.issue("node", "ca");
        Files.writeString(directory.resolve("store"), Certificates.PASSWORD + "\n");
        Files.writeString(directory.resolve("ann"), "ann-secret\n");
        Path client =
                Files.writeString(directory.resolve("client.properties"), """
                config.providers=dir
                config.providers.dir.class=%s
                security.protocol=SASL_PLAINTEXT
                sasl.mechanism=PLAIN
                sasl.jaas.config=%s username="ann" password="${dir:%s:ann}";
                """.formatted(DIRECTORY, PLAIN, directory));
        try (Cluster cluster = new Cluster(directory, 2)) {
            for (Server node : cluster.nodes) {
                Path jaas = Files.writeString(directory.resolve("jaas-" + node.id), """
                        KafkaServer {
                          %s serviceName="kafka" username="n%d" password="n%<d-secret"
                          user_n1="n1-secret" user_n2="n2-secret" user_ann="ann-secret";
                        };
                        """.formatted(PLAIN, node.id));
                node.settings.putAll(Map.of(
                        "listener.security.protocol.map",
                        "CONTROLLER:SASL_SSL,PLAINTEXT:SASL_PLAINTEXT",
                        "sasl.enabled.mechanisms",
                        "PLAIN",
                        "faults.enable",
                        true,
                        "sasl.mechanism.controller.protocol",
                        "PLAIN",
                        "java.security.auth.login.config",
                        jaas,
                        "super.users",
                        "User:n1;User:n2",
                        "config.providers",
                        "dir",
                        "config.providers.dir.class",
                        DIRECTORY));
                node.settings.putAll(Map.of(
                        "ssl.keystore.location",
                        certificates.file("node", "jks"),
                        "ssl.keystore.password",
                        "${dir:" + directory + ":store}",
                        "ssl.truststore.type",
                        "PEM",
                        "ssl.truststore.location",
                        certificates.file("ca", "crt")));
            }
            cluster.start();
            Object[] login = {"--bootstrap-server", cluster.node(1).address(), "--command-config", client};

            Commands.varve("topic", "create", "orders", login[0], login[1], login[2], login[3])
                    .lines();
            Commands.varveWithInput("one\n", "produce", "orders", login[0], login[1], login[2], login[3])
                    .lines();

            cluster.awaitIdenticalReplicas("orders-0");
            // Each has reached the other on its cluster.port.
            cluster.nodes.forEach(node -> node.awaitLog("has joined the management plane"));
            // It exits with 3 while a replica does not answer.
            eventually()
                    .until(() -> Commands.varve("explain", "orders", login[0], login[1], login[2], login[3])
                                    .status()
                            == 0);
            for (Server node : cluster.nodes) {
                assertThat(node.log()).doesNotContain("-secret");
            }
        }
    }

    @Test
    void theLauncherTakesOnlyTheJaasFileFromKafkaOpts() throws Exception {
        Path java = Files.writeString(
                Files.createDirectory(directory.resolve("bin")).resolve("java"), "#!/bin/sh\nprintf '%s\\n' \"$@\"\n");
        Files.setPosixFilePermissions(java, PosixFilePermissions.fromString("rwx------"));
        ProcessBuilder launcher = Processes.varve("server");
        launcher.environment()
                .putAll(Map.of(
                        "JAVA_HOME", directory.toString(),
                        "KAFKA_OPTS", "-javaagent:jmx.jar -Djava.security.auth.login.config=/etc/jaas.conf -Xmx9g",
                        "VARVE_OPTS", "-Xshare:off"));

        assertThat(Processes.run(launcher).lines())
                .containsSubsequence("-Djava.security.auth.login.config=/etc/jaas.conf", "-Xshare:off")
                .doesNotContain("-javaagent:jmx.jar", "-Xmx9g");
    }
}
