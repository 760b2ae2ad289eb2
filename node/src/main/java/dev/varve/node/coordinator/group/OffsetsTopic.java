package dev.varve.node.coordinator.group;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.CoordinatorTopic;

/** The topic that holds every group's members and offsets. */
public final class OffsetsTopic {
    public static final String NAME = "__consumer_offsets";

    private OffsetsTopic() {}

    public static CoordinatorTopic of(GroupPolicy policy) {
        return new CoordinatorTopic(NAME, policy.partitions(), policy.replicationFactor(), policy.segmentBytes());
    }
}
