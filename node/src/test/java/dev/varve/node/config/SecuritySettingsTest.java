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

class SecuritySettingsTest {
    private static final String PLAIN =
            "listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required ";
    private static final String SASL = "listeners=SASL_PLAINTEXT://127.0.0.1:1 & sasl.enabled.mechanisms=plain & ";
    private static final String PEERS =
            "listener.security.protocol.map=CONTROLLER:SASL_PLAINTEXT & sasl.mechanism.controller.protocol=";
    private static final String PEER_PLAIN =
            "PLAIN & listener.name.controller.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required ";

    @TempDir
    Path directory;

    private ServerConfig parse(String lines) throws IOException {
        return ServerConfig.of(
                PropertiesFile.read(Files.writeString(directory.resolve("file"), lines.replace(" & ", "\n"))));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "ssl.clientauth=hunter2 | 'ssl.clientauth' is a security setting that Varve does not implement",
                "SSL.Client.Auth=required | does not implement",
                "http.password=hunter2 | does not implement",
                "listener.name.http.ssl.keystore.key=-----BEGIN PRIVATE KEY----- & hunter2 & -----END PRIVATE KEY----- | with a backslash",
                "listeners=PLAINTEXT://:1,CONTROLLER://:2 & listener.security.protocol.map=CONTROLER:SSL | map lacks CONTROLLER",
                "sasl.kerberos.service.name=kafka | does not implement",
                "sasl.jaas.config=hunter2 | does not implement",
                "principal.builder.class=Mine | does not implement",
                "max.connections.per.ip.overrides=a:1 | does not implement",
                "connections.max.reauth.ms=-1 | must be at least 0",
                "controller.tls.mode=allow | map it to SSL or SASL_SSL",
                "sasl.scram.initial.username=admin | set both",
                "listener.name.extrenal.ssl.key.password=hunter2 | names none of the listeners",
                "authorizer.class.name=Mine | must be org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users=User:a,User:b | with semicolons between",
                "listeners=SSL://:1 | neither ssl.keystore.location nor ssl.keystore.key",
                "listeners=SSL://:1 & ssl.keystore.location=k & ssl.client.auth=Required | neither ssl.truststore.location",
                "listeners=SSL://:1 & ssl.keystore.location=k & ssl.client.auth=true | must be required or requested or none",
                "listener.security.protocol.map=CONTROLLER:SSL & ssl.keystore.location=k | CONTROLLER checks certificates",
                "listener.security.protocol.map=CONTROLLER:SASL_SSL | set sasl.mechanism.controller.protocol",
                PEERS + "GSSAPI | must be PLAIN or SCRAM-SHA-256 or SCRAM-SHA-512",
                PEERS
                        + "SCRAM-SHA-512 | set username=\"NAME\" and password=\"PASSWORD\" in listener.name.controller.scram-sha-512.sasl.jaas.config",
                PEERS + PEER_PLAIN + "username=a user_a=hunter2; | set username=",
                PEERS + PEER_PLAIN + "username=a password=\"\"; | set username=",
                PEERS + PEER_PLAIN + "username=a password=hunter2 user_a=x; | password and 'user_a' differ",
                "listeners=SASL_PLAINTEXT://:1 | set sasl.enabled.mechanisms",
                "listeners=SASL_PLAINTEXT://:1 & sasl.enabled.mechanisms=GSSAPI | must be PLAIN or SCRAM-SHA-256 or SCRAM-SHA-512",
                SASL + "node.id=1 | PLAIN needs its users in listener.name.sasl_plaintext.plain.sasl.jaas.config",
                SASL + PLAIN
                        + "user_a=x hunter2; | must read: org.apache.kafka.common.security.plain.PlainLoginModule required",
                SASL + PLAIN + "user_a=x hunter2=y; | has an option that Varve does not implement",
                "listeners=PLAINTEXT://127.0.0.1:1,CONTROLLER://10.0.0.1:2 & security.inter.broker.protocol=sasl_ssl | asks for TLS between nodes",
                "listeners=IN://127.0.0.1:1,CONTROLLER://10.0.0.1:2 & listener.security.protocol.map=IN:SSL,CONTROLLER:PLAINTEXT & ssl.keystore.location=k & inter.broker.listener.name=in | asks for TLS between nodes",
            })
    void whatCannotBeHonouredStopsTheStartAndShowsNoSecret(String lines, String message) {
        assertThatThrownBy(() -> parse(lines))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(message)
                .hasMessageNotContaining("hunter2");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "listeners=PLAINTEXT://10.0.0.1:1 | INSECURE: the listener PLAINTEXT (10.0.0.1:1) is plain text beyond loopback, and lets anybody do everything",
                "listeners=PLAINTEXT://127.0.0.1:1,CONTROLLER://10.0.0.1:2 | INSECURE: the listener CONTROLLER",
                "http.host=0.0.0.0 | INSECURE: the console",
                "security.inter.broker.protocol=SSL | replication uses the listener CONTROLLER",
                "super.users=User:a | EVERY CLIENT MAY DO EVERYTHING",
                "ssl.key.password=hunter2 | 'ssl.key.password' has no effect",
            })
    void whatIsOpenOrIdleIsSaid(String lines, String warning) throws IOException {
        assertThat(parse(lines).warnings()).singleElement().asString().contains(warning);
    }

    @Test
    void secretsStayOutOfWhatIsShownAndTheConsoleNeedsALoginWhereClientsDo() throws IOException {
        ServerConfig config = parse(SASL + PLAIN + "username=\"a\" password=\"hunter2\" user_ann=\"hunter2 é\";");
        assertThat(config.clientListeners()
                        .get(0)
                        .protection()
                        .plainUsers()
                        .get("ann")
                        .value())
                .isEqualTo("hunter2 é");
        assertThat(config.toString()).doesNotContain("hunter2");
        assertThat(config.http().admitsAnonymous()).isFalse();
        assertThat(parse("node.id=1").http().admitsAnonymous()).isTrue();
        assertThat(parse("http.host=10.0.0.1").http().admitsAnonymous()).isFalse();
    }
}
