package dev.varve.node.kafka.topics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidPartitionsException;
import org.apache.kafka.common.errors.InvalidReplicaAssignmentException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What CreateTopics refuses, and with which error. */
class CreateTopicsTest {
    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of());

    static Stream<Arguments> badTopics() {
        return Stream.of(
                Arguments.of(topic("../escape", 1, 1), InvalidTopicException.class),
                Arguments.of(topic("/tmp/escape", 1, 1), InvalidTopicException.class),
                Arguments.of(topic("..", 1, 1), InvalidTopicException.class),
                Arguments.of(topic("line\nbreak", 1, 1), InvalidTopicException.class),
                Arguments.of(topic("x".repeat(250), 1, 1), InvalidTopicException.class),
                Arguments.of(topic("__cluster_metadata", 1, 1), InvalidRequestException.class),
                Arguments.of(topic("bad", 0, 1), InvalidPartitionsException.class),
                Arguments.of(topic("bad", Integer.MAX_VALUE, 1), PolicyViolationException.class),
                Arguments.of(topic("bad", 1, 4), InvalidReplicationFactorException.class),
                Arguments.of(topic("bad", 1, 0), InvalidReplicationFactorException.class),
                Arguments.of(withSetting("segment.index.bytes", "8"), InvalidConfigurationException.class),
                Arguments.of(withSetting("retension.ms", "8"), InvalidConfigurationException.class),
                Arguments.of(withSetting("retention.ms", null), InvalidConfigurationException.class),
                Arguments.of(assigned(0, 1, 1), InvalidReplicaAssignmentException.class),
                Arguments.of(assigned(0, 9), InvalidReplicaAssignmentException.class),
                Arguments.of(assigned(1, 1), InvalidReplicaAssignmentException.class));
    }

    @ParameterizedTest
    @MethodSource("badTopics")
    void aBadTopicGetsKafkasErrorAndNothingIsMade(CreatableTopic topic, Class<? extends Throwable> error)
            throws IOException {
        Wire wire = CLUSTER.connect();
        CreateTopicsRequestData request = new CreateTopicsRequestData().setTimeoutMs(60_000);
        request.topics().add(topic);

        short code = wire.call(request, 7, new CreateTopicsResponseData())
                .topics()
                .find(topic.name())
                .errorCode();

        assertThat(Errors.forCode(code).exception()).isExactlyInstanceOf(error);
        assertThat(wire.call(new MetadataRequestData().setTopics(null), 12, new MetadataResponseData())
                        .topics())
                .isEmpty();
        assertThat(CLUSTER.data(1).getParent()).isDirectoryNotContaining("glob:**escape*");
    }

    private static CreatableTopic topic(String name, int partitions, int replicas) {
        return new CreatableTopic().setName(name).setNumPartitions(partitions).setReplicationFactor((short) replicas);
    }

    private static CreatableTopic withSetting(String name, @Nullable String value) {
        CreatableTopic topic = topic("bad", 1, 1);
        topic.configs()
                .add(new CreateTopicsRequestData.CreatableTopicConfig()
                        .setName(name)
                        .setValue(value));
        return topic;
    }

    private static CreatableTopic assigned(int partition, Integer... replicas) {
        CreatableTopic topic = topic("bad", -1, -1);
        topic.assignments()
                .add(new CreateTopicsRequestData.CreatableReplicaAssignment()
                        .setPartitionIndex(partition)
                        .setBrokerIds(List.of(replicas)));
        return topic;
    }
}
