package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Processes;
import dev.varve.node.testing.Issuer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jose4j.jwt.NumericDate;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Teams that log in with an issuer's tokens and have quotas, with real clients and Kafka's tools. */
class TenantsIT {

    private static final String MODULE =
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required ";

    @TempDir
    static Path directory;

    @AutoClose
    private static Issuer issuer;

    @AutoClose
    private static Cluster cluster;

    private static Certificates certificates;

    @BeforeAll
    static void start() throws Exception {
        certificates = new Certificates(directory);
        certificates.issue("ca", null);
        certificates.issue("issuer", "ca");
        issuer = new Issuer(certificates.context("issuer"));
        System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed.urls", issuer.url("/token"));
        cluster = new Cluster(directory, 1);
        cluster.node(1).settings.putAll(issuer.nodeSettings());
        cluster.node(1)
                .settings
                .putAll(Map.of(
                        "listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
                        "sasl.enabled.mechanisms", "OAUTHBEARER",
                        "listener.name.plaintext.oauthbearer.sasl.jaas.config", MODULE + trust() + ";",
                        "connections.max.reauth.ms", 2000,
                        "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                        "super.users", "User:root;User:ann;User:bob"));
        cluster.start();
    }

    private static String trust() {
        return "ssl.truststore.type=PEM ssl.truststore.location=\"" + certificates.file("ca", "crt") + "\"";
    }

    private static Map<String, Object> client(String user) {
        return new HashMap<>(Map.of(
                "bootstrap.servers",
                cluster.bootstrap(),
                "security.protocol",
                "SASL_PLAINTEXT",
                "sasl.mechanism",
                "OAUTHBEARER",
                "sasl.login.callback.handler.class",
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
                "sasl.oauthbearer.token.endpoint.url",
                issuer.url("/token"),
                "sasl.jaas.config",
                MODULE + "clientId=%s clientSecret=secret %s;".formatted(user, trust())));
    }

    private static Path commandConfig(String user) throws IOException {
        return Files.write(
                directory.resolve(user + ".properties"),
                client(user).entrySet().stream().map(String::valueOf).toList());
    }

    private static List<String> kafkaConfigs(String arguments) throws IOException {
        Stream<Object> access =
                Stream.of("--bootstrap-server", cluster.bootstrap(), "--command-config", commandConfig("root"));
        return Commands.kafkaTool(
                        "ConfigCommand",
                        Stream.concat(access, Stream.of(arguments.split(" ", -1)))
                                .toArray())
                .lines();
    }

    private static Http httpWith(String token) {
        return cluster.node(1).http().with("Authorization", "Bearer " + token);
    }

    @Test
    void aJavaProducerLogsInAgainOnItsConnectionAndIsHeldToAQuotaFromKafkasTool() throws Exception {
        kafkaConfigs(
                "--alter --entity-type users --entity-name ann --entity-type clients --entity-default --add-config producer_byte_rate=1000");
        assertThat(kafkaConfigs("--describe --entity-type users --entity-type clients"))
                .singleElement()
                .asString()
                .contains("'ann'", "default client-id", "producer_byte_rate=1000");
        assertThat(kafkaConfigs("--describe --entity-type users")).isEmpty();
        Map<String, Object> settings = client("ann");
        settings.put("client.id", "<b>\"app\"");

        try (SteadyWriter writer = new SteadyWriter(settings, "ann")) {
            eventually()
                    .until(() -> writer.metric("successful-reauthentication-total") > 0
                            && writer.metric("produce-throttle-time-max") > 0);
            writer.awaitProgress();
            assertThat(writer.metric("failed-reauthentication-total")).isZero();
        }

        Http http = httpWith(issuer.token("root"));
        assertThat(http.get("/metrics").text())
                .containsPattern(Pattern.quote(
                                "varve_client_throttled_seconds_total{client_id=\"<b>\\\"app\\\"\",user=\"ann\"} ")
                        + "[0-9.]*[1-9]");
        assertThat(http.get("/api/v1/cluster").json().at("/usage/0/clients/0").toString())
                .contains("\"user\":\"ann\"", "\"throttledBy\":[\"producer_byte_rate\"]");
    }

    @Test
    void librdkafkaAndVarvesOwnCommandsLogInWithAToken() throws Exception {
        String script = """
                import sys, time
                from confluent_kafka import Producer
                producer = Producer({"bootstrap.servers": sys.argv[1], "security.protocol": "SASL_PLAINTEXT",
                                     "sasl.mechanism": "OAUTHBEARER", "oauth_cb": lambda _: (sys.argv[2], time.time() + 600)})
                producer.produce("bob", b"from librdkafka")
                sys.exit(producer.flush(60))
                """;
        Processes.run(Processes.command(
                        Processes.pythonWith("confluent_kafka", "python3-confluent-kafka"),
                        "-c",
                        script,
                        cluster.bootstrap(),
                        issuer.token("bob")))
                .lines();

        ProcessBuilder explain = cluster.command(
                "consume",
                "--topic",
                "bob",
                "--from-beginning",
                "--max-messages",
                1,
                "--command-config",
                commandConfig("bob"));
        assertThat(Processes.run(explain).lines()).containsExactly("from librdkafka");
        assertThat(cluster.varve("", "explain", "bob", "--command-config", commandConfig("bob"))
                        .output())
                .contains("bob-0");
    }

    @Test
    void theHttpPortTakesTheSameTokensWithTheSameAcls() throws Exception {
        assertThat(httpWith(issuer.token("root")).get("/api/v1/cluster").status())
                .isEqualTo(200);
        assertThat(cluster.node(1)
                        .http()
                        .with("Authorization", SecureCluster.basic("token", issuer.token("root")))
                        .get("/")
                        .status())
                .isEqualTo(200);
        httpWith(issuer.token("nobody")).get("/api/v1/cluster").assertRefused(403, "User:nobody");
        cluster.node(1).http().get("/api/v1/cluster").assertRefused(401, "an OAuth token");
        httpWith(issuer.token("root", claims -> claims.setAudience("billing")))
                .get("/api/v1/cluster")
                .assertRefused(401, "another audience");
        httpWith(Issuer.sign(issuer.claims("root").toJson(), "none", "first", null))
                .get("/api/v1/cluster")
                .assertRefused(401, "not signed");

        Http brief = httpWith(issuer.token(
                "root",
                claims -> claims.setExpirationTime(
                        NumericDate.fromSeconds(NumericDate.now().getValue() + 2))));
        eventually()
                .pollInterval(Duration.ofMillis(200))
                .untilAsserted(() -> brief.get("/api/v1/topics").assertRefused(401, "has expired"));
    }
}
