package dev.varve.node.kafka.common;

import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.transaction.OpenTransactions;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Maps a replica's errors to Kafka's codes. A temporary condition gets a code that the Java client, librdkafka and
 * kafka-python all retry. That rules out KAFKA_STORAGE_ERROR, which kafka-python 2.0 does not know.
 */
public final class KafkaErrors {
    private KafkaErrors() {}

    public static Errors of(ReplicaError refusal) {
        return switch (refusal) {
            // A replica that has failed is opened again or replaced, and a write's outcome is unknown, as in a
            // failover.
            case NOT_LEADER, LOG_HAS_MOVED, STORAGE_FAILED -> Errors.NOT_LEADER_OR_FOLLOWER;
            case NOT_ENOUGH_REPLICAS, WRONG_MODE, DISK_FULL, REPAIRING, TOO_MANY_PRODUCERS, TOO_MANY_TRANSACTIONS ->
                Errors.NOT_ENOUGH_REPLICAS;
            case NOT_ENOUGH_REPLICAS_AFTER_APPEND -> Errors.NOT_ENOUGH_REPLICAS_AFTER_APPEND;
            case TIMED_OUT -> Errors.REQUEST_TIMED_OUT;
            case OFFSET_OUT_OF_RANGE -> Errors.OFFSET_OUT_OF_RANGE;
        };
    }

    public static Errors of(BatchError error) {
        return switch (error) {
            case CORRUPT -> Errors.CORRUPT_MESSAGE;
            case INVALID -> Errors.INVALID_RECORD;
            case TOO_LARGE -> Errors.MESSAGE_TOO_LARGE;
            case LARGER_THAN_SEGMENT -> Errors.RECORD_LIST_TOO_LARGE;
            case TIMESTAMP_OUT_OF_RANGE -> Errors.INVALID_TIMESTAMP;
            case OUT_OF_SEQUENCE -> Errors.OUT_OF_ORDER_SEQUENCE_NUMBER;
            case EARLIER_BATCH_MISSING -> Errors.NOT_ENOUGH_REPLICAS;
            case STALE_PRODUCER_EPOCH -> Errors.INVALID_PRODUCER_EPOCH;
            case TRANSACTION_IS_OPEN -> Errors.INVALID_TXN_STATE;
        };
    }

    /**
     * For a write that its transaction has not taken.
     *
     * @param knowsAbortable whether the request's version has TRANSACTION_ABORTABLE
     * @param retriable the API's code for "try again"
     */
    public static Errors of(Enrolment.Reason refusal, boolean knowsAbortable, Errors retriable) {
        return switch (refusal) {
            case NOT_IN_TRANSACTION -> knowsAbortable ? Errors.TRANSACTION_ABORTABLE : Errors.INVALID_TXN_STATE;
            case WRONG_PRODUCER_ID -> Errors.INVALID_PRODUCER_ID_MAPPING;
            case FENCED -> Errors.INVALID_PRODUCER_EPOCH;
            case TOO_LARGE -> Errors.POLICY_VIOLATION;
            case UNAVAILABLE -> retriable;
        };
    }

    /** The cause, where the code alone would mislead. */
    public static @Nullable String messageOf(ReplicaError refusal) {
        return switch (refusal) {
            case DISK_FULL -> "The leader's disk is full.";
            case WRONG_MODE -> "The topic is being promoted, and takes writes in a moment.";
            case REPAIRING -> "The leader is repairing damaged records.";
            case STORAGE_FAILED -> "The leader's replica has failed.";
            case TOO_MANY_PRODUCERS ->
                "This topic has used up its share of the node's memory for idempotent producers.";
            case TOO_MANY_TRANSACTIONS ->
                "The partition has %d open transactions, which is the most that it may have."
                        .formatted(OpenTransactions.MAX);
            default -> null;
        };
    }
}
