package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files in the shapes that docs/compatibility.md lists. Nothing is bound here. */
class PublishedFilesTest {
    private static final String VOTERS = """
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@192.0.2.1:9093,2@192.0.2.2:9093,3@192.0.2.3:9093
            """;
    private static final String TRUSTED = "controller.network.trusted=true";

    @TempDir
    Path directory;

    /** A later line overrides an earlier one. */
    private ServerConfig parse(String... lines) throws IOException {
        return ServerConfig.of(PropertiesFile.read(write("server.properties", String.join("\n", lines))));
    }

    private Path write(String name, String text) throws IOException {
        return Files.writeString(
                directory.resolve(name),
                text.replace("@PLAIN", "org.apache.kafka.common.security.plain.PlainLoginModule required")
                        .replace("@SCRAM", "org.apache.kafka.common.security.scram.ScramLoginModule required")
                        .replace("@PROVIDER", "org.apache.kafka.common.config.provider")
                        .replace("@HERE", directory.toString()));
    }

    @Test
    void theDockerImagesSaslBrokerNeedsAProtectedControllerListener() throws IOException {
        write("jaas.conf", "KafkaServer { @PLAIN username=root password=r user_root=r user_ann=a; };");
        String file = VOTERS + """
                node.id=4
                process.roles=broker
                listeners=SASL_PLAINTEXT://192.0.2.4:19094,OUTSIDE://192.0.2.4:29094
                listener.security.protocol.map=SASL_PLAINTEXT:SASL_PLAINTEXT,OUTSIDE:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
                inter.broker.listener.name=SASL_PLAINTEXT
                sasl.enabled.mechanisms=PLAIN
                sasl.mechanism.inter.broker.protocol=PLAIN
                java.security.auth.login.config=@HERE/jaas.conf
                """;

        assertThatThrownBy(() -> parse(file)).hasMessageContainingAll("SASL_PLAINTEXT in listener.security", TRUSTED);
        assertThat(parse(file, TRUSTED).clientListeners())
                .hasSize(2)
                .allSatisfy(each -> assertThat(each.protection().plainUsers()).containsOnlyKeys("root", "ann"));
        ServerConfig withSasl = parse(
                file.replace("CONTROLLER:PLAINTEXT", "CONTROLLER:SASL_PLAINTEXT"),
                "sasl.mechanism.controller.protocol=PLAIN");
        assertThat(withSasl.peerListener().protection().login())
                .extracting(ListenerSecurity.Login::user)
                .isEqualTo("root");
    }

    @Test
    void theDockerImagesTlsNodeNeedsTlsOnItsControllerListener() throws IOException {
        String file = VOTERS + """
                node.id=1
                process.roles=broker,controller
                listeners=SSL-INSIDE://192.0.2.1:19093,CONTROLLER://192.0.2.1:9093
                listener.security.protocol.map=SSL-INSIDE:SSL,CONTROLLER:PLAINTEXT
                inter.broker.listener.name=SSL-INSIDE
                security.protocol=SSL
                ssl.client.auth=required
                ssl.endpoint.identification.algorithm=
                ssl.keystore.filename=node.jks
                ssl.keystore.credentials=node-password
                ssl.key.credentials=node-password
                ssl.truststore.filename=ca.jks
                ssl.truststore.credentials=ca-password
                ssl.keystore.location=/secrets/node.jks
                ssl.truststore.location=/secrets/ca.jks
                """;

        assertThatThrownBy(() -> parse(file)).hasMessageContaining("map CONTROLLER to SSL");
        assertThat(parse(file.replace("CONTROLLER:PLAINTEXT", "CONTROLLER:SSL")).warnings())
                .filteredOn(line -> line.endsWith("as on a Kafka broker"))
                .hasSize(6);
    }

    @Test
    void bitnamisChartNeedsOnlyAnotherClusterPort() throws IOException {
        String file = VOTERS + """
                node.id=1
                process.roles=controller,broker
                listeners=CLIENT://:9092,INTERNAL://:9094,CONTROLLER://:9093
                advertised.listeners=CLIENT://192.0.2.1:9092,INTERNAL://192.0.2.1:9094
                listener.security.protocol.map=CLIENT:SASL_PLAINTEXT,INTERNAL:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
                inter.broker.listener.name=INTERNAL
                sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
                sasl.mechanism.inter.broker.protocol=PLAIN
                sasl.mechanism.controller.protocol=PLAIN
                listener.name.controller.sasl.enabled.mechanisms=PLAIN
                listener.name.controller.plain.sasl.jaas.config=@PLAIN username="c" password="1" user_c="1";
                listener.name.internal.plain.sasl.jaas.config=@PLAIN username="b" password="2" user_b="2" user_ann="3";
                listener.name.internal.scram-sha-512.sasl.jaas.config=@SCRAM username="b" password="2";
                listener.name.client.plain.sasl.jaas.config=@PLAIN user_ann="3";
                listener.name.client.scram-sha-256.sasl.jaas.config=@SCRAM;
                """;

        assertThatThrownBy(() -> parse(file)).hasMessageContaining("set cluster.port to another");
        ServerConfig config = parse(file, "cluster.port=9096");
        assertThat(config.peerListener().bound().isWildcard()).isTrue();
        assertThat(config.warnings()).anyMatch(line -> line.contains("make CONTROLLER a SASL_SSL listener"));
    }

