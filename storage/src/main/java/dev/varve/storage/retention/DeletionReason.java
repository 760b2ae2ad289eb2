package dev.varve.storage.retention;

import java.util.Arrays;

/** Why a log start moved. */
public enum DeletionReason {
    /** It has never moved, or Kafka moved it. */
    UNKNOWN(0),
    AGE(1),
    SIZE(2),
    /** DeleteRecords, or a snapshot of the metadata. */
    REQUEST(3),
    /** A node was short of space, and the records were older than {@code retention.min.ms}. Its limit is that node's id. */
    DISK_BUDGET(4),
    /** Like {@link #AGE}, and the groups of {@code retention.groups} had committed past the records. */
    CONSUMED(5);

    private final int code;

    DeletionReason(int code) {
        this.code = code;
    }

    /** Stored, and sent to peers. */
    public int code() {
        return code;
    }

    public static DeletionReason ofCode(int code) {
        return Arrays.stream(values())
                .filter(cause -> cause.code == code)
                .findFirst()
                .orElse(UNKNOWN);
    }
}
