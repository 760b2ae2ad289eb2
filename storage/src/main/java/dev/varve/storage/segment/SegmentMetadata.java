package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionSummary;
import java.nio.ByteBuffer;

/**
 * What is known of a segment without reading it. A closed segment's is stored in its {@link SegmentMetadataFile}, and
 * the active segment's in the checkpoint.
 *
 * <pre>
 *  0 baseOffset     8 endOffset             16 nextBaseOffset   24 sizeInBytes (4 bytes)   28 minTimestamp
 * 36 maxTimestamp  44 offsetOfMaxTimestamp  52 firstArrivalMs   60 lastArrivalMs           68 tombstonesDueMs
 * 76 tombstonesEndOffset   84 rollReason (1)
 * 85 offsetEntries (4)     89 timeEntries (4)   93 bytesSinceEntry (4)   97 lastTimestamp
 * and only if it {@link #hasTransactions}:   105 a TransactionSummary
 * </pre>
 *
 * @param endOffset the offset after its last batch
 * @param nextBaseOffset where the next segment begins, which is further on only in a log that Kafka compacted
 * @param minTimestamp the smallest of its batches' first and largest timestamps: negative if a record has none, and
 *     {@link Long#MAX_VALUE} if it has no record
 * @param offsetOfMaxTimestamp the last offset of the first batch that has {@code maxTimestamp}
 * @param firstArrivalMs when the partition got the first batch, or an estimate from the files' times
 * @param tombstonesDueMs the earliest delete horizon of a batch, or {@link Long#MAX_VALUE}
 * @param tombstonesEndOffset the end of that batch
 */
public record SegmentMetadata(
        long baseOffset,
        long endOffset,
        long nextBaseOffset,
        int sizeInBytes,
        long minTimestamp,
        long maxTimestamp,
        long offsetOfMaxTimestamp,
        long firstArrivalMs,
        long lastArrivalMs,
        long tombstonesDueMs,
        long tombstonesEndOffset,
        RollReason rollReason,
        Indexes indexes,
        TransactionSummary transactions) {

    private static final int BYTES = 11 * Long.BYTES + 4 * Integer.BYTES + 1;

    /** The state that the indexes need to resume appending. */
    public record Indexes(int offsetEntries, int timeEntries, int bytesSinceEntry, long lastTimestamp) {
        public static final Indexes EMPTY = new Indexes(0, 0, 0, Batch.NO_TIMESTAMP);
    }

    public static SegmentMetadata empty(long base) {
        return empty(base, OpenTransactions.NONE);
    }

    /** Of a new segment, at whose start these transactions are open. */
    public static SegmentMetadata empty(long base, OpenTransactions open) {
        long none = Batch.NO_TIMESTAMP;
        return new SegmentMetadata(
                base,
                base,
                base,
                0,
                Long.MAX_VALUE,
                none,
                base,
                none,
                none,
                Long.MAX_VALUE,
                base,
                RollReason.UNKNOWN,
                Indexes.EMPTY,
                TransactionSummary.NONE.withOpen(open));
    }

    /** Whether it needs version 2 of the files that store it. Other segments keep version 1, which every release reads. */
    public boolean hasTransactions() {
        return !transactions.equals(TransactionSummary.NONE);
    }

    public ByteBuffer encode() {
        ByteBuffer summary = hasTransactions() ? transactions.encode() : ByteBuffer.allocate(0);
        ByteBuffer target = ByteBuffer.allocate(BYTES + summary.remaining());
        target.putLong(baseOffset).putLong(endOffset).putLong(nextBaseOffset).putInt(sizeInBytes);
        target.putLong(minTimestamp).putLong(maxTimestamp).putLong(offsetOfMaxTimestamp);
        target.putLong(firstArrivalMs).putLong(lastArrivalMs);
        target.putLong(tombstonesDueMs).putLong(tombstonesEndOffset).put(rollReason.code());
        target.putInt(indexes.offsetEntries).putInt(indexes.timeEntries).putInt(indexes.bytesSinceEntry);
        return target.putLong(indexes.lastTimestamp).put(summary).flip();
    }

    public static SegmentMetadata readFrom(ByteBuffer source, boolean hasTransactions) {
        return new SegmentMetadata(
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getInt(),
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getLong(),
                RollReason.ofCode(source.get()),
                new Indexes(source.getInt(), source.getInt(), source.getInt(), source.getLong()),
                hasTransactions ? TransactionSummary.readFrom(source) : TransactionSummary.NONE);
    }
}
