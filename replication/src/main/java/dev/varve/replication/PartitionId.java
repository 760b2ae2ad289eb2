package dev.varve.replication;

import java.util.UUID;

/** Identifies a partition by topic id, like Kafka's TopicIdPartition, so a re-created topic has other partitions. */
public record PartitionId(UUID topicId, int index) {
    /** Kafka's name and id for its own metadata log. */
    public static final String METADATA_TOPIC = "__cluster_metadata";

    public static final PartitionId METADATA = new PartitionId(new UUID(0, 1), 0);

    /** Spreads partitions over event loops and peer connections, the same way on every node. */
    public int lane(int lanes) {
        return Math.floorMod(topicId.hashCode() + index, lanes);
    }
}
