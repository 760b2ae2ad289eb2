package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EnvironmentSettingsTest {
    @TempDir
    Path secrets;

    private Map<String, String> read(Map<String, String> environment) {
        return EnvironmentSettings.over(Map.of(), environment, secrets);
    }

    @ParameterizedTest
    @CsvSource({
        "KAFKA_NODE_ID, node.id",
        "KAFKA_LISTENER_NAME_PLAINTEXT__HOST_SSL_CLIENT_AUTH, listener.name.plaintext_host.ssl.client.auth",
        "KAFKA_LISTENER_NAME_A_SCRAM___SHA___256_SASL_JAAS_CONFIG, listener.name.a.scram-sha-256.sasl.jaas.config"
    })
    void underscoresStandForDotsUnderscoresAndHyphens(String variable, String key) {
        assertThat(read(Map.of(variable, "x"))).isEqualTo(Map.of(key, "x"));
    }

    @Test
    void variablesOverrideTheFileAndThoseOfKafkasScriptsAreLeftOut() {
        assertThat(EnvironmentSettings.over(
                        Map.of("node.id", "1", "broker.rack", "a"),
                        Map.of(
                                "KAFKA_NODE_ID",
                                "2",
                                "KAFKA_OPTS",
                                "-Dx",
                                "KAFKA_HEAP_OPTS",
                                "-Xmx1g",
                                "KAFKA_LOG4J_LOGGERS",
                                "a=b",
                                "CLUSTER_ID",
                                "c"),
                        secrets))
                .isEqualTo(Map.of("node.id", "2", "broker.rack", "a"));
    }

    @Test
    void listenersFollowTheAdvertisedOnesUnlessTheyAreSet() {
        Map<String, String> environment = Map.of("KAFKA_ADVERTISED_LISTENERS", "A://one:1,B://[::1]:2");

        assertThat(read(environment)).containsEntry("listeners", "A://0.0.0.0:1,B://0.0.0.0:2");
        assertThat(EnvironmentSettings.over(Map.of("listeners", "A://:3"), environment, secrets))
                .containsEntry("listeners", "A://:3");
    }

    @Test
    void aBackslashIsAnEscapeAsInAPropertiesFile() {
        assertThat(read(Map.of("KAFKA_A", "x\\\\d\\ny", "KAFKA_B", "two\nlines")))
                .isEqualTo(Map.of("a", "x\\d\ny", "b", "two\nlines"));
        assertThatThrownBy(() -> read(Map.of("KAFKA_A", "c:\\users"))).hasMessageContaining("KAFKA_A has a backslash");
    }

    @Test
    void anEnvFileSavedOnWindowsWorks() {
        assertThat(ServerConfig.of(read(Map.of("KAFKA_NODE_ID", "7\r"))).nodeId())
                .isEqualTo(7);
    }

    @Test
    void keystoresAndTheirPasswordsComeFromTheSecretsDirectory() throws IOException {
        Files.writeString(secrets.resolve("creds"), "\uFEFF pass word\r\n");

        assertThat(read(Map.of("KAFKA_SSL_KEYSTORE_FILENAME", "node.jks", "KAFKA_SSL_KEY_CREDENTIALS", "creds")))
                .isEqualTo(Map.of(
                        "ssl.keystore.location",
                        secrets.resolve("node.jks").toString(),
                        "ssl.key.password",
                        " pass word"));
        assertThatThrownBy(() -> read(Map.of("KAFKA_SSL_KEY_CREDENTIALS", "absent")))
                .hasMessageContainingAll("absent", "no such file");
    }
}
