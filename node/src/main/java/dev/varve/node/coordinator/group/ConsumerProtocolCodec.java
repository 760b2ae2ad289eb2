package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.toSet;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.util.KafkaIds;
import dev.varve.replication.PartitionId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;

/** Reads and writes the subscriptions and assignments that classic consumers send as bytes. */
final class ConsumerProtocolCodec {
    /** Decoding takes up to thirty times as much heap. */
    private static final int MAX_BYTES = 1 << 20;

    private ConsumerProtocolCodec() {}

    /** Empty if the bytes are not a consumer's, or are too many. */
    static Optional<ConsumerProtocolSubscription> subscription(ByteBuffer bytes) {
        return read(new ConsumerProtocolSubscription(), bytes);
    }

    static Optional<ConsumerProtocolAssignment> assignment(byte[] bytes) {
        return bytes.length == 0
                ? Optional.of(new ConsumerProtocolAssignment())
                : read(new ConsumerProtocolAssignment(), ByteBuffer.wrap(bytes));
    }

    /** A later version begins with the fields of the earlier ones. */
    private static <T extends Message> Optional<T> read(T message, ByteBuffer bytes) {
        if (bytes.remaining() > MAX_BYTES) {
            return Optional.empty();
        }
        try {
            short version = bytes.getShort();
            message.read(new ByteBufferAccessor(bytes), (short) Math.min(version, message.highestSupportedVersion()));
            return version < 0 ? Optional.empty() : Optional.of(message);
        } catch (RuntimeException malformed) {
            return Optional.empty();
        }
    }

    static Set<PartitionId> owned(ConsumerProtocolSubscription subscription, MetadataImage image) {
        return subscription.ownedPartitions().stream()
                .flatMap(topic -> partitions(topic.topic(), topic.partitions(), image))
                .collect(toSet());
    }

    static Set<PartitionId> assigned(ConsumerProtocolAssignment assignment, MetadataImage image) {
        return assignment.assignedPartitions().stream()
                .flatMap(topic -> partitions(topic.topic(), topic.partitions(), image))
                .collect(toSet());
    }

    private static Stream<PartitionId> partitions(String name, List<Integer> indexes, MetadataImage image) {
        return image.topic(name).stream()
                .flatMap(topic -> indexes.stream().filter(topic::hasPartition).map(topic::partitionId));
    }

    /** In the version of the member's subscription. */
    static byte[] encode(Set<PartitionId> partitions, ByteBuffer subscription, MetadataImage image) {
        var assignment = new ConsumerProtocolAssignment();
        MemberAssignment.byTopic(partitions)
                .forEach((topicId, indexes) -> image.topic(KafkaIds.fromKafka(topicId))
                        .ifPresent(topic -> assignment
                                .assignedPartitions()
                                .add(new ConsumerProtocolAssignment.TopicPartition()
                                        .setTopic(topic.name())
                                        .setPartitions(indexes))));
        return MessageUtil.toVersionPrefixedBytes(
                (short) Math.min(subscription.getShort(), assignment.highestSupportedVersion()), assignment);
    }
}
