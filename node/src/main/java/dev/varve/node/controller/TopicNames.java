package dev.varve.node.controller;

import dev.varve.node.util.Text;
import dev.varve.replication.PartitionId;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.internals.Topic;

/** Kafka's rule for topic names. A name becomes part of a directory's, so nothing else may pass. */
public final class TopicNames {
    private TopicNames() {}

    public static boolean isLegal(String name) {
        return Topic.isValid(name);
    }

    /** Names that Kafka gives its own topics. */
    public static boolean isReserved(String name) {
        return Topic.isInternal(name) || Topic.hasCollision(name, PartitionId.METADATA_TOPIC);
    }

    public static void requireLegal(String name) {
        if (!isLegal(name)) {
            throw new InvalidTopicException(
                    Text.quote(name)
                            + " is not a legal topic name. Use 1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-', and not '.' or '..' alone.");
        }
    }

    static void requireUsable(String name) {
        requireLegal(name);
        if (isReserved(name)) {
            throw new InvalidRequestException("The topic name '" + name + "' is reserved.");
        }
    }
}
