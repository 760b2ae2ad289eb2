package dev.varve.node.transaction;

import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.transaction.TransactionCoordinatorShard;

/** A node's transaction services, as its request handlers need them. */
public record Transactions(
        CoordinatorClient<TransactionCoordinatorShard> coordinator,
        Enrolments enrolments,
        PartitionAborter aborter,
        TransactionNames names) {}
