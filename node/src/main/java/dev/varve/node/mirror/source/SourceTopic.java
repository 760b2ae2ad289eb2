package dev.varve.node.mirror.source;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/**
 * A topic of the source.
 *
 * @param settings all that are in force, the brokers' defaults included
 * @param ownSettings the names of those that are set on the topic
 */
public record SourceTopic(
        String name,
        UUID id,
        int partitions,
        int replicationFactor,
        Map<String, String> settings,
        Set<String> ownSettings) {

    public SourcePartition partition(int index) {
        return new SourcePartition(name, id, index);
    }

    public List<TopicPartition> topicPartitions() {
        return IntStream.range(0, partitions)
                .mapToObj(index -> new TopicPartition(name, index))
                .toList();
    }
}
