package dev.varve.node.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.testing.GroupWire;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A group's own settings, through the config APIs. */
class GroupSettingsTest {
    private static final byte GROUP = 32;
    private static final String HEARTBEAT = "consumer.heartbeat.interval.ms";

    @AutoClose
    private static final TestCluster CLUSTER =
            TestCluster.ofOneNode(Map.of("group.consumer.max.heartbeat.interval.ms", "50000"));

    @Test
    void aSettingReachesTheGroupsMembersSurvivesARestartAndCanBeDeleted() throws IOException {
        assertThat(alter("billing", HEARTBEAT, " 7000").errorCode()).isZero();
        CLUSTER.restart(1);

        Wire wire = CLUSTER.connect();
        var unused = new GroupWire(wire, "billing");
        var join = new ConsumerGroupHeartbeatRequestData()
                .setGroupId("billing")
                .setMemberId("m")
                .setRebalanceTimeoutMs(1000)
                .setSubscribedTopicNames(List.of())
                .setTopicPartitions(List.of());
        assertThat(wire.call(join, 1, new ConsumerGroupHeartbeatResponseData()).heartbeatIntervalMs())
                .isEqualTo(7000);
        assertThat(describe("billing")).isEqualTo("7000");

        alter("billing", HEARTBEAT, null);
        assertThat(describe("billing")).isEqualTo("5000");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            g | consumer.heartbeat.interval.ms | 100   | must be at least 5000
            g | consumer.heartbeat.interval.ms | 5s    | must be a whole number
            g | consumer.heartbeat.interval.ms | 45000 | must be less than consumer.session.timeout.ms, which is 45000
            g | session.timeout.ms             | 50000 | they have consumer.session.timeout.ms
            ''| consumer.heartbeat.interval.ms | 7000  | name must have 1 to
            """)
    void aBadSettingIsRefusedWithTheCauseAndChangesNothing(String group, String name, String value, String cause)
            throws IOException {
        assertThat(alter(group, name, value).errorMessage()).contains(cause);
        assertThat(describe("g")).isEqualTo("5000");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            group.consumer.assignors               | com.example.Own | must be uniform or range
            group.consumer.session.timeout.ms      | 4000            | group.consumer.heartbeat.interval.ms is 5000
            group.consumer.min.session.timeout.ms  | 50000           | must be at most 45000
            replica.selector.class                 | com.example.Own | RackAwareReplicaSelector
            """)
    void aNodeRefusesAFileThatItCannotFollow(String name, String value, String cause) {
        assertThatThrownBy(() -> ServerConfig.of(Map.of(name, value)))
                .isInstanceOf(ConfigException.class)
                .hasMessageContainingAll(name, cause);
    }

    private static IncrementalAlterConfigsResponseData.AlterConfigsResourceResponse alter(
            String group, String name, @Nullable String value) throws IOException {
        var resource = new IncrementalAlterConfigsRequestData.AlterConfigsResource()
                .setResourceType(GROUP)
                .setResourceName(group);
        resource.configs()
                .add(new IncrementalAlterConfigsRequestData.AlterableConfig()
                        .setName(name)
                        .setValue(value)
                        .setConfigOperation((byte) (value == null ? 1 : 0)));
        var request = new IncrementalAlterConfigsRequestData();
        request.resources().add(resource);
        return CLUSTER.connect()
                .call(request, 1, new IncrementalAlterConfigsResponseData())
                .responses()
                .get(0);
    }

    private static String describe(String group) throws IOException {
        var request = new DescribeConfigsRequestData()
                .setResources(List.of(new DescribeConfigsRequestData.DescribeConfigsResource()
                        .setResourceType(GROUP)
                        .setResourceName(group)
                        .setConfigurationKeys(List.of(HEARTBEAT))));
        return CLUSTER.connect()
                .call(request, 4, new DescribeConfigsResponseData())
                .results()
                .get(0)
                .configs()
                .get(0)
                .value();
    }
}
