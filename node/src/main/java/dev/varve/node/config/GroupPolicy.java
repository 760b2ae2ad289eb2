package dev.varve.node.config;

import dev.varve.storage.log.LogConfig;
import java.util.Map;

/**
 * The {@code group.*} and {@code offsets.*} settings. Kafka's GroupCoordinatorConfig.
 *
 * @param replicationFactor of the offsets topic, or -1. It matters only above 3, which the controller keeps anyway
 */
public record GroupPolicy(
        int partitions,
        int replicationFactor,
        int segmentBytes,
        int minSessionMs,
        int maxSessionMs,
        int initialDelayMs,
        int maxSize,
        int maxMetadataBytes,
        long retentionMs,
        int retentionCheckMs,
        ConsumerGroupPolicy consumers) {
    public static final GroupPolicy DEFAULTS = read(new NodeProperties(Map.of()));

    static GroupPolicy read(NodeProperties file) {
        int minSessionMs = file.integer("group.min.session.timeout.ms", ValueType.intAtLeast(0), 6000);
        return new GroupPolicy(
                file.integer("offsets.topic.num.partitions", ValueType.between(1, 1000), 50),
                file.integer("offsets.topic.replication.factor", ValueType.between(1, Short.MAX_VALUE), -1),
                // A new coordinator reads the active segment before it answers, so Kafka's 100 MiB would slow a
                // failover.
                file.integer("offsets.topic.segment.bytes", ValueType.intAtLeast(LogConfig.MIN_SEGMENT_BYTES), 4 << 20),
                minSessionMs,
                file.integer("group.max.session.timeout.ms", ValueType.intAtLeast(minSessionMs), 1_800_000),
                file.integer("group.initial.rebalance.delay.ms", ValueType.intAtLeast(0), 3000),
                file.integer("group.max.size", ValueType.intAtLeast(1), 10_000),
                file.integer("offset.metadata.max.bytes", ValueType.between(0, Short.MAX_VALUE / 3), 4096),
                60_000L * file.integer("offsets.retention.minutes", ValueType.intAtLeast(1), 10_080),
                file.integer("offsets.retention.check.interval.ms", ValueType.intAtLeast(1), 600_000),
                ConsumerGroupPolicy.read(file));
    }
}
