package dev.varve.it.protocol;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterReplicaLogDirsRequestData;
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
record TopicRequests(RequestScript script) {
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
        String spare = script.rarely() ? "not/legal" : script.any("a", "b", "c");
        String topic = script.random.nextBoolean() ? spare : script.topic();
        String setting = script.any("retention.ms", "cleanup.policy", "retention.ms", "no.such.setting");
        String value = script.rarely() ? "nonsense" : setting.equals("cleanup.policy") ? "compact" : "5000";
        return switch (key) {
            case METADATA ->
                new MetadataRequestData()
                        .setIncludeTopicAuthorizedOperations(version >= 8)
                        .setTopics(List.of(new MetadataRequestTopic().setName(topic)));
            case DESCRIBE_TOPIC_PARTITIONS ->
                new DescribeTopicPartitionsRequestData()
                        .setResponsePartitionLimit(script.any(1, 2, 3, 2000))
                        .setTopics(Stream.of(topic, "plain")
                                .distinct()
                                .map(name -> new DescribeTopicPartitionsRequestData.TopicRequest().setName(name))
                                .toList());
            case DESCRIBE_CLUSTER ->
                new DescribeClusterRequestData().setIncludeClusterAuthorizedOperations(script.rarely());
            case CREATE_TOPICS -> {
                CreatableTopic created = new CreatableTopic()
                        .setName(spare)
                        .setNumPartitions(script.any(1, 2, 2, 0, -1))
                        .setReplicationFactor((short) (script.rarely() ? script.any(0, 2) : 1));
                if (script.rarely()) {
                    created.configs()
                            .add(new CreatableTopicConfig().setName(setting).setValue(value));
                }
                CreateTopicsRequestData request =
                        new CreateTopicsRequestData().setTimeoutMs(60_000).setValidateOnly(script.rarely());
                request.topics().add(created);
                yield request;
            }
            case DELETE_TOPICS ->
                version < 6
                        ? new DeleteTopicsRequestData().setTimeoutMs(60_000).setTopicNames(List.of(spare))
                        : new DeleteTopicsRequestData()
                                .setTimeoutMs(60_000)
                                .setTopics(List.of(
                                        script.rarely()
                                                ? new DeleteTopicState().setTopicId(script.idOf(spare))
                                                : new DeleteTopicState().setName(spare)));
            case CREATE_PARTITIONS -> {
                CreatePartitionsRequestData request =
                        new CreatePartitionsRequestData().setTimeoutMs(60_000).setValidateOnly(script.rarely());
                request.topics()
                        .add(new CreatePartitionsTopic()
                                .setName(spare)
                                .setCount(script.random.nextInt(5))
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
                AlterConfigsRequestData request = new AlterConfigsRequestData().setValidateOnly(script.rarely());
                request.resources().add(resource);
                yield request;
            }
            // Deleting an unknown setting is an intended difference.
            case INCREMENTAL_ALTER_CONFIGS ->
                alter(spare, setting, value, script.any(0, 0, setting.startsWith("no.") ? 0 : 1, 2))
                        .setValidateOnly(script.rarely());
            case DESCRIBE_LOG_DIRS -> {
                DescribeLogDirsRequestData request = new DescribeLogDirsRequestData();
                request.topics()
                        .add(new DescribeLogDirsRequestData.DescribableLogDirTopic()
                                .setTopic(script.any("keyed", "absent"))
                                .setPartitions(List.of(script.partition())));
                yield request;
            }
            case ALTER_REPLICA_LOG_DIRS -> {
                var moved = new AlterReplicaLogDirsRequestData.AlterReplicaLogDir().setPath(script.any("/absent", ""));
                moved.topics()
                        .add(new AlterReplicaLogDirsRequestData.AlterReplicaLogDirTopic()
                                .setName(topic)
                                .setPartitions(List.of(script.partition())));
                AlterReplicaLogDirsRequestData request = new AlterReplicaLogDirsRequestData();
                request.dirs().add(moved);
                yield request;
            }
            case ELECT_LEADERS -> {
                ElectLeadersRequestData request = new ElectLeadersRequestData()
                        .setElectionType((byte) (version == 0 ? 0 : script.random.nextInt(2)));
                request.topicPartitions()
                        .add(new ElectLeadersRequestData.TopicPartitions()
                                .setTopic(topic)
                                .setPartitions(List.of(script.partition())));
                yield request;
            }
            case ALTER_PARTITION_REASSIGNMENTS ->
                new AlterPartitionReassignmentsRequestData()
                        .setTopics(List.of(new AlterPartitionReassignmentsRequestData.ReassignableTopic()
                                .setName(topic)
                                .setPartitions(List.of(
                                        new AlterPartitionReassignmentsRequestData.ReassignablePartition()
                                                .setPartitionIndex(script.partition())
                                                .setReplicas(
                                                        script.rarely()
                                                                ? null
                                                                : script.any(
                                                                        List.of(1),
                                                                        List.of(1, 1),
                                                                        List.of(7),
                                                                        List.<Integer>of()))))));
            case LIST_PARTITION_REASSIGNMENTS ->
                new ListPartitionReassignmentsRequestData()
                        .setTopics(
                                script.rarely()
                                        ? null
                                        : List.of(
                                                new ListPartitionReassignmentsRequestData
                                                                .ListPartitionReassignmentsTopics()
                                                        .setName(topic)
                                                        .setPartitionIndexes(List.of(script.partition()))));
            default -> null;
        };
    }
}
