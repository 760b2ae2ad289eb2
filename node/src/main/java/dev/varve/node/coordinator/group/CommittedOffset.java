package dev.varve.node.coordinator.group;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import java.util.UUID;

/**
 * A group's position in one partition.
 *
 * @param firstReplicaId of the topic, which with its id tells a deleted topic from one that this node has yet to hear of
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
