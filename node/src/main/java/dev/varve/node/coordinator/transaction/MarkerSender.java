package dev.varve.node.coordinator.transaction;

import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import java.util.Map;
import java.util.function.Consumer;

/** Carries a transaction's markers to the leaders of its partitions; Kafka's TransactionMarkerChannelManager. */
@FunctionalInterface
public interface MarkerSender {
    /**
     * Gives {@code replyTo} a result for each partition within a bounded time, in any number of calls and on any thread.
     * The partition of a deleted topic counts as written.
     *
     * @param writes they differ only in {@link MarkerWrite#seenEnd}
     */
    void send(Map<TransactionPartition, MarkerWrite> writes, Consumer<Map<TransactionPartition, MarkerResult>> replyTo);
}
