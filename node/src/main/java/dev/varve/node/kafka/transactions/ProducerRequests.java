package dev.varve.node.kafka.transactions;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.controller.ProducerIds;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.transaction.ProducerEpoch;
import dev.varve.node.coordinator.transaction.ProducerIdNeededException;
import dev.varve.node.coordinator.transaction.TransactionChange;
import dev.varve.node.coordinator.transaction.TransactionCoordinatorShard;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import org.apache.kafka.common.protocol.Errors;

/** Passes a producer's requests to the transaction coordinator, and gives their errors in the form that a version knows. */
public record ProducerRequests(CoordinatorClient<TransactionCoordinatorShard> coordinator, ProducerIds ids) {
    /** A result, or with {@link ProducerEpoch#NONE} a refusal. */
    record Outcome(Errors error, ProducerEpoch producer) {
        static Outcome refused(Errors error) {
            return new Outcome(error, ProducerEpoch.NONE);
        }

        /** Older versions report a fenced producer as one with the wrong epoch. */
        short errorCode(boolean knowsFenced) {
            return (error == Errors.PRODUCER_FENCED && !knowsFenced ? Errors.INVALID_PRODUCER_EPOCH : error).code();
        }
    }

    /** Never fails. {@code change} is given a spare producer id only if the coordinator turns out to need one. */
    CompletableFuture<Outcome> send(LongFunction<TransactionChange> change) {
        TransactionChange first = change.apply(TransactionChange.NO_SPARE_ID);
        String id = first.transactionalId();
        if (id.isEmpty() || id.length() > ClientInfo.MAX_NAME_CHARS) {
            return completedFuture(Outcome.refused(Errors.INVALID_REQUEST));
        }
        return coordinator
                .ask(id, first)
                .exceptionallyCompose(refusal -> refusal instanceof ProducerIdNeededException
                        ? ids.next()
                                .thenCompose(spare -> spare.isPresent()
                                        ? coordinator.ask(id, change.apply(spare.getAsLong()))
                                        : failedFuture(Errors.COORDINATOR_LOAD_IN_PROGRESS.exception()))
                        : failedFuture(refusal))
                .thenApply(granted -> new Outcome(Errors.NONE, granted.producer()))
                .exceptionally(refusal -> Outcome.refused(Errors.forException(refusal)));
    }
}
