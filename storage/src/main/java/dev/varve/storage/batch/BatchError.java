package dev.varve.storage.batch;

/** Why a batch cannot be appended. Each kind has its own error in Kafka's protocol. */
public enum BatchError {
    /** The framing or the checksum is wrong. */
    CORRUPT,
    /** The bytes arrived intact but are not a batch that a producer may send. */
    INVALID,
    TOO_LARGE,
    LARGER_THAN_SEGMENT,
    TIMESTAMP_OUT_OF_RANGE,
    OUT_OF_SEQUENCE,
    /** An earlier batch of this producer may yet come. The producer is to send its batches again, in order. */
    EARLIER_BATCH_MISSING,
    STALE_PRODUCER_EPOCH,
    /** The batch is not transactional, and its producer has a transaction open. */
    TRANSACTION_IS_OPEN
}
