package dev.varve.node.coordinator.group;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import java.util.UUID;

/**
 * A group's committed offset in one partition. Kafka's {@code OffsetAndMetadata}.
 *
 * @param firstReplicaId see {@link MetadataImage#wasDeleted}
 */
public record CommittedOffset(
        long offset, int leaderEpoch, String metadata, long timestampMs, UUID topicId, long firstReplicaId) {
    public static CommittedOffset in(
            TopicImage topic, long offset, int leaderEpoch, String metadata, long timestampMs) {
        return new CommittedOffset(offset, leaderEpoch, metadata, timestampMs, topic.id(), topic.firstReplicaId());
    }

    boolean topicWasDeleted(MetadataImage image) {
        return image.wasDeleted(topicId, firstReplicaId);
    }
}
