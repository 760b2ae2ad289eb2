package dev.varve.node.config;

import dev.varve.storage.log.LogConfig;
import java.util.Map;

/**
 * The {@code transaction.*} settings. Kafka's TransactionLogConfig and TransactionStateManagerConfig.
 *
 * @param replicationFactor of {@code __transaction_state}, or -1
 */
public record TransactionPolicy(
        int partitions, int replicationFactor, int segmentBytes, int maxTimeoutMs, int idExpiryMs, int expiryCheckMs) {
    public static final TransactionPolicy DEFAULTS = read(new NodeProperties(Map.of()));

    static TransactionPolicy read(NodeProperties file) {
        return new TransactionPolicy(
                file.integer("transaction.state.log.num.partitions", ValueType.between(1, 1000), 50),
                file.integer("transaction.state.log.replication.factor", ValueType.between(1, Short.MAX_VALUE), -1),
                // As small as the offsets topic's, for a quick failover.
                file.integer(
                        "transaction.state.log.segment.bytes",
                        ValueType.intAtLeast(LogConfig.MIN_SEGMENT_BYTES),
                        4 << 20),
                file.integer("transaction.max.timeout.ms", ValueType.intAtLeast(1), 900_000),
                file.integer("transactional.id.expiration.ms", ValueType.intAtLeast(1), 604_800_000),
                file.integer(
                        "transaction.remove.expired.transaction.cleanup.interval.ms",
                        ValueType.intAtLeast(1),
                        3_600_000));
    }
}
