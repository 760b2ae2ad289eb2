package dev.varve.storage.segment;

import java.util.Arrays;

/** Why a segment was closed. */
public enum RollReason {
    /** It is still active, or was closed by Kafka or just before a crash. */
    UNKNOWN(0),
    SIZE(1),
    INDEX_FULL(2),
    /** An index holds offsets as 32-bit distances from the base. */
    OFFSET_RANGE(3),
    /** The log start had passed all of it. */
    LOG_START(4),
    SEGMENT_MS(5),
    /** Early, to keep the promise on time. */
    RETENTION_MS(6),
    /** Early, to keep the promise on size. */
    RETENTION_BYTES(7),
    /** Under Kafka's rules, all of it had expired. */
    EXPIRED(8),
    COMPACTION_LAG(9),
    /** The clock was set back, so its first arrival lay in the future. */
    CLOCK(10),
    /** It seemed damaged, and only a closed segment can be mended. */
    DAMAGE(11);

    private final byte code;

    RollReason(int code) {
        this.code = (byte) code;
    }

    /** Stored in sidecars, and sent to the tools. */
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
