package dev.varve.it.operations;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.node.testing.Wire;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ConfigEntry.ConfigSource;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Topic, node and cluster settings, and which overrides which. It has its own cluster, because it changes the
 * defaults.
 */
class SettingsIT {
    private static final ConfigResource TOPIC = new ConfigResource(ConfigResource.Type.TOPIC, "t");
    private static final ConfigResource NODE = new ConfigResource(ConfigResource.Type.BROKER, "1");
    private static final ConfigResource ALL_NODES = new ConfigResource(ConfigResource.Type.BROKER, "");

    @TempDir
    Path directory;

    @Test
    void eachLevelOverridesTheNextAndSurvivesARestart() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            cluster.node(1).settings.put("log.retention.hours", 5);
            Admin admin = cluster.start().admin();
            cluster.createTopic("t", 1, Map.of());
            assertThat(describe(admin, TOPIC, "retention.ms"))
                    .extracting(ConfigEntry::value, ConfigEntry::source)
                    .containsExactly("18000000", ConfigSource.STATIC_BROKER_CONFIG);

            alter(admin, ALL_NODES, OpType.SET, "log.retention.minutes", "7");
            alter(admin, NODE, OpType.SET, "log.retention.ms", "99000");
            alter(admin, TOPIC, OpType.SET, "retention.ms", "88000");
            alter(admin, TOPIC, OpType.APPEND, "cleanup.policy", "compact");
            cluster.node(1).kill();
            cluster.withoutProcesses().start();

            assertThat(describe(admin, TOPIC, "retention.ms").synonyms())
                    .extracting(
                            ConfigEntry.ConfigSynonym::name,
                            ConfigEntry.ConfigSynonym::value,
                            ConfigEntry.ConfigSynonym::source)
                    .containsExactly(
                            tuple("retention.ms", "88000", ConfigSource.DYNAMIC_TOPIC_CONFIG),
                            tuple("log.retention.ms", "99000", ConfigSource.DYNAMIC_BROKER_CONFIG),
                            tuple("log.retention.minutes", "7", ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG),
                            tuple("log.retention.hours", "5", ConfigSource.STATIC_BROKER_CONFIG),
                            tuple("log.retention.ms", "604800000", ConfigSource.DEFAULT_CONFIG));
            assertThat(describe(admin, TOPIC, "cleanup.policy").value()).isEqualTo("delete,compact");
            assertThat(describe(admin, NODE, "log.dirs"))
                    .extracting(ConfigEntry::value, ConfigEntry::isReadOnly)
                    .containsExactly(cluster.node(1).data.toString(), true);

            assertRefused(admin, TOPIC, "log.retention.ms", "1", "use retention.ms");
            assertRefused(admin, TOPIC, "segment.bytes", "1023", "must be at least 1024");
            assertRefused(admin, ALL_NODES, "log.retention.hours", "0", "-1 to keep records for ever");
            assertRefused(admin, NODE, "log.retention.ms", "0", "-1 to keep records for ever");
            assertRefused(admin, NODE, "log.dirs", "/elsewhere", "set it in the node's file");
            assertThatThrownBy(() -> alter(admin, TOPIC, OpType.APPEND, "retention.ms", "1"))
                    .hasMessageContaining("is not a list");

            AlterConfigsRequestData replace = new AlterConfigsRequestData();
            replace.resources()
                    .add(new AlterConfigsRequestData.AlterConfigsResource()
                            .setResourceType(TOPIC.type().id())
                            .setResourceName("t"));
            try (Wire wire = new Wire(cluster.node(1).port)) {
                assertThat(wire.call(replace, 2, new AlterConfigsResponseData())
                                .responses()
                                .get(0)
                                .errorCode())
                        .isZero();
            }
            alter(admin, NODE, OpType.DELETE, "log.retention.ms", null);
            assertThat(describe(admin, TOPIC, "retention.ms").value()).isEqualTo("420000");

            assertThat(Commands.kafkaTool(
                                    "ConfigCommand",
                                    "--bootstrap-server",
                                    cluster.bootstrap(),
                                    "--alter",
                                    "--entity-type",
                                    "brokers",
                                    "--entity-default",
                                    "--add-config",
                                    "log.segment.ms=200")
                            .lines())
                    .isNotEmpty();
            cluster.write("t", List.of("rolled by the cluster's default"), Map.of());
            eventually()
                    .untilAsserted(() ->
                            assertThat(cluster.node(1).files("t-0", ".log")).hasSize(2));
        }
    }

    private static ConfigEntry describe(Admin admin, ConfigResource resource, String name) throws Exception {
        return admin.describeConfigs(List.of(resource), new DescribeConfigsOptions().includeSynonyms(true))
                .all()
                .get()
                .get(resource)
                .get(name);
    }

    private static void alter(
            Admin admin, ConfigResource resource, OpType operation, String name, @Nullable String value)
            throws Exception {
        admin.incrementalAlterConfigs(
                        Map.of(resource, List.of(new AlterConfigOp(new ConfigEntry(name, value), operation))))
                .all()
                .get();
    }

    private static void assertRefused(Admin admin, ConfigResource resource, String name, String value, String fix) {
        assertThatThrownBy(() -> alter(admin, resource, OpType.SET, name, value))
                .hasCauseInstanceOf(InvalidConfigurationException.class)
                .hasMessageContaining(fix);
    }
}
