package dev.varve.node.coordinator.transaction;

/** Where a transactional id is in its cycle, with Kafka's names and codes. */
public enum TransactionState {
    EMPTY(0, "Empty"),
    ONGOING(1, "Ongoing"),
    PREPARE_COMMIT(2, "PrepareCommit"),
    PREPARE_ABORT(3, "PrepareAbort"),
    COMPLETE_COMMIT(4, "CompleteCommit"),
    COMPLETE_ABORT(5, "CompleteAbort");

    private final byte code;
    private final String label;

    TransactionState(int code, String label) {
        this.code = (byte) code;
        this.label = label;
    }

    /** As it is stored. */
    byte code() {
        return code;
    }

    /** As clients know it. */
    public String label() {
        return label;
    }

    /** Whether the outcome is decided, and its markers are being written. */
    boolean isPrepared() {
        return this == PREPARE_COMMIT || this == PREPARE_ABORT;
    }

    /** Whether some partitions may be waiting for a marker. */
    boolean isOpen() {
        return this == ONGOING || isPrepared();
    }

    boolean isDecidedAs(boolean commit) {
        return commit
                ? this == PREPARE_COMMIT || this == COMPLETE_COMMIT
                : this == PREPARE_ABORT || this == COMPLETE_ABORT;
    }
}
