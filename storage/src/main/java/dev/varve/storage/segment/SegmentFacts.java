package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import java.nio.ByteBuffer;

/**
 * What is known of a segment without reading it. A closed segment's facts are its sidecar; the active
 * one's are in the checkpoint.
 *
 * @param endOffset the offset after its last batch
 * @param nextBaseOffset where the next segment begins, which is further on only in a log that Kafka compacted
 * @param offsetOfMaxTimestamp the last offset of the first batch that has {@code maxTimestamp}
 * @param firstArrivalMs when this node got the first batch, or the file's mtime if that is not known
 * @param bytesSinceIndexEntry with the three counts around it, what the indexes need to carry on
 */
public record SegmentFacts(
        long baseOffset,
        long endOffset,
        long nextBaseOffset,
        int sizeInBytes,
        long maxTimestamp,
        long offsetOfMaxTimestamp,
        long firstArrivalMs,
        long lastArrivalMs,
        int offsetIndexEntries,
        int timeIndexEntries,
        int bytesSinceIndexEntry,
        long lastIndexedTimestamp,
        RollReason rollReason) {
    public static final int BYTES = 8 * Long.BYTES + 4 * Integer.BYTES + 1;

    public static SegmentFacts empty(long base) {
        long none = Batch.NO_TIMESTAMP;
        return new SegmentFacts(base, base, base, 0, none, base, none, none, 0, 0, 0, none, RollReason.UNKNOWN);
    }

    public void writeTo(ByteBuffer target) {
        target.putLong(baseOffset).putLong(endOffset).putLong(nextBaseOffset).putInt(sizeInBytes);
        target.putLong(maxTimestamp)
                .putLong(offsetOfMaxTimestamp)
                .putLong(firstArrivalMs)
                .putLong(lastArrivalMs);
        target.putInt(offsetIndexEntries).putInt(timeIndexEntries).putInt(bytesSinceIndexEntry);
        target.putLong(lastIndexedTimestamp).put(rollReason.code);
    }

    public static SegmentFacts readFrom(ByteBuffer source) {
        return new SegmentFacts(
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getInt(),
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getLong(),
                source.getInt(),
                source.getInt(),
                source.getInt(),
                source.getLong(),
                RollReason.ofCode(source.get()));
    }
}
