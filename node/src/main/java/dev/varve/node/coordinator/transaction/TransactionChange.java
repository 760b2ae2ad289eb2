package dev.varve.node.coordinator.transaction;

import dev.varve.node.coordinator.ClientInfo;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;

/**
 * The requests that change a transactional id, and the rule of each as a pure function; most of Kafka's
 * TransactionCoordinator. A rule refuses by throwing an {@link ApiException}.
 */
public sealed interface TransactionChange extends TransactionRequest<TransactionChange.Granted> {
    /** The most partitions in one transaction. */
    int MAX_PARTITIONS = 10_000;

    /** Stands for a spare producer id that has not been fetched. See {@link ProducerIdNeededException}. */
    long NO_SPARE_ID = -1;

    record Granted(ProducerEpoch producer, int coordinatorEpoch) {}

    String transactionalId();

    /** Whether it must wait until the markers of a prepared transaction are written. */
    boolean waitsFor(TransactionMetadata prepared);

    TransactionMetadata apply(TransactionMetadata current, long nowMs);

    default TransactionMetadata applyToUnknownId(long nowMs) {
        throw Errors.INVALID_PRODUCER_ID_MAPPING.exception("The transactional id is not known. It may have expired.");
    }

    @Override
    default CompletableFuture<Granted> applyTo(TransactionCoordinatorShard shard) {
        return shard.change(this);
    }

    /**
     * InitProducerId. If a transaction is open, it aborts that, and is applied again afterwards.
     *
     * @param expected what a running producer has now, or {@link ProducerEpoch#NONE} for one that is starting
     */
    record Init(String transactionalId, int timeoutMs, ProducerEpoch expected, ClientInfo caller, long spareId)
            implements TransactionChange {
        @Override
        public boolean waitsFor(TransactionMetadata prepared) {
            return true;
        }

        @Override
        public TransactionMetadata applyToUnknownId(long nowMs) {
            return TransactionMetadata.initialized(transactionalId, firstEpochOf(spareId), expected, timeoutMs, nowMs);
        }

        @Override
        public TransactionMetadata apply(TransactionMetadata current, long nowMs) {
            boolean starting = expected.equals(ProducerEpoch.NONE);
            boolean retry = !starting && expected.equals(current.previous());
            if (!starting && !retry && !expected.equals(current.producer())) {
                throw fenced();
            }
            if (current.state() == TransactionState.ONGOING) {
                return current.preparedWithBump(false, /* fence= */ starting, -1, nowMs);
            }
            ProducerEpoch next = retry || current.producer().isExhausted()
                    ? current.producer()
                    : current.producer().bumped();
            return TransactionMetadata.initialized(
                    transactionalId, next.isExhausted() ? firstEpochOf(spareId) : next, expected, timeoutMs, nowMs);
        }
    }

    /**
     * AddPartitionsToTxn and AddOffsetsToTxn, or under KIP-890 the first write to a partition.
     *
     * @param connectedAtMs when the client's connection was opened, on the monotonic clock, or {@link Long#MIN_VALUE}
     */
    record AddPartitions(
            String transactionalId, ProducerEpoch producer, List<TransactionPartition> partitions, long connectedAtMs)
            implements TransactionChange {
        @Override
        public boolean waitsFor(TransactionMetadata prepared) {
            return true;
        }

        @Override
        public TransactionMetadata apply(TransactionMetadata current, long nowMs) {
            requireCurrent(producer, current);
            TransactionMetadata next = current.plus(partitions, nowMs);
            if (next.partitions().size() > MAX_PARTITIONS) {
                throw Errors.POLICY_VIOLATION.exception(
                        "A transaction may have at most %d partitions.".formatted(MAX_PARTITIONS));
            }
            return next;
        }
    }

    /** Under the older protocol, a leader's question whether the client has added its partition. It changes nothing. */
    record Verify(String transactionalId, ProducerEpoch producer, List<TransactionPartition> partitions)
            implements TransactionChange {
        /** The write is for the transaction that has ended, and must not be let into the next one. */
        @Override
        public boolean waitsFor(TransactionMetadata prepared) {
            return false;
        }

        @Override
        public TransactionMetadata apply(TransactionMetadata current, long nowMs) {
            requireCurrent(producer, current);
            if (current.state() != TransactionState.ONGOING
                    || !current.partitions().containsAll(partitions)) {
                throw Errors.TRANSACTION_ABORTABLE.exception(
                        "The partition has not been added to an open transaction.");
            }
            return current;
        }
    }

    /** EndTxn before version 5. The producer keeps its epoch, so a retry looks like the next transaction's request. */
    record EndInSameEpoch(String transactionalId, ProducerEpoch producer, boolean commit, long connectedAtMs)
            implements TransactionChange {
        @Override
        public boolean waitsFor(TransactionMetadata prepared) {
            return false;
        }

        @Override
        public TransactionMetadata apply(TransactionMetadata current, long nowMs) {
            requireCurrent(producer, current);
            return current.state() == TransactionState.ONGOING
                    ? current.prepared(commit, nowMs)
                    : requireDecided(current, commit);
        }
    }

    /** EndTxn under KIP-890. Each transaction has its own epoch, so a retry names the previous one. */
    record EndWithBump(String transactionalId, ProducerEpoch producer, boolean commit, long spareId)
            implements TransactionChange {
        @Override
        public boolean waitsFor(TransactionMetadata prepared) {
            return !isRetry(prepared) || prepared.granted().isExhausted();
        }

        private boolean isRetry(TransactionMetadata current) {
            return current.bumped() && producer.equals(current.previous()) && !producer.equals(ProducerEpoch.NONE);
        }

        @Override
        public TransactionMetadata apply(TransactionMetadata current, long nowMs) {
            if (isRetry(current)) {
                requireDecided(current, commit);
                // A timeout uses the last epoch up without taking a new id.
                return current.granted().isExhausted() ? current.withProducer(firstEpochOf(spareId), nowMs) : current;
            }
            requireCurrent(producer, current);
            // A client that does not know whether its first write has arrived aborts all the same.
            if (commit && current.state() != TransactionState.ONGOING) {
                throw Errors.INVALID_TXN_STATE.exception("The producer has no transaction open.");
            }
            long nextId =
                    producer.bumped().isExhausted() ? firstEpochOf(spareId).producerId() : -1;
            return current.preparedWithBump(commit, /* fence= */ false, nextId, nowMs);
        }
    }

    private static void requireCurrent(ProducerEpoch producer, TransactionMetadata current) {
        if (producer.producerId() != current.producer().producerId()) {
            throw Errors.INVALID_PRODUCER_ID_MAPPING.exception("The transactional id has another producer id.");
        }
        if (producer.epoch() != current.producer().epoch() || producer.isExhausted()) {
            throw fenced();
        }
    }

    private static TransactionMetadata requireDecided(TransactionMetadata current, boolean commit) {
        if (!current.state().isDecidedAs(commit)) {
            throw Errors.INVALID_TXN_STATE.exception(
                    "The transaction is in the state " + current.state().label() + ".");
        }
        return current;
    }

    private static ApiException fenced() {
        return Errors.PRODUCER_FENCED.exception(
                "The transaction has timed out, or a newer producer has the same transactional id.");
    }

    private static ProducerEpoch firstEpochOf(long spareId) {
        if (spareId == NO_SPARE_ID) {
            throw new ProducerIdNeededException();
        }
        return new ProducerEpoch(spareId, (short) 0);
    }
}
