package dev.varve.node.coordinator.group;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import java.util.UUID;

/**
 * A group's committed offset in one partition. Kafka's {@code OffsetAndMetadata}.
 *
 * @param firstReplicaId see {@link MetadataImage#wasDeleted}
 * @param imported whether a mirror or a restore brought it, and no client of this cluster
 */
public record CommittedOffset(
        long offset,
        int leaderEpoch,
        String metadata,
        long timestampMs,
        UUID topicId,
        long firstReplicaId,
        boolean imported) {

    /** Leader epochs are not copied, and a consumer would wait for ever for one that is higher than this cluster's. */
    public static CommittedOffset imported(TopicImage topic, long offset, String metadata, long timestampMs) {
        return new CommittedOffset(offset, -1, metadata, timestampMs, topic.id(), topic.firstReplicaId(), true);
    }

    public static CommittedOffset in(
            TopicImage topic, long offset, int leaderEpoch, String metadata, long timestampMs) {
        return new CommittedOffset(
                offset, leaderEpoch, metadata, timestampMs, topic.id(), topic.firstReplicaId(), false);
    }

    boolean topicWasDeleted(MetadataImage image) {
        return image.wasDeleted(topicId, firstReplicaId);
    }
}
