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
    /** The log's owner asked for it. */
    REQUESTED(4);

    /** Stored in sidecars. */
    final byte code;

    RollReason(int code) {
        this.code = (byte) code;
    }

    static RollReason ofCode(byte code) {
        return Arrays.stream(values())
                .filter(reason -> reason.code == code)
                .findFirst()
                .orElse(UNKNOWN);
    }
}
