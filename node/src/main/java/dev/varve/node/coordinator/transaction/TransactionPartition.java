package dev.varve.node.coordinator.transaction;

import dev.varve.node.metadata.TopicImage;
import dev.varve.replication.PartitionId;

/**
 * A partition in a transaction. A topic that is deleted and created again has other partitions.
 *
 * @param firstReplicaId see {@link dev.varve.node.metadata.MetadataImage#wasDeleted}
 */
public record TransactionPartition(String topic, PartitionId id, long firstReplicaId) {
    public static TransactionPartition of(TopicImage topic, int index) {
        return new TransactionPartition(topic.name(), topic.partitionId(index), topic.firstReplicaId());
    }
}
