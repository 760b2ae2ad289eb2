package dev.varve.node.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ServerConfigTest {
    /** The settings of the single-node example that Kafka ships. */
    private static final String KAFKAS_EXAMPLE = """
            process.roles=broker,controller
            node.id=1
            controller.quorum.bootstrap.servers=localhost:9093
            listeners=PLAINTEXT://:9092,CONTROLLER://:9093
            inter.broker.listener.name=PLAINTEXT
            advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093
            controller.listener.names=CONTROLLER
            listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
            num.network.threads=3
            log.dirs=/var/lib/größe
            offsets.topic.replication.factor=1
            log.retention.hours=168
            log.segment.bytes=1073741824
            """;

    @TempDir
    Path directory;

    @Test
    void withNoPropertiesItIsOneNodeOnLoopback() {
        ServerConfig config = ServerConfig.of(Map.of());

        assertThat(config.clientListeners())
                .extracting(Listener::bound)
                .containsExactly(new Address("127.0.0.1", 9092));
        assertThat(config.quorum().voters()).isEqualTo(Map.of(1, new Address("127.0.0.1", 9093)));
        assertThat(config.dataDirectories())
                .containsExactly(Path.of("varve-data").toAbsolutePath());
        assertThat(config.warnings()).isEmpty();
    }

    @Test
    void warnsOfARackAwareSelectorOnANodeWithoutARack() throws IOException {
        String selector = "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector";

        assertThat(parse(selector).warnings()).anyMatch(warning -> warning.contains("without broker.rack"));
        assertThat(parse(selector + "\nbroker.rack=a").warnings()).noneMatch(warning -> warning.contains("rack"));
    }

    @Test
    void takesKafkasExampleAsItIs() throws IOException {
        ServerConfig config = parse("");

        assertThat(config.clientListeners())
                .containsExactly(new Listener(
                        "PLAINTEXT",
                        new Address("", 9092),
                        new Address("localhost", 9092),
                        new ListenerSecurity(null, List.of(), Map.of())));
        assertThat(config.file()).containsEntry("log.retention.hours", "168");
        assertThat(config.warnings())
                .map(warning -> warning.replaceFirst("(?<=INSECURE).*|^(?!INSECURE).*: ", ""))
                .containsExactly("INSECURE", "INSECURE", "inter.broker.listener.name", "num.network.threads");
    }

    static Stream<byte[]> savedOtherwise() {
        return Stream.of(
                KAFKAS_EXAMPLE.replace("\n", "\r\n").getBytes(UTF_8),
                KAFKAS_EXAMPLE
                        .replace("\n", " \t\n")
                        .replace("=", " = ")
                        .replace(",", " , ")
                        .getBytes(UTF_8),
                ("\uFEFF" + KAFKAS_EXAMPLE.strip()).getBytes(UTF_8));
    }

    @ParameterizedTest
    @MethodSource("savedOtherwise")
    void readsUtf8WithAByteOrderMarkOrCrlfOrSpaces(byte[] content) throws IOException {
        Map<String, String> properties = PropertiesFile.read(Files.write(directory.resolve("saved"), content));

        assertThat(properties.get("log.dirs").strip()).isEqualTo("/var/lib/größe");
        assertThat(ServerConfig.of(withAsciiDirectory(properties)))
                .usingRecursiveComparison()
                .usingOverriddenEquals()
                .ignoringFields("source")
                .isEqualTo(parse(""));
    }

    @Test
    void aTopicsOwnSettingComesBeforeTheFilesAndMillisecondsBeforeHours() throws IOException {
        ServerConfig config =
                parse("log.retention.minutes=2\nlog.segment.bytes=5000\nlog.message.timestamp.type=logappendtime");

        assertThat(new TopicSettings(Map.of(), new NodeDefaults(Map.of(), Map.of(), config.file()))
                        .get(TopicSetting.RETENTION_MS))
                .isEqualTo("120000");
        assertThat(new TopicSettings(Map.of(), new NodeDefaults(Map.of(), Map.of(), config.file()))
                        .forReplica(config.limits(), 0)
                        .rules()
                        .logAppendTime())
                .isTrue();
        assertThat(new TopicSettings(Map.of(), new NodeDefaults(Map.of(), Map.of(), config.file()))
                        .forReplica(config.limits(), 0)
                        .log()
                        .segmentBytes())
                .isEqualTo(5000);
        assertThat(new TopicSettings(
                                Map.of("segment.bytes", "2000"), new NodeDefaults(Map.of(), Map.of(), config.file()))
                        .forReplica(config.limits(), 0)
                        .log()
                        .segmentBytes())
                .isEqualTo(2000);
    }

    @ParameterizedTest
    @CsvSource({
        "log.retension.ms, log.retention.ms",
        "retention.hours, log.retention.hours",
        "segment.ms, log.roll.ms",
        "Node.Id, node.id"
    })
    void warnsOfAnUnknownKeyWithTheNearestName(String key, String nearest) throws IOException {
        assertThat(parse(key + "=1").warnings())
                .contains("'%s' is not a known setting and is ignored; the nearest is %s".formatted(key, nearest));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            node.id=one                                      | node.id is 'one', but must be a whole number
            broker.id=2                                      | node.id is 1 and broker.id is 2
            log.segment.bytes=1GB                            | log.segment.bytes is '1GB', but must be a whole number
            log.segment.bytes=99999999999                    | must be at most 2147483647
            log.index.size.max.bytes=12                      | log.index.size.max.bytes is '12', but must be at least 24
            log.retention.hours=99999999999999999            | must be at most
            auto.create.topics.enable=yes                    | must be true or false
            unclean.leader.election.enable=true              | must be false
            http.port=70000                                  | http.port is '70000', but must be at most 65535
            listeners=localhost:9092                         | each entry must be NAME://HOST:PORT
            listeners=PLAINTEXT://:9092                      | listeners has no CONTROLLER listener
            listeners=SSL://:9092,CONTROLLER://:9093         | the listener SSL uses TLS, and has neither
            listeners=INSIDE://:9092,CONTROLLER://:9093      | add INSIDE:PLAINTEXT to listener.security.protocol.map
            advertised.listeners=PLAINTEXT://0.0.0.0:9092    | nobody can connect to 0.0.0.0:9092
            advertised.listeners=OTHER://a:9092              | names OTHER, which is not in listeners
            controller.quorum.voters=localhost:9093          | each entry must be ID@HOST:PORT
            controller.quorum.voters=1@a:1,1@b:1             | repeats the id or the address of '1@b:1'
            controller.quorum.bootstrap.servers=1@a:1        | each entry must be HOST:PORT; ids belong in controller.quorum.voters
            controller.quorum.bootstrap.servers=0.0.0.0:1    | each entry must be HOST:PORT
            process.roles=controller                         | remove PLAINTEXT from listeners
            process.roles=broker,observer                    | must be broker, controller, or broker,controller
            log.dirs=/a,/a/b                                 | one inside another
            log.dirs=~/data                                  | write the plain path
            authorizer.class.name=Any                        | authorizer.class.name is 'Any', but must be
            """)
    void refusesABadValueInOneLineThatNamesIt(String line, String message) {
        assertThatThrownBy(() -> parse(line))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(message)
                .hasMessageNotContaining("\n");
    }

    private ServerConfig parse(String more) throws IOException {
        Map<String, String> properties =
                PropertiesFile.read(Files.writeString(directory.resolve("file"), KAFKAS_EXAMPLE + more));
        return ServerConfig.of(more.startsWith("log.dirs") ? properties : withAsciiDirectory(properties));
    }

    /** Whether a path may hold other letters depends on the locale that the tests run under. */
    private static Map<String, String> withAsciiDirectory(Map<String, String> properties) {
        Map<String, String> changed = new HashMap<>(properties);
        changed.put("log.dirs", "/var/lib/varve");
        return changed;
    }

    @Test
    void refusesAFileWithNoSettings() throws IOException {
        Path file = Files.writeString(directory.resolve("empty"), "# nothing\n");

        assertThatThrownBy(() -> PropertiesFile.read(file)).hasMessage(file + " holds no settings");
    }
}
