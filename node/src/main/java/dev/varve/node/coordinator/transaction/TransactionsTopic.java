package dev.varve.node.coordinator.transaction;

import dev.varve.node.config.TransactionPolicy;
import dev.varve.node.coordinator.CoordinatorTopic;

/** The topic that holds every transactional id, with its producer and its transaction. */
public final class TransactionsTopic {
    public static final String NAME = "__transaction_state";

    private TransactionsTopic() {}

    public static CoordinatorTopic of(TransactionPolicy policy) {
        return new CoordinatorTopic(NAME, policy.partitions(), policy.replicationFactor(), policy.segmentBytes());
    }
}
