package dev.varve.replication.replica.transaction;

import java.util.function.Consumer;

/**
 * The way to ask a transaction's coordinator whether a partition is part of it; Kafka's AddPartitionsToTxnManager. Under
 * KIP-890's protocol the question adds the partition. Under the older one the client must have added it.
 */
@FunctionalInterface
public interface Enrolment {
    /** Calls {@code replyTo} exactly once, on any thread, within a bounded time. It may be asked again. */
    void ask(Consumer<Answer> replyTo);

    sealed interface Answer {}

    /** The coordinator has committed that it will send this partition a marker. */
    record Enrolled(int coordinatorEpoch) implements Answer {}

    record Refused(Reason reason, String message) implements Answer {}

    enum Reason {
        /** The producer has no transaction open, or has not added this partition to it. */
        NOT_IN_TRANSACTION,
        /** The producer id is not that of the transactional id. */
        WRONG_PRODUCER_ID,
        /** The transactional id has a later epoch. */
        FENCED,
        /** The transaction has as many partitions as it may. */
        TOO_LARGE,
        /** Nothing is known, and the client is to try again. */
        UNAVAILABLE
    }
}
