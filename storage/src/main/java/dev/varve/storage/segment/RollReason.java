package dev.varve.storage.segment;

import java.util.Arrays;

/** Why a segment was closed. */
public enum RollReason {
    /** It is still active, or was closed by Kafka or just before a crash. */
    UNKNOWN(0, "-"),
    SIZE(1, "segment.bytes"),
    INDEX_FULL(2, "index full"),
    /** An index holds offsets as 32-bit distances from the base. */
    OFFSET_RANGE(3, "offset range"),
    /** The log start had passed all of it, or DeleteRecords had cut into it. */
    LOG_START(4, "log start"),
    SEGMENT_MS(5, "segment.ms"),
    /** Early, to keep the guarantee on time. */
    RETENTION_MS(6, "retention.ms"),
    /** Early, to keep the guarantee on size. */
    RETENTION_BYTES(7, "retention.bytes"),
    /** All of it had expired, by its record timestamps or under Kafka's rules. */
    EXPIRED(8, "all expired"),
    COMPACTION_LAG(9, "max.compaction.lag.ms"),
    /** The clock was set back, so its first arrival lay in the future. */
    CLOCK(10, "clock set back"),
    /** It seemed damaged, and only a closed segment can be repaired. */
    DAMAGE(11, "damage suspected"),
    /** It is a piece of a wider segment, into which the log start had cut. */
    SPLIT(12, "split"),
    /** Early, so that a disk budget can delete in small steps. */
    DISK_BUDGET(13, "disk budget");

    private final byte code;
    private final String label;

    RollReason(int code, String label) {
        this.code = (byte) code;
        this.label = label;
    }

    /** As the tools show it. */
    public String label() {
        return label;
    }

    /** Stored in the segment's metadata, and sent to the tools. */
    public byte code() {
        return code;
    }

    public static RollReason ofCode(int code) {
        return Arrays.stream(values())
                .filter(reason -> reason.code == code)
                .findFirst()
                .orElse(UNKNOWN);
    }
}
