package dev.varve.node.coordinator.transaction;

import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * All that is stored for a transactional id; Kafka's class of the same name.
 *
 * @param previous what the producer had before the last bump, if the same producer may go on: its retries name that.
 *     {@link ProducerEpoch#NONE} if another producer has fenced it, or once the next transaction has begun
 * @param nextProducerId the id that replaces an exhausted one when the transaction completes, or -1
 * @param bumped whether the transaction's markers have a higher epoch than its records
 * @param startMs when the last transaction began, on the wall clock, or -1
 */
public record TransactionMetadata(
        String transactionalId,
        ProducerEpoch producer,
        ProducerEpoch previous,
        long nextProducerId,
        int timeoutMs,
        TransactionState state,
        Set<TransactionPartition> partitions,
        boolean bumped,
        long startMs,
        long updateMs) {

    static TransactionMetadata initialized(
            String transactionalId, ProducerEpoch producer, ProducerEpoch previous, int timeoutMs, long nowMs) {
        return new TransactionMetadata(
                transactionalId, producer, previous, -1, timeoutMs, TransactionState.EMPTY, Set.of(), false, -1, nowMs);
    }

    /** What the client is to use from now on. */
    public ProducerEpoch granted() {
        return nextProducerId >= 0 ? new ProducerEpoch(nextProducerId, (short) 0) : producer;
    }

    /** Begins a transaction if none is open. */
    TransactionMetadata plus(Collection<TransactionPartition> more, long nowMs) {
        Set<TransactionPartition> all = new LinkedHashSet<>(partitions);
        all.addAll(more);
        return new TransactionMetadata(
                transactionalId,
                producer,
                ProducerEpoch.NONE,
                -1,
                timeoutMs,
                TransactionState.ONGOING,
                Collections.unmodifiableSet(all),
                false,
                state == TransactionState.ONGOING ? startMs : nowMs,
                nowMs);
    }

    /** Decides the outcome, and keeps the epoch. */
    TransactionMetadata prepared(boolean commit, long nowMs) {
        return new TransactionMetadata(
                transactionalId,
                producer,
                ProducerEpoch.NONE,
                -1,
                timeoutMs,
                preparedState(commit),
                partitions,
                false,
                startMs,
                nowMs);
    }

    /**
     * Decides the outcome, and bumps the epoch, so that nothing more of this transaction is taken anywhere.
     *
     * @param fence whether the producer is to be shut out, and not told the new epoch
     */
    TransactionMetadata preparedWithBump(boolean commit, boolean fence, long nextId, long nowMs) {
        return new TransactionMetadata(
                transactionalId,
                producer.bumped(),
                fence ? ProducerEpoch.NONE : producer,
                nextId,
                timeoutMs,
                preparedState(commit),
                partitions,
                true,
                state == TransactionState.ONGOING ? startMs : nowMs,
                nowMs);
    }

    private static TransactionState preparedState(boolean commit) {
        return commit ? TransactionState.PREPARE_COMMIT : TransactionState.PREPARE_ABORT;
    }

    /** Every partition has committed its marker. */
    TransactionMetadata completed(long nowMs) {
        TransactionState complete =
                state.isDecidedAs(true) ? TransactionState.COMPLETE_COMMIT : TransactionState.COMPLETE_ABORT;
        return new TransactionMetadata(
                transactionalId, granted(), previous, -1, timeoutMs, complete, Set.of(), bumped, startMs, nowMs);
    }

    TransactionMetadata withProducer(ProducerEpoch next, long nowMs) {
        return new TransactionMetadata(
                transactionalId, next, previous, -1, timeoutMs, state, partitions, bumped, startMs, nowMs);
    }
}
