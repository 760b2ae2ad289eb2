package dev.varve.node.coordinator;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;

/**
 * The compacted topic that stores one kind of coordinator. It is created when a client first asks for such a coordinator.
 *
 * @param replicationFactor or -1. It matters only above 3, which the controller keeps anyway
 */
public record CoordinatorTopic(String name, int partitions, int replicationFactor, int segmentBytes) {
    /** As in Kafka, so that tools which read the topic find a group or a transactional id where they expect it. */
    public static int partitionOf(String key, int partitions) {
        return key.hashCode() == Integer.MIN_VALUE ? 0 : Math.abs(key.hashCode() % partitions);
    }

    /** The partition of an existing topic that holds a key. */
    public static PartitionId partitionOf(String key, TopicImage topic) {
        return topic.partitionId(partitionOf(key, topic.partitions().size()));
    }

    /** The command that creates the topic. It sets explicitly what the cluster's defaults must not weaken. */
    public ControllerCommand.CreateTopic creation(int nodes) {
        return ControllerCommand.CreateTopic.newBuilder()
                .setTopicId(Protos.toProto(Protos.randomId()))
                .setName(name)
                .setInternal(true)
                .setPartitions(partitions)
                .setReplicationFactor(Math.min(replicationFactor, nodes))
                .putSettings(TopicSetting.CLEANUP_POLICY.key(), "compact")
                .putSettings(TopicSetting.FLUSH_MESSAGES.key(), "1")
                .putSettings(TopicSetting.MIN_INSYNC_REPLICAS.key(), "1")
                .putSettings(TopicSetting.SEGMENT_BYTES.key(), Integer.toString(segmentBytes))
                .build();
    }
}
