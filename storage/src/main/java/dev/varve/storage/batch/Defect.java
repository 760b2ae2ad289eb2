package dev.varve.storage.batch;

/** Why a batch cannot be appended. Each kind has its own error in Kafka's protocol. */
public enum Defect {
    /** The framing or the checksum is wrong. */
    CORRUPT,
    /** The bytes arrived intact but are not a batch that a producer may send. */
    INVALID,
    TOO_LARGE,
    LARGER_THAN_SEGMENT,
    TIMESTAMP_OUT_OF_RANGE,
    OUT_OF_SEQUENCE,
    STALE_PRODUCER_EPOCH
}
