package dev.varve.node.api;

import dev.varve.replication.replica.Refusal;
import dev.varve.storage.batch.Defect;
import org.apache.kafka.common.protocol.Errors;

/** Kafka's error code for each way in which a replica says no. */
final class KafkaErrors {
    private KafkaErrors() {}

    static Errors of(Refusal refusal) {
        return switch (refusal) {
            case NOT_LEADER, LOG_HAS_MOVED -> Errors.NOT_LEADER_OR_FOLLOWER;
            case NOT_ENOUGH_REPLICAS -> Errors.NOT_ENOUGH_REPLICAS;
            case NOT_ENOUGH_REPLICAS_AFTER_APPEND -> Errors.NOT_ENOUGH_REPLICAS_AFTER_APPEND;
            case TIMED_OUT -> Errors.REQUEST_TIMED_OUT;
            case OFFSET_OUT_OF_RANGE -> Errors.OFFSET_OUT_OF_RANGE;
            case STORAGE_FAILED, TOO_MANY_PRODUCERS -> Errors.KAFKA_STORAGE_ERROR;
        };
    }

    static Errors of(Defect defect) {
        return switch (defect) {
            case CORRUPT -> Errors.CORRUPT_MESSAGE;
            case INVALID -> Errors.INVALID_RECORD;
            case TOO_LARGE -> Errors.MESSAGE_TOO_LARGE;
            case LARGER_THAN_SEGMENT -> Errors.RECORD_LIST_TOO_LARGE;
            case TIMESTAMP_OUT_OF_RANGE -> Errors.INVALID_TIMESTAMP;
            case OUT_OF_SEQUENCE -> Errors.OUT_OF_ORDER_SEQUENCE_NUMBER;
            case STALE_PRODUCER_EPOCH -> Errors.INVALID_PRODUCER_EPOCH;
        };
    }

    /** A client too old to know the storage error would take it for fatal. */
    static Errors retriable(Errors error, boolean knowsStorageError) {
        return error == Errors.KAFKA_STORAGE_ERROR && !knowsStorageError ? Errors.NOT_LEADER_OR_FOLLOWER : error;
    }
}
