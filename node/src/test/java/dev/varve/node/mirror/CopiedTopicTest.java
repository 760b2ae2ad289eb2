package dev.varve.node.mirror;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.node.mirror.source.SourceSettings;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.proto.metadata.Mirror;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CopiedTopicTest {

    private static CopiedTopic copy(int replicas, Map<String, String> defaults, Map<String, String> own) {
        Map<String, String> all = new HashMap<>(Map.of(
                "cleanup.policy",
                "delete",
                "retention.ms",
                "604800000",
                "retention.bytes",
                "-1",
                "flush.messages",
                "9223372036854775807"));
        all.putAll(defaults);
        all.putAll(own);
        return CopiedTopic.of(
                new SourceTopic("orders", SourcePartition.NO_ID, 1, replicas, all, own.keySet()), NodeDefaults.NONE, 4);
    }

    @Test
    void theBrokersDefaultsAreCopiedWhereTheyDifferAndRetentionAlways() {
        CopiedTopic copied = copy(
                3,
                Map.of("max.message.bytes", "5000000", "segment.bytes", "1073741824", "retention.bytes", "-2"),
                Map.of());

        assertThat(copied.settings())
                .isEqualTo(Map.of(
                        "cleanup.policy",
                        "delete",
                        "retention.ms",
                        "604800000",
                        "retention.bytes",
                        "-1",
                        "max.message.bytes",
                        "5000000"));
        assertThat(copied.differences()).isEmpty();
    }

    @Test
    void whatIsLessSafeOrUnknownHereIsLeftOutAndNamed() {
        Map<String, String> own = Map.of(
                "flush.messages", "1000", "unclean.leader.election.enable", "true", "message.format.version", "2.8");
        CopiedTopic copied = copy(2, Map.of(), own);

        assertThat(copied.settings()).doesNotContainKeys(own.keySet().toArray(String[]::new));
        assertThat(copied.replicationFactor()).isEqualTo(3);
        assertThat(copied.differences()).hasSize(4).last().isEqualTo("it gets 3 replicas, and has 2 at the source");
        assertThat(copy(5, Map.of(), Map.of()).replicationFactor()).isEqualTo(4);
    }

    @Test
    void nothingExpiresUnderACleanupPolicyThatIsNotUnderstood() {
        assertThat(copy(3, Map.of(), Map.of("cleanup.policy", "archive")).settings())
                .containsEntry("retention.ms", "-1");
    }

    @Test
    void aNodeTakesNoClientSettingThatLoadsAClassOrReadsAFile() {
        Map<String, String> login = Map.of(
                "security.protocol",
                "SASL_SSL",
                "sasl.mechanism",
                "PLAIN",
                "sasl.jaas.config",
                "org.example.OtherModule required password=\"a-secret\";");
        for (Map<String, String> settings :
                List.of(login, Map.of("ssl.truststore.location", "a-secret"), Map.of("config.providers", "a-secret"))) {
            assertThatThrownBy(() -> SourceSettings.forClients(
                            Mirror.newBuilder().putAllClientSettings(settings).build()))
                    .isInstanceOf(ConfigException.class)
                    .hasMessageNotContaining("a-secret");
        }
    }
}
