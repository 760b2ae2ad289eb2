package dev.varve.node.coordinator.group;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import java.util.UUID;

/**
 * A group's committed offset in one partition. Kafka's {@code OffsetAndMetadata}.
 *
 * @param firstReplicaId the id of the topic's first replica. If that has been issued and the topic is absent, the topic
 *     was deleted; otherwise this node's metadata is merely behind
 */
public record CommittedOffset(
        long offset, int leaderEpoch, String metadata, long timestampMs, UUID topicId, long firstReplicaId) {
    public static CommittedOffset in(
            TopicImage topic, long offset, int leaderEpoch, String metadata, long timestampMs) {
        return new CommittedOffset(
                offset,
                leaderEpoch,
                metadata,
                timestampMs,
                topic.id(),
                TopicImage.initialVoters(topic.partitions().get(0)).get(0).getId());
    }

    boolean topicWasDeleted(MetadataImage image) {
        return image.issued().contains(firstReplicaId) && image.topic(topicId).isEmpty();
    }
}
