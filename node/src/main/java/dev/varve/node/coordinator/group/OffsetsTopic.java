package dev.varve.node.coordinator.group;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.config.TopicSetting;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.replication.Protos;

/** The compacted topic that holds every group's members and offsets. It is made when a group is first asked for. */
public final class OffsetsTopic {
    public static final String NAME = "__consumer_offsets";

    private OffsetsTopic() {}

    /** As in Kafka, so that tools which read the topic find a group where they expect it. */
    public static int partitionOf(String groupId, int partitions) {
        return groupId.hashCode() == Integer.MIN_VALUE ? 0 : Math.abs(groupId.hashCode() % partitions);
    }

    /** The command that creates the topic. It sets explicitly what the cluster's defaults must not weaken. */
    public static ControllerCommand.CreateTopic creation(GroupPolicy policy, int nodes) {
        return ControllerCommand.CreateTopic.newBuilder()
                .setTopicId(Protos.toProto(Protos.randomId()))
                .setName(NAME)
                .setInternal(true)
                .setPartitions(policy.partitions())
                .setReplicationFactor(Math.min(policy.replicationFactor(), nodes))
                .putSettings(TopicSetting.CLEANUP_POLICY.key(), "compact")
                .putSettings(TopicSetting.FLUSH_MESSAGES.key(), "1")
                .putSettings(TopicSetting.MIN_INSYNC_REPLICAS.key(), "1")
                .putSettings(TopicSetting.SEGMENT_BYTES.key(), Integer.toString(policy.segmentBytes()))
                .build();
    }
}
