package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** First contacts, roles and the controller listener's address. Nothing is bound or dialled here. */
class QuorumConfigTest {
    private static final String SERVERS = "controller.quorum.bootstrap.servers=192.0.2.9:9093";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            :9093            | localhost:9093                     | true
            192.0.2.1:9093   | localhost:9093                     | true
            127.0.0.171:9093 | 127.0.0.171:9093                   | true
            127.0.0.172:9093 | 127.0.0.171:9093                   | false
            :9093            | localhost:9193                     | false
            127.0.0.171:9093 | 127.0.0.171:9093,127.0.0.172:9093  | false
            """)
    void aNodeIsAloneOnlyIfItsOneBootstrapServerIsItsOwnSocket(String bound, String servers, boolean alone) {
        ServerConfig config = parse(
                "listeners=PLAINTEXT://localhost:9092,CONTROLLER://" + bound,
                "advertised.listeners=CONTROLLER://192.0.2.1:9093",
                "controller.quorum.bootstrap.servers=" + servers);

        assertThat(config.quorum().namesOnly(1)).isEqualTo(alone);
        assertThat(config.quorum().bootstrapServers().isEmpty()).isEqualTo(alone);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            :9093          | 192.0.2.1:9193     | 192.0.2.1:9193
            127.0.0.1:9093 | localhost:9093     | localhost:9093
            192.0.2.1:9093 | localhost:9093     | localhost:9093
            192.0.2.5:9093 | 192.0.2.1:9093     | 192.0.2.5:9093
            127.0.0.1:9193 | 127.0.0.1:9093     | 127.0.0.1:9193
            """)
    void aVoterAdvertisesItsEntryUnlessItHasMoved(String bound, String entry, String advertised) {
        ServerConfig config = parse(
                "listeners=PLAINTEXT://localhost:9092,CONTROLLER://" + bound, "controller.quorum.voters=1@" + entry);

        assertThat(config.peerListener().advertised()).hasToString(advertised);
    }

    @ParameterizedTest
    @CsvSource({"process.roles=broker", "process.roles="})
    void aBrokerWithNoControllerListenerGetsOneBesideItsInterBrokerListener(String roles) {
        ServerConfig config = parse(
                roles,
                SERVERS,
                "listeners=OUTSIDE://192.0.2.7:9092,INSIDE://:9091",
                "advertised.listeners=INSIDE://192.0.2.1:9091",
                "inter.broker.listener.name=INSIDE",
                "listener.security.protocol.map=OUTSIDE:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT");

        assertThat(config.roles()).isEqualTo(ProcessRoles.BROKER);
        assertThat(config.peerListener().bound()).hasToString(":9093");
        assertThat(config.peerListener().advertised()).hasToString("192.0.2.1:9093");
        assertThat(config.warnings()).anyMatch(line -> line.contains("so it is on 192.0.2.1:9093"));
    }

    @Test
    void aControllersMetricsNeedALoginOnlyIfItsListenerDoes() {
        String[] controller = {"process.roles=controller", "listeners=CONTROLLER://127.0.0.1:9093"};

        assertThat(parse(controller).clientListeners()).isEmpty();
        assertThat(parse(controller).http().admitsAnonymous()).isTrue();
        assertThat(parse(
                                controller[0],
                                controller[1],
                                "listener.security.protocol.map=CONTROLLER:SSL",
                                "ssl.keystore.location=k",
                                "ssl.truststore.location=t")
                        .http()
                        .admitsAnonymous())
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            process.roles=broker                                              | name its controllers in controller.quorum.bootstrap.servers
            process.roles=broker controller.quorum.voters=1@192.0.2.1:9093    | take it out of there
            process.roles=broker SERVERS listeners=PLAINTEXT://192.0.2.1:9093 | add CONTROLLER://192.0.2.1:PORT to listeners
            process.roles=broker SERVERS listener.security.protocol.map=PLAINTEXT:PLAINTEXT | lacks CONTROLLER
            process.roles=broker,controller SERVERS                           | listeners has no CONTROLLER listener
            listeners=CONTROLLER://127.0.0.1:9093                             | or set process.roles=controller
            node.id= controller.quorum.bootstrap.servers=a:1,b:1              | node.id is missing
            """)
    void refusesWhatCannotWorkAndNamesTheFix(String settings, String message) {
        assertThatThrownBy(() -> parse(settings.replace("SERVERS", SERVERS).split(" ", -1)))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(message);
    }

    private static ServerConfig parse(String... settings) {
        Map<String, String> file = new HashMap<>(Map.of("node.id", "1"));
        for (String setting : settings) {
            String[] parts = setting.split("=", 2);
            file.put(parts[0], parts[1]);
        }
        return ServerConfig.of(file);
    }
}
