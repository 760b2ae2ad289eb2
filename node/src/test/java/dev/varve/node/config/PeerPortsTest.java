package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.proto.common.NodeInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where the controller listener and {@code cluster.port} listen. Nothing is bound here. */
class PeerPortsTest {
    private static final String ACLS = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    private static final String SCRAM =
            "listener.security.protocol.map=CLIENTS:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT sasl.enabled.mechanisms=SCRAM-SHA-256";
    private static final String CERTIFICATES =
            "listener.security.protocol.map=CLIENTS:SSL,CONTROLLER:PLAINTEXT ssl.client.auth=required ssl.keystore.location=k ssl.truststore.location=t";
    private static final String TWO_VOTERS = "controller.quorum.voters=1@192.0.2.1:9093,2@192.0.2.2:9093";
    private static final String BROKER = "controller.quorum.voters=2@192.0.2.2:9093";
    private static final String TRUSTED = "controller.network.trusted=true";

    private static ServerConfig parse(String... settings) {
        Map<String, String> file = new HashMap<>(Map.of(
                "node.id", "1",
                "listeners", "CLIENTS://192.0.2.1:9092,CONTROLLER://192.0.2.1:9093",
                "listener.security.protocol.map", "CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT"));
        for (String setting : String.join(" ", settings).split(" ", -1)) {
            String[] parts = setting.split("=", 2);
            file.put(parts[0], parts[1]);
        }
        return ServerConfig.of(file);
    }

    @ParameterizedTest
    @ValueSource(strings = {ACLS, SCRAM, CERTIFICATES})
    void theOnlyNodeKeepsThemOnLoopback(String security) {
        for (ServerConfig config :
                List.of(parse(security), parse(security, "controller.quorum.voters=1@192.0.2.1:9093"))) {
            assertThat(List.of(
                            config.peerListener().bound(), config.peerListener().advertised()))
                    .containsOnly(new Address("127.0.0.1", 9093));
            assertThat(config.warnings()).anyMatch(line -> line.contains("listen on 127.0.0.1 only"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {ACLS, SCRAM, CERTIFICATES})
    void anyOtherNodeIsRefusedUnlessTheNetworkIsTrusted(String security) {
        for (String voters : List.of(TWO_VOTERS, BROKER)) {
            assertThatThrownBy(() -> parse(security, voters))
                    .isInstanceOf(ConfigException.class)
                    .hasMessageContainingAll("CONTROLLER (192.0.2.1:9093)", TRUSTED);
            assertThat(parse(security, voters, TRUSTED).peerListener().bound().host())
                    .isEqualTo("192.0.2.1");
        }
    }

    @Test
    void theyStayAsWrittenWithTlsOrTrustOrNothingToProtect() {
        String tls =
                "listener.security.protocol.map=CLIENTS:PLAINTEXT,CONTROLLER:SSL ssl.keystore.location=k ssl.truststore.location=t";
        assertThat(List.of(parse(ACLS, tls, TWO_VOTERS), parse(ACLS, TRUSTED), parse(TWO_VOTERS)))
                .allMatch(config -> config.peerListener().bound().host().equals("192.0.2.1"));
    }

    @Test
    void saslProtectsThemButIsNoTls() {
        String sasl = "listener.security.protocol.map=CLIENTS:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT"
                + " sasl.mechanism.controller.protocol=PLAIN listener.name.controller.plain.sasl.jaas.config="
                + "org.apache.kafka.common.security.plain.PlainLoginModule\trequired\tusername=a\tpassword=b;";

        assertThat(List.of(parse(ACLS, sasl), parse(ACLS, sasl, TWO_VOTERS), parse(ACLS, sasl, BROKER)))
                .allMatch(config -> config.peerListener().bound().host().equals("192.0.2.1"));
        assertThatThrownBy(() -> parse(sasl, "security.inter.broker.protocol=SASL_SSL"))
                .hasMessageContaining("asks for TLS between nodes");
    }

    @Test
    void aSoleVoterThatHasBrokersElsewhereIsNotTheOnlyNode() {
        NodeInfo self = NodeInfo.newBuilder().setNodeId(1).build();
        NodeInfo broker = NodeInfo.newBuilder().setNodeId(2).build();

        assertThatThrownBy(() -> parse(ACLS).requireReachableBy(List.of(self, broker)))
                .hasMessageContainingAll("node 2", TRUSTED);
        parse(ACLS, TRUSTED).requireReachableBy(List.of(self, broker));
        parse(ACLS, "controller.quorum.voters=1@127.0.0.1:9093").requireReachableBy(List.of(self, broker));
        parse(ACLS)
                .requireReachableBy(
                        List.of(self, broker.toBuilder().setDrained(true).build()));
    }

    @Test
    void onlyOnLoopbackIsAPortLeftToTheNode() {
        ServerConfig beyond = parse("http.host=192.0.2.1");
        assertThat(beyond.clusterPort()).hasValue(9094);
        assertThat(beyond.http().port()).hasValue(9095);
        assertThat(parse(ACLS).clusterPort()).isEmpty();
        assertThat(parse(ACLS).http().port()).isEmpty();
    }

    @Test
    void aListenerOnTheSamePortIsRefused() {
        String listeners = "listeners=CLIENTS://192.0.2.1:9094,CONTROLLER://192.0.2.1:9093";
        assertThatThrownBy(() -> parse(listeners)).hasMessageContainingAll("CLIENTS", "cluster.port");
        assertThat(parse(listeners, "cluster.port=9096").clusterPort()).hasValue(9096);
        assertThatThrownBy(() -> parse("http.host=0.0.0.0", "cluster.port=9095"))
                .hasMessageContainingAll("cluster.port", "http.port");
    }
}
