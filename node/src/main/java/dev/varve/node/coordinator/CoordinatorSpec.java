package dev.varve.node.coordinator;

import java.util.concurrent.Executor;
import java.util.function.Supplier;

/**
 * One kind of coordinator.
 *
 * @param topic the internal topic that stores it
 * @param contents what its shards hold, for log lines, as in "groups"
 * @param builders gives a new builder for each load
 * @param readers runs the loads, and may wait for the disk
 */
public record CoordinatorSpec<S extends CoordinatorShard>(
        String topic, String contents, Supplier<ShardBuilder<S>> builders, Executor readers) {}
