package dev.varve.node.config;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JaasFileTest {
    @TempDir
    Path directory;

    private static String withModules(String text) {
        return text.replace("@PLAIN", "org.apache.kafka.common.security.plain.PlainLoginModule required")
                .replace("@SCRAM", "org.apache.kafka.common.security.scram.ScramLoginModule required");
    }

    private Map<String, String> settingsFor(String jaas) throws IOException {
        Path file = Files.writeString(directory.resolve("kafka jaas.conf"), withModules(jaas));
        return new HashMap<>(Map.of(
                "listeners", "INNER://127.0.0.1:1,OUTER://127.0.0.1:2",
                "listener.security.protocol.map", "INNER:SASL_PLAINTEXT,OUTER:SASL_PLAINTEXT",
                "sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256",
                "java.security.auth.login.config", file.toString()));
    }

    private static Map<String, String> usersOf(Map<String, String> settings, int listener) {
        return ServerConfig.of(settings).clientListeners().get(listener).protection().plainUsers().entrySet().stream()
                .collect(toMap(Map.Entry::getKey, user -> user.getValue().value()));
    }

    @Test
    void anInlineEntryComesBeforeTheListenersSectionAndThatBeforeTheSharedOne() throws IOException {
        Map<String, String> settings = settingsFor("""
                // It's\u00a0ours.\r
                KafkaServer {\r
                  @SCRAM username="node" password="s";
                  @PLAIN serviceName="kafka" debug=true /* no\u00a0more */
                    username="node" password="n" user_node="n" user_ann="é\u00a0// \\"a\\"";
                  @PLAIN user_ann="second" user_bob="b";
                };
                outer.KafkaServer { @PLAIN user_cy="c"; };
                Client { org.example.NotOnTheClassPath required user_zoo="z"; };
                """);

        assertThat(usersOf(settings, 0)).isEqualTo(Map.of("node", "n", "ann", "é\u00a0// \"a\"", "bob", "b"));
        assertThat(usersOf(settings, 1)).isEqualTo(Map.of("cy", "c"));
        settings.put("listener.name.outer.plain.sasl.jaas.config", withModules("@PLAIN serviceName=kafka user_di=d;"));
        assertThat(usersOf(settings, 1)).isEqualTo(Map.of("di", "d"));
    }

    @Test
    void itsNameMayBeAUrlAndItIsReadOnlyIfNeeded() throws IOException {
        Map<String, String> settings = settingsFor("KafkaServer { @PLAIN user_ann=a; };");
        settings.put(JaasFile.KEY, "=" + directory.resolve("kafka jaas.conf").toUri());
        assertThat(usersOf(settings, 0)).containsOnlyKeys("ann");

        settings.put(JaasFile.KEY, directory.resolve("gone").toString());
        assertThatThrownBy(() -> usersOf(settings, 0)).hasMessageEndingWith("gone: no such file or directory");
        settings.put("sasl.enabled.mechanisms", "SCRAM-SHA-256");
        assertThat(ServerConfig.of(settings).warnings())
                .singleElement()
                .asString()
                .contains("has no effect");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "KafkaClient { @PLAIN username=a password=hunter2; }; | has neither the section KafkaServer nor inner.KafkaServer",
                "KafkaServer { @SCRAM username=a password=hunter2; }; | lacks org.apache.kafka.common.security.plain.PlainLoginModule",
                "KafkaServer { @PLAIN username=a password=hunter2; }; | PLAIN needs its users in the section KafkaServer of",
                "KafkaServer { @PLAIN user_a=x hunter2=y; }; | keep only user_NAME, username, password, serviceName and debug",
                "KafkaServer { & @PLAIN & user_a=x \"hunter2\" \"hunter2\"; }; | cannot be parsed at line 3",
                "KafkaServer { @PLAIN user_a=\"hunter2\" }; | cannot be parsed",
                "KafkaServer { @PLAIN user_a=\"${hunter2}\"; }; | must be a Java system property",
                "KafkaServer { @PLAIN user_a=a; }; KafkaServer { @PLAIN user_a=hunter2; }; | each section must appear once",
                "\uFEFFKafkaServer { @PLAIN user_a=hunter2; }; | begins with a byte order mark",
                "KafkaServer { @PLAIN user_a=hunter2; }; \u00a0inner.KafkaServer { @PLAIN user_b=b; }; | the invisible character U+00A0",
            })
    void aFaultIsNamedAndNoPassword(String jaas, String message) {
        assertThatThrownBy(() -> ServerConfig.of(settingsFor(jaas.replace(" & ", "\n"))))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(message)
                .hasMessageNotContaining("hunter2");
    }
}
