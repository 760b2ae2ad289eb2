package dev.varve.replication.replica;

/** Why a replica did not do as asked. */
public enum ReplicaError {
    /** For a write, the outcome is unknown: it may have been appended, and may yet commit. */
    NOT_LEADER,
    /** There is no memory for one more idempotent producer, and this is a new one. */
    TOO_MANY_PRODUCERS,
    /** The partition has as many open transactions as it may, and this is another. */
    TOO_MANY_TRANSACTIONS,
    /** The replica's disk has only its reserve left. */
    DISK_FULL,
    /** The replica is fetching damaged records again, and needs them to tell a retry from a new batch. */
    REPAIRING,
    /** The partition's {@link WriteMode} does not allow this writer, or is not known to. */
    WRONG_MODE,
    NOT_ENOUGH_REPLICAS,
    /** Appended, with an unknown outcome. */
    NOT_ENOUGH_REPLICAS_AFTER_APPEND,
    /** Appended, with an unknown outcome. */
    TIMED_OUT,
    /** The log no longer ends where a conditional write expected, or a segment went while it was being read. */
    LOG_HAS_MOVED,
    OFFSET_OUT_OF_RANGE,
    STORAGE_FAILED
}
