package dev.varve.node.coordinator.group;

import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/**
 * A group's offsets, as OffsetFetch needs them.
 *
 * @param unstable the partitions for which an open transaction has written a later offset
 */
public record GroupOffsets(Map<TopicPartition, CommittedOffset> committed, Set<TopicPartition> unstable) {
    public static final GroupOffsets NONE = new GroupOffsets(Map.of(), Set.of());
}
