package dev.varve.it.protocol;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;

/** Random requests about topics, settings and the cluster, valid and not. */
record TopicRequests(RequestScript dice) {
    static final Set<ApiKeys> CHANGING = Set.of(
            ApiKeys.CREATE_TOPICS,
            ApiKeys.DELETE_TOPICS,
            ApiKeys.CREATE_PARTITIONS,
            ApiKeys.ALTER_CONFIGS,
            ApiKeys.INCREMENTAL_ALTER_CONFIGS);

    static IncrementalAlterConfigsRequestData alter(String topic, String name, @Nullable String value, int operation) {
        var resource = new IncrementalAlterConfigsRequestData.AlterConfigsResource()
                .setResourceType((byte) 2)
                .setResourceName(topic);
        resource.configs()
                .add(new IncrementalAlterConfigsRequestData.AlterableConfig()
                        .setName(name)
                        .setValue(value)
                        .setConfigOperation((byte) operation));
        IncrementalAlterConfigsRequestData request = new IncrementalAlterConfigsRequestData();
        request.resources().add(resource);
        return request;
    }

    @Nullable
    ApiMessage make(ApiKeys key, int version) {
        // These come and go, and hold no records.
        String spare = dice.rarely() ? "not/legal" : dice.any("a", "b", "c");
        String topic = dice.random.nextBoolean() ? spare : dice.topic();
        String setting = dice.any("retention.ms", "cleanup.policy", "retention.ms", "no.such.setting");
        String value = dice.rarely() ? "nonsense" : setting.equals("cleanup.policy") ? "compact" : "5000";
        return switch (key) {
            case METADATA ->
                new MetadataRequestData()
                        .setIncludeTopicAuthorizedOperations(version >= 8)
                        .setTopics(List.of(new MetadataRequestTopic().setName(topic)));
            case DESCRIBE_TOPIC_PARTITIONS ->
                new DescribeTopicPartitionsRequestData()
                        .setResponsePartitionLimit(dice.any(1, 2, 3, 2000))
                        .setTopics(Stream.of(topic, "plain")
                                .distinct()
                                .map(name -> new DescribeTopicPartitionsRequestData.TopicRequest().setName(name))
                                .toList());
            case DESCRIBE_CLUSTER ->
                new DescribeClusterRequestData().setIncludeClusterAuthorizedOperations(dice.rarely());
            case CREATE_TOPICS -> {
                CreatableTopic created = new CreatableTopic()
                        .setName(spare)
                        .setNumPartitions(dice.any(1, 2, 2, 0, -1))
                        .setReplicationFactor((short) (dice.rarely() ? dice.any(0, 2) : 1));
                if (dice.rarely()) {
                    created.configs()
                            .add(new CreatableTopicConfig().setName(setting).setValue(value));
                }
                CreateTopicsRequestData request =
                        new CreateTopicsRequestData().setTimeoutMs(60_000).setValidateOnly(dice.rarely());
                request.topics().add(created);
                yield request;
            }
            case DELETE_TOPICS ->
                version < 6
                        ? new DeleteTopicsRequestData().setTimeoutMs(60_000).setTopicNames(List.of(spare))
                        : new DeleteTopicsRequestData()
                                .setTimeoutMs(60_000)
                                .setTopics(List.of(
                                        dice.rarely()
                                                ? new DeleteTopicState().setTopicId(dice.idOf(spare))
                                                : new DeleteTopicState().setName(spare)));
            case CREATE_PARTITIONS -> {
                CreatePartitionsRequestData request =
                        new CreatePartitionsRequestData().setTimeoutMs(60_000).setValidateOnly(dice.rarely());
                request.topics()
                        .add(new CreatePartitionsTopic()
                                .setName(spare)
                                .setCount(dice.random.nextInt(5))
                                .setAssignments(null));
                yield request;
            }
            case DESCRIBE_CONFIGS ->
                new DescribeConfigsRequestData()
                        .setResources(List.of(new DescribeConfigsRequestData.DescribeConfigsResource()
                                .setResourceType((byte) 2)
                                .setResourceName(topic)
                                .setConfigurationKeys(List.of(
                                        "retention.ms",
                                        "cleanup.policy",
                                        "segment.ms",
                                        "max.message.bytes",
                                        "min.cleanable.dirty.ratio",
                                        "preallocate",
                                        "compression.type"))));
            case ALTER_CONFIGS -> {
                var resource = new AlterConfigsRequestData.AlterConfigsResource()
                        .setResourceType((byte) 2)
                        .setResourceName(spare);
                resource.configs()
                        .add(new AlterConfigsRequestData.AlterableConfig()
                                .setName(setting)
                                .setValue(value));
                AlterConfigsRequestData request = new AlterConfigsRequestData().setValidateOnly(dice.rarely());
                request.resources().add(resource);
                yield request;
            }
            // Deleting an unknown setting is an intended difference.
            case INCREMENTAL_ALTER_CONFIGS ->
                alter(spare, setting, value, dice.any(0, 0, setting.startsWith("no.") ? 0 : 1, 2))
                        .setValidateOnly(dice.rarely());
            case DESCRIBE_LOG_DIRS -> {
                DescribeLogDirsRequestData request = new DescribeLogDirsRequestData();
                request.topics()
                        .add(new DescribeLogDirsRequestData.DescribableLogDirTopic()
                                .setTopic(dice.any("keyed", "absent"))
                                .setPartitions(List.of(dice.partition())));
                yield request;
            }
            case ELECT_LEADERS -> {
                ElectLeadersRequestData request = new ElectLeadersRequestData()
                        .setElectionType((byte) (version == 0 ? 0 : dice.random.nextInt(2)));
                request.topicPartitions()
                        .add(new ElectLeadersRequestData.TopicPartitions()
                                .setTopic(topic)
                                .setPartitions(List.of(dice.partition())));
                yield request;
            }
            case ALTER_PARTITION_REASSIGNMENTS ->
                new AlterPartitionReassignmentsRequestData()
                        .setTopics(List.of(new AlterPartitionReassignmentsRequestData.ReassignableTopic()
                                .setName(topic)
                                .setPartitions(List.of(
                                        new AlterPartitionReassignmentsRequestData.ReassignablePartition()
                                                .setPartitionIndex(dice.partition())
                                                .setReplicas(
                                                        dice.rarely()
                                                                ? null
                                                                : dice.any(
                                                                        List.of(1),
                                                                        List.of(1, 1),
                                                                        List.of(7),
                                                                        List.<Integer>of()))))));
            case LIST_PARTITION_REASSIGNMENTS ->
                new ListPartitionReassignmentsRequestData()
                        .setTopics(
                                dice.rarely()
                                        ? null
                                        : List.of(
                                                new ListPartitionReassignmentsRequestData
                                                                .ListPartitionReassignmentsTopics()
                                                        .setName(topic)
                                                        .setPartitionIndexes(List.of(dice.partition()))));
            default -> null;
        };
    }
}
