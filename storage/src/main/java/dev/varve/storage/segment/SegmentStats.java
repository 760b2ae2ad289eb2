package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.transaction.TransactionSummary;

/** The running totals of a segment's batch headers: its end, its size and its timestamps. */
final class SegmentStats {
    long endOffset;
    int sizeInBytes;
    long minTimestamp;
    long maxTimestamp;
    long offsetOfMaxTimestamp;
    long tombstonesDueMs;
    long tombstonesEndOffset;

    SegmentStats(SegmentMetadata metadata) {
        endOffset = metadata.endOffset();
        sizeInBytes = metadata.sizeInBytes();
        minTimestamp = metadata.minTimestamp();
        maxTimestamp = metadata.maxTimestamp();
        offsetOfMaxTimestamp = metadata.offsetOfMaxTimestamp();
        tombstonesDueMs = metadata.tombstonesDueMs();
        tombstonesEndOffset = metadata.tombstonesEndOffset();
    }

    /** Steps over a hole. Its timestamps are unknown, so the segment then ages from its arrival. */
    void skip(Hole hole) {
        sizeInBytes = hole.toPosition();
        endOffset = hole.toOffset();
        minTimestamp = Batch.NO_TIMESTAMP;
    }

    void add(Batch batch) {
        if (batch.maxTimestamp() > maxTimestamp) {
            maxTimestamp = batch.maxTimestamp();
            offsetOfMaxTimestamp = batch.lastOffset();
        }
        if (batch.recordCount() > 0) {
            boolean firstIsARecords = !batch.usesLogAppendTime() && !batch.hasDeleteHorizon();
            minTimestamp = Math.min(
                    minTimestamp,
                    Math.min(batch.maxTimestamp(), firstIsARecords ? batch.firstTimestamp() : Long.MAX_VALUE));
        }
        if (batch.hasDeleteHorizon() && batch.deleteHorizonMs() < tombstonesDueMs) {
            tombstonesDueMs = batch.deleteHorizonMs();
            tombstonesEndOffset = batch.endOffset();
        }
        sizeInBytes += batch.sizeInBytes();
        endOffset = batch.endOffset();
    }

    SegmentMetadata toMetadata(
            long baseOffset,
            long nextBaseOffset,
            long firstArrivalMs,
            long lastArrivalMs,
            RollReason rollReason,
            SegmentMetadata.Indexes indexes,
            TransactionSummary transactions) {
        return new SegmentMetadata(
                baseOffset,
                endOffset,
                Math.max(endOffset, nextBaseOffset),
                sizeInBytes,
                minTimestamp,
                maxTimestamp,
                offsetOfMaxTimestamp,
                firstArrivalMs,
                lastArrivalMs,
                tombstonesDueMs,
                tombstonesEndOffset,
                rollReason,
                indexes,
                transactions);
    }
}
