package dev.varve.storage.producer;

import dev.varve.storage.batch.Batch;

/**
 * The offsets that a batch got in the log; Kafka's LogAppendInfo.
 *
 * @param endOffset the offset after its last record
 * @param maxTimestamp its largest timestamp, which under LogAppendTime is the time of the write
 */
public record AppendInfo(long baseOffset, long endOffset, long maxTimestamp) {
    public static AppendInfo of(Batch batch) {
        return new AppendInfo(batch.baseOffset(), batch.endOffset(), batch.maxTimestamp());
    }
}