    @Test
    void strimzisFileWorksWithKafkasOwnProviders() throws IOException {
        write("rack.id", "zone-b");
        write("store.properties", "password=hunter2");
        String file = """
                node.id=3
                process.roles=broker
                broker.rack=${opdir:@HERE:rack.id}
                controller.listener.names=CONTROLPLANE-9090
                controller.quorum.voters=0@192.0.2.1:9090
                listeners=REPLICATION-9091://0.0.0.0:9091,PLAIN-9092://0.0.0.0:9092
                advertised.listeners=REPLICATION-9091://192.0.2.4:9091,PLAIN-9092://192.0.2.4:9092
                listener.security.protocol.map=CONTROLPLANE-9090:SSL,REPLICATION-9091:SSL,PLAIN-9092:SASL_PLAINTEXT
                inter.broker.listener.name=REPLICATION-9091
                sasl.enabled.mechanisms=
                ssl.endpoint.identification.algorithm=HTTPS
                listener.name.plain-9092.sasl.enabled.mechanisms=SCRAM-SHA-512
                listener.name.plain-9092.scram-sha-512.sasl.jaas.config=@SCRAM;
                authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
                super.users=User:CN=demo-kafka,O=example;User:CN=operator,O=example
                config.providers=openv,opfile,opdir
                config.providers.openv.class=@PROVIDER.EnvVarConfigProvider
                config.providers.openv.param.allowlist.pattern=.*
                config.providers.opfile.class=@PROVIDER.FileConfigProvider
                config.providers.opfile.param.allowed.paths=@HERE
                config.providers.opdir.class=@PROVIDER.DirectoryConfigProvider
                config.providers.opdir.param.allowed.paths=@HERE
                """;
        String tls = """
                listener.name.NAME.ssl.keystore.location=/keys/node.p12
                listener.name.NAME.ssl.keystore.password=${opfile:@HERE/store.properties:password}
                listener.name.NAME.ssl.keystore.type=PKCS12
                listener.name.NAME.ssl.truststore.location=/keys/ca.p12
                listener.name.NAME.ssl.client.auth=required
                """;
        String whole = file + tls.replace("NAME", "controlplane-9090") + tls.replace("NAME", "replication-9091");

        ServerConfig config = parse(whole);
        assertThat(config.rack()).isEqualTo("zone-b");
        assertThat(config.peerListener().protection().tls())
                .satisfies(settings -> assertThat(settings.values()).containsEntry("ssl.keystore.password", "hunter2"));
        assertThatThrownBy(() ->
                        parse(whole, "config.providers.opdir.class=io.strimzi.kafka.KubernetesSecretConfigProvider"))
                .hasMessageContaining("put the secrets into a file, a directory or the environment");
    }

    @Test
    void cpAnsiblesControllerMayCarryTheSettingsOfTheBrokersListener() throws IOException {
        ServerConfig config = parse(VOTERS, """
                node.id=1
                process.roles=controller
                listeners=CONTROLLER://:9093
                listener.security.protocol.map=CONTROLLER:SASL_SSL,BROKER:SASL_SSL
                inter.broker.listener.name=BROKER
                sasl.enabled.mechanisms=PLAIN
                sasl.mechanism.controller.protocol=PLAIN
                sasl.mechanism.inter.broker.protocol=PLAIN
                listener.name.controller.sasl.enabled.mechanisms=PLAIN
                listener.name.controller.plain.sasl.jaas.config=@PLAIN username="root" password="r" user_root="r";
                listener.name.controller.ssl.keystore.location=/keys/node.jks
                listener.name.controller.ssl.truststore.location=/keys/ca.jks
                listener.name.broker.sasl.enabled.mechanisms=PLAIN
                listener.name.broker.plain.sasl.jaas.config=@PLAIN username="root" password="r" user_root="r";
                listener.name.broker.ssl.keystore.location=/keys/node.jks
                confluent.support.metrics.enable=true
                kafka.rest.enable=false
                """);

        assertThat(config.warnings())
                .noneMatch(line -> line.startsWith("INSECURE"))
                .filteredOn(line -> line.startsWith("'listener.name.broker.") && line.contains("has no effect"))
                .hasSize(3);
    }

    @Test
    void aFileForZooKeeperSaysThatItFormsNoCluster() throws IOException {
        assertThat(parse("broker.id=2", "zookeeper.connect=192.0.2.1:2181").warnings())
                .singleElement()
                .asString()
                .contains("only through controller.quorum.voters");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "sasl.kerberos.service.name | in place of Kerberos",
                "listener.name.a.oauthbearer.sasl.server.callback.handler.class | add OAUTHBEARER to sasl.enabled.mechanisms",
                "listener.name.a.plain.sasl.server.callback.handler.class | list the users as user_NAME",
                "listener.name.a.sasl.jaas.config | rename it to listener.name.LISTENER.MECHANISM.sasl.jaas.config",
                "principal.builder.class | ssl.principal.mapping.rules",
                "create.topic.policy.class.name | loads no plug-ins",
                "security.providers | loads no plug-ins",
                "listener.name.a.max.connections | max.connections and max.connections.per.ip",
                "delegation.token.secret.key | SCRAM users",
            })
    void whatTheToolsCanAddAndVarveLacksIsRefusedWithItsFix(String key, String fix) {
        assertThatThrownBy(() -> parse(key + "=hunter2"))
                .hasMessageContainingAll(key, "remove it", fix)
                .hasMessageNotContaining("hunter2");
    }
}
