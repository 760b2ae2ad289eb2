package dev.varve.storage.transaction;

import java.nio.ByteBuffer;

/**
 * What a segment's metadata says of transactions. Kafka's {@code .txnindex} has no checksum, and a lost entry would
 * show aborted records, so the file is trusted only as far as it matches this.
 *
 * <pre>
 * 0 aborts (4 bytes)   4 checksum (4)   8 lastAbortOffset   16 undecidedFrom   24 open, as OpenTransactions
 * </pre>
 *
 * @param aborts the number of entries in the index
 * @param checksum of those entries; see {@link TransactionIndex}
 * @param lastAbortOffset the last offset of the last entry, or -1
 * @param undecidedFrom the first offset of the oldest transaction that was open at a hole, and whose outcome is
 *     therefore unknown, or {@link Long#MAX_VALUE}
 * @param open those that are open at the segment's end. With them, the next segment can be indexed alone
 */
public record TransactionSummary(
        int aborts, int checksum, long lastAbortOffset, long undecidedFrom, OpenTransactions open) {
    public static final TransactionSummary NONE =
            new TransactionSummary(0, 0, -1, Long.MAX_VALUE, OpenTransactions.NONE);

    public TransactionSummary withOpen(OpenTransactions now) {
        return now.equals(open) ? this : new TransactionSummary(aborts, checksum, lastAbortOffset, undecidedFrom, now);
    }

    public ByteBuffer encode() {
        ByteBuffer list = open.encode();
        return ByteBuffer.allocate(2 * Integer.BYTES + 2 * Long.BYTES + list.remaining())
                .putInt(aborts)
                .putInt(checksum)
                .putLong(lastAbortOffset)
                .putLong(undecidedFrom)
                .put(list)
                .flip();
    }

    public static TransactionSummary readFrom(ByteBuffer source) {
        return new TransactionSummary(
                source.getInt(),
                source.getInt(),
                source.getLong(),
                source.getLong(),
                OpenTransactions.readFrom(source));
    }
}
