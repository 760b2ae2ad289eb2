package dev.varve.storage.transaction;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * An entry of a {@link TransactionIndex}; Kafka's AbortedTxn.
 *
 * <pre>
 * 0 version, which is 0 (2 bytes)   2 producerId   10 firstOffset   18 lastOffset   26 stableOffset
 * </pre>
 *
 * @param lastOffset that of its marker
 * @param stableOffset every transaction that began below this had ended when this one did
 */
public record AbortedTransaction(long producerId, long firstOffset, long lastOffset, long stableOffset) {
    public static final int BYTES = Short.BYTES + 4 * Long.BYTES;

    /** Whether it has offsets from {@code from} up to, and not including, {@code to}. */
    public boolean overlaps(long from, long to) {
        return lastOffset >= from && firstOffset < to;
    }

    ByteBuffer encode() {
        return ByteBuffer.allocate(BYTES)
                .putShort((short) 0)
                .putLong(producerId)
                .putLong(firstOffset)
                .putLong(lastOffset)
                .putLong(stableOffset)
                .flip();
    }

    /** Decodes the whole entries in a buffer, and checks nothing. */
    public static List<AbortedTransaction> decodeAll(ByteBuffer entries) {
        List<AbortedTransaction> all = new ArrayList<>();
        for (int at = entries.position(); at + BYTES <= entries.limit(); at += BYTES) {
            ByteBuffer fields = entries.slice(at + Short.BYTES, BYTES - Short.BYTES);
            all.add(new AbortedTransaction(fields.getLong(), fields.getLong(), fields.getLong(), fields.getLong()));
        }
        return all;
    }
}
