package dev.varve.node.coordinator.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.coordinator.CoordinatorRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.transaction.MarkerResult;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.protocol.Errors;

/** Everything that can be asked of a {@link TransactionCoordinatorShard}. */
public sealed interface TransactionRequest<T> extends CoordinatorRequest<TransactionCoordinatorShard, T>
        permits TransactionChange,
                TransactionRequest.Describe,
                TransactionRequest.ListAll,
                TransactionRequest.FindProducers,
                TransactionRequest.AbortProducer,
                TransactionRequest.Prepared,
                TransactionRequest.MarkersAnswered {

    record Describe(String transactionalId) implements TransactionRequest<Optional<TransactionMetadata>> {
        @Override
        public CompletableFuture<Optional<TransactionMetadata>> applyTo(TransactionCoordinatorShard shard) {
            return completedFuture(shard.describe(transactionalId));
        }
    }

    record ListAll() implements TransactionRequest<List<TransactionMetadata>> {
        @Override
        public CompletableFuture<List<TransactionMetadata>> applyTo(TransactionCoordinatorShard shard) {
            return completedFuture(shard.list());
        }
    }

    record FindProducers(Set<Long> producerIds) implements TransactionRequest<List<TransactionMetadata>> {
        @Override
        public CompletableFuture<List<TransactionMetadata>> applyTo(TransactionCoordinatorShard shard) {
            return completedFuture(shard.list().stream()
                    .filter(each -> producerIds.contains(each.producer().producerId()))
                    .toList());
        }
    }

    /** Aborts a producer's transaction if it has this partition and is undecided. The answer is its state afterwards. */
    record AbortProducer(long producerId, PartitionId partition)
            implements TransactionRequest<Optional<TransactionState>> {
        @Override
        public CompletableFuture<Optional<TransactionState>> applyTo(TransactionCoordinatorShard shard) {
            return completedFuture(shard.abortProducer(producerId, partition));
        }
    }

    /** The shard's note to itself that a decision has committed, so that its markers may be sent. */
    record Prepared(String transactionalId, long delivery) implements TransactionRequest<Errors> {
        @Override
        public CompletableFuture<Errors> applyTo(TransactionCoordinatorShard shard) {
            shard.onPrepared(transactionalId, delivery);
            return completedFuture(Errors.NONE);
        }
    }

    record MarkersAnswered(String transactionalId, long delivery, Map<TransactionPartition, MarkerResult> results)
            implements TransactionRequest<Errors> {
        @Override
        public CompletableFuture<Errors> applyTo(TransactionCoordinatorShard shard) {
            shard.onMarkersAnswered(transactionalId, delivery, results);
            return completedFuture(Errors.NONE);
        }
    }
}
