package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.UserScramCredentialDeletion;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * TLS, SASL and ACLs with real clients, on every port of a node. AccessControlTest has the rules that need no socket.
 */
public class SecurityIT {

    @TempDir
    static Path directory;

    @AutoClose
    private static SecureCluster secure;

    public static AclBinding allow(String user, AclOperation operation, ResourceType type, String prefix) {
        return new AclBinding(
                new ResourcePattern(type, prefix, PatternType.PREFIXED),
                new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW));
    }

    @BeforeAll
    static void start() throws Exception {
        secure = new SecureCluster(directory);
        Object[] root = {
            "--bootstrap-server",
            secure.client("SASL_SSL", "PLAIN", "root").get("bootstrap.servers"),
            "--command-config",
            secure.commandConfig("SASL_SSL", "PLAIN", "root")
        };
        tool(
                "ConfigCommand",
                root,
                "--alter --entity-type users --entity-name ann --add-config SCRAM-SHA-256=[password=ann-secret],SCRAM-SHA-512=[password=ann-secret]");
        assertThat(
                        tool(
                                "AclCommand",
                                root,
                                "--add --allow-principal User:ann --producer --consumer --topic ann- --group ann- --resource-pattern-type prefixed"))
                .contains("operation=WRITE");
        secure.admin
                .createTopics(List.of(new NewTopic("private", Map.of(0, List.of(1, 2)))))
                .all()
                .get();
        secure.admin
                .alterConsumerGroupOffsets(
                        "private", Map.of(new TopicPartition("private", 0), new OffsetAndMetadata(0)))
                .all()
                .get();
    }

    private static String tool(String name, Object[] access, String arguments) {
        return String.join(
                "\n",
                Commands.kafkaTool(
                                name,
                                Stream.concat(Stream.of(access), Stream.of(arguments.split(" ", -1)))
                                        .toArray())
                        .lines());
    }

    private static Processes.Result kcat(
            String protocol, String mechanism, String password, String input, Object... arguments) {
        Certificates files = secure.certificates;
        List<String> settings = protocol.equals("SSL")
                ? List.of(
                        "ssl.certificate.location=" + files.file(password, "pem"),
                        "ssl.key.location=" + files.file(password, "pem"))
                : List.of("sasl.mechanism=" + mechanism, "sasl.username=ann", "sasl.password=" + password + "-secret");
        ProcessBuilder kcat = Processes.kcat(
                "-b",
                secure.client(protocol, mechanism, "ann").get("bootstrap.servers"),
                "-X",
                "security.protocol=" + protocol,
                "-X",
                "ssl.ca.location=" + files.file("ca", "crt"));
        settings.forEach(setting -> kcat.command().addAll(List.of("-X", setting)));
        Stream.of(arguments).forEach(argument -> kcat.command().add(argument.toString()));
        return Processes.run(kcat, input);
    }

    @ParameterizedTest
    @CsvSource({
        "SSL, none",
        "SASL_PLAINTEXT, PLAIN",
        "SASL_PLAINTEXT, SCRAM-SHA-256",
        "SASL_PLAINTEXT, SCRAM-SHA-512",
        "SASL_SSL, PLAIN",
        "SASL_SSL, SCRAM-SHA-256",
        "SASL_SSL, SCRAM-SHA-512"
    })
    void bothClientsGetInWithTheRightSecretAndNotWithAWrongOne(String protocol, String mechanism) throws Exception {
        String topic = "ann-" + protocol + "-" + mechanism;
        // Large enough to be sent from the file, in several pieces.
        String large = "x".repeat(300_000);
        Map<String, Object> settings = secure.client(protocol, mechanism, "ann");
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            producer.send(new ProducerRecord<>(topic, large)).get();
        }
        kcat(protocol, mechanism, "ann", "from kcat\n", "-P", "-t", topic).lines();
        assertThat(kcat(protocol, mechanism, "ann", "", "-C", "-t", topic, "-c", 2)
                        .lines())
                .containsExactly(large, "from kcat");
        settings.putAll(Map.of("group.id", topic, "auto.offset.reset", "earliest", "fetch.max.wait.ms", 50));
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            List<String> read = new ArrayList<>();
            consumer.subscribe(List.of(topic));
            eventually().until(() -> {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> read.add(record.value()));
                return read.equals(List.of(large, "from kcat"));
            });
            consumer.commitSync();
        }

        Map<String, Object> wrong = secure.client(protocol, mechanism, protocol.equals("SSL") ? "forged" : "ann");
        wrong.computeIfPresent(
                "sasl.jaas.config", (key, entry) -> entry.toString().replace("ann-secret", "wrong-secret"));
        try (Admin admin = Admin.create(wrong)) {
            assertThatThrownBy(admin.listTopics().names()::get).hasCauseInstanceOf(AuthenticationException.class);
        }
        Processes.Result refused =
                kcat(protocol, mechanism, protocol.equals("SSL") ? "forged" : "wrong", "", "-L", "-m", 1);
        assertThat(refused.status()).isNotZero();
        assertThat(refused.output()).isEmpty();
    }

    @Test
    void aGroupsAclGivesNothingOfItsTopicsAndADeletedAclOrUserIsGone() throws Exception {
        TopicPartition partition = new TopicPartition("private", 0);
        AclBinding acl = allow("carl", AclOperation.READ, ResourceType.GROUP, "priv");
        secure.admin.createAcls(List.of(acl)).all().get();
        secure.admin
                .alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(
                        "carl",
                        new ScramCredentialInfo(org.apache.kafka.clients.admin.ScramMechanism.SCRAM_SHA_512, 4096),
                        "carl-secret")))
                .all()
                .get();
        for (Server node : secure.cluster.nodes) {
            Map<String, Object> direct = secure.client("SASL_PLAINTEXT", "SCRAM-SHA-512", "carl");
            direct.put("bootstrap.servers", node.address());
            eventually().ignoreExceptions().untilAsserted(() -> {
                try (Admin carl = Admin.create(direct)) {
                    carl.describeCluster().clusterId().get();
                }
            });
        }
        Http http = secure.http("carl", "carl-secret");
        try (Admin carl = Admin.create(secure.client("SASL_PLAINTEXT", "SCRAM-SHA-512", "carl"))) {
            assertThat(carl.listConsumerGroupOffsets("private")
                            .partitionsToOffsetAndMetadata()
                            .get())
                    .isEmpty();
            assertThatThrownBy(carl.alterConsumerGroupOffsets("private", Map.of(partition, new OffsetAndMetadata(9)))
                            .all()::get)
                    .hasCauseInstanceOf(TopicAuthorizationException.class);
            assertThat(http.get("/api/v1/group?id=private").json().get("partitions"))
                    .isEmpty();
            Map<String, Object> member = secure.client("SASL_PLAINTEXT", "PLAIN", "root");
            member.putAll(Map.of("group.id", "private", "group.protocol", "consumer", "enable.auto.commit", false));
            try (var consumer = new KafkaConsumer<>(member, new StringDeserializer(), new StringDeserializer())) {
                consumer.subscribe(List.of("private"));
                eventually()
                        .until(() -> consumer.poll(Duration.ofMillis(50)).isEmpty()
                                && !consumer.assignment().isEmpty());
                assertThat(http.get("/api/v1/group?id=private")
                                .json()
                                .at("/members/0/partitions")
                                .toString())
                        .isEqualTo("[]");
            }

            assertThat(secure.admin.deleteAcls(List.of(acl.toFilter())).all().get())
                    .containsExactly(acl);
            eventually()
                    .untilAsserted(() -> assertThatThrownBy(
                                    carl.listConsumerGroupOffsets("private").all()::get)
                            .hasCauseInstanceOf(GroupAuthorizationException.class));
        }
        secure.admin
                .alterUserScramCredentials(List.of(new UserScramCredentialDeletion(
                        "carl", org.apache.kafka.clients.admin.ScramMechanism.SCRAM_SHA_512)))
                .all()
                .get();
        eventually().until(() -> http.get("/api/v1/topics").status() == 401);
    }

    @Test
    void everyHttpRouteWantsALoginAndAnAcl() throws Exception {
        List<MatchResult> routes = Pattern.compile("\\| `(GET|POST|PUT|DELETE) (\\S+)`")
                .matcher(Files.readString(Processes.ROOT.resolve("docs/console.md")))
                .results()
                .toList();
        assertThat(routes).hasSizeGreaterThan(10);
        Http unauthenticated = secure.http(null);
        Http nobody = secure.http("nobody", "nobody-secret");
        for (MatchResult route : routes) {
            String path = "/api/v1"
                    + route.group(2)
                            .replace(":topic", "private")
                            .replace(":node", "1")
                            .replaceAll(":\\w+", "0") + "?id=private";
            unauthenticated.send(route.group(1), path, "{}").assertRefused(401, "needs a login");
            Http.Answer answer = nobody.send(route.group(1), path, "{}");
            if (route.group(2).matches("/topics|/groups")) {
                assertThat(answer.json().toString()).doesNotContain("private");
            } else {
                answer.assertRefused(403, "User:nobody from 127.0.0.1 has no ACL");
            }
        }
        unauthenticated.get("/").assertRefused(401, "needs a login");
        nobody.get("/metrics").assertRefused(403, "DESCRIBE on the cluster");
        secure.http("root", "wrong-secret").get("/metrics").assertRefused(401, "is wrong");
        assertThat(unauthenticated.get("/ready").status()).isEqualTo(200);
        secure.http("ann").get("/api/v1/topics/private").assertRefused(403, "User:ann");
        // This crosses the management plane, and the next one the peer link.
        secure.http("root", "root-secret")
                .eventually(
                        "/api/v1/faults",
                        list -> assertThat(list.get("silentNodes")).isEmpty());
        secure.http("root", "root-secret")
                .eventually(
                        "/api/v1/topics/private/partitions/0",
                        found -> assertThat(found.findValues("problem"))
                                .hasSize(2)
                                .allMatch(JsonNode::isNull));
    }

    @Test
    void silentConnectionsKeepNobodyFromTheHttpPortAndAreBounded() throws Exception {
        Http root = secure.http("root", "root-secret");
        List<Socket> silent = new ArrayList<>();
        try {
            while (silent.size() < 300) {
                silent.add(
                        new Socket(InetAddress.getLoopbackAddress(), root.root().getPort()));
            }
            assertThat(root.get("/metrics").status()).isEqualTo(200);
            secure.cluster.node(1).awaitLog("closes the oldest");
        } finally {
            for (Socket socket : silent) {
                socket.close();
            }
        }
    }

    @Test
    void aKeyOfAnotherCertificateStopsTheStart(@TempDir Path home) throws Exception {
        Path mixed = Files.writeString(
                home.resolve("mixed.pem"),
                Files.readString(secure.certificates.file("ann", "key"))
                        + Files.readString(secure.certificates.file("node-1", "crt")));
        Server node = new Server(home, 1);
        node.settings.putAll(Map.of("http.tls", true, "ssl.keystore.type", "PEM", "ssl.keystore.location", mixed));
        Commands.varve("server", node.settingsFile()).assertRefused("the private key is not that of its certificate");
    }

    @Test
    void aClientsUnusableLoginIsNamedWithoutItsPassword(@TempDir Path home) throws Exception {
        Path file = Files.writeString(
                home.resolve("client.properties"),
                "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=Module required password=two hunter2;");
        Processes.Result result = Commands.varve(
                "topic", "list", "--command-config", file, "--bootstrap-server", secure.cluster.bootstrap());
        result.assertRefused("SASL needs sasl.jaas.config=");
        assertThat(result.errors()).doesNotContain("hunter2");
    }

    @ParameterizedTest
    @CsvSource({"1, forged", "1, ann", "1,", "2, forged", "2, ann", "2,"})
    void thePeerAndClusterPortsCloseOnAnyCertificateButANodes(int port, @Nullable String certificate) throws Exception {
        secure.cluster.node(1).awaitLog("joined the management plane");
        int number = secure.cluster.node(1).port + port;
        assertThat(PeerPortsIT.isShutOut(secure.certificates, number, certificate))
                .isTrue();
        assertThat(PeerPortsIT.isShutOut(secure.certificates, number, "node-2")).isFalse();
    }

    @Test
    void theCommandLineTakesAClientsSettingsAndNoSecretIsDescribed() throws Exception {
        Path root = secure.commandConfig("SASL_SSL", "PLAIN", "root");
        Path ann = secure.commandConfig("SSL", "none", "ann");
        assertThat(Commands.varve("cluster", "status", "--command-config", root).output())
                .contains("127.0.0.1:" + secure.port(secure.cluster.node(2), "SASL_SSL"));
        assertThat(Commands.varve("fault", "list", "--command-config", root).lines())
                .containsExactly("No fault is in force.");
        Commands.varveWithInput("hello", "produce", "ann-cli", "--command-config", ann)
                .lines();
        Commands.varve("explain", "private", "--command-config", ann)
                .assertRefused("User:ann from 127.0.0.1 has no ACL for DESCRIBE on the topic 'private'");
        Commands.varve("fault", "fail-disk", 1, "--command-config", ann).assertRefused("on the cluster");
        Commands.varve("cluster", "status", "--command-config", secure.commandConfig("SASL_SSL", "PLAIN", "mallory"))
                .assertRefused("Authentication failed");
        for (String protocol : SecureCluster.PROTOCOLS) {
            Commands.varve(
                            "topic",
                            "list",
                            "--bootstrap-server",
                            "127.0.0.1:" + secure.port(secure.cluster.node(1), protocol))
                    .assertRefused("--command-config");
        }
        assertThat(secure.admin
                        .describeConfigs(
                                List.of(new ConfigResource(ConfigResource.Type.BROKER, "1")),
                                new DescribeConfigsOptions().includeSynonyms(true))
                        .all()
                        .get()
                        .toString())
                .contains("super.users")
                .doesNotContain("-secret");
    }
}
