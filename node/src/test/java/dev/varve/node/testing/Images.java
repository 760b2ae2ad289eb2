package dev.varve.node.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.TopicCreated;
import dev.varve.replication.Protos;
import java.util.Collections;
import java.util.UUID;

/** Metadata for tests that need no node. A topic's id follows from its name, and its partitions have no replicas. */
public final class Images {
    private Images() {}

    public static UUID idOf(String topic) {
        return UUID.nameUUIDFromBytes(topic.getBytes(UTF_8));
    }

    /** Creates the topic, or changes its size. */
    public static MetadataImage withTopic(MetadataImage image, String name, int partitions) {
        return image.apply(MetadataEvent.newBuilder()
                .setTopicCreated(TopicCreated.newBuilder()
                        .setTopicId(Protos.toProto(idOf(name)))
                        .setName(name)
                        .addAllPartitions(Collections.nCopies(partitions, PartitionAssignment.getDefaultInstance())))
                .build());
    }
}
