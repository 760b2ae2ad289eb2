package dev.varve.replication.replica.io;

import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.SourceSegmentAge;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.log.Log;
import dev.varve.storage.segment.Arrival;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A follower's handling of the leader's batches: it verifies them before the Raft core sees the append, and writes them
 * when the core says so.
 */
public final class IncomingBatches {
    private IncomingBatches() {}

    /** The checksum covers neither offsets nor epoch, so those are compared with what the append says. */
    public static void check(Message.Append append) throws InvalidBatchException {
        long offset = append.records() == null
                ? append.previous().offset()
                : endOf(append.records().bytes(), append.previous(), mayHaveGaps(append));
        if (offset != append.endOffset() || offset != append.end().offset()) {
            throw new InvalidBatchException(
                    BatchError.CORRUPT, "the batches end at offset " + offset + ", and not where the append says");
        }
    }

    /** Checks batches that are to follow a position, in its epoch, and returns their end offset. */
    public static long endOf(ByteBuffer batches, OffsetAndEpoch previous, boolean gapsAllowed)
            throws InvalidBatchException {
        long offset = previous.offset();
        for (Batch batch : Batch.split(batches)) {
            boolean follows = batch.baseOffset() == offset || (gapsAllowed && batch.baseOffset() > offset);
            if (!follows || batch.leaderEpoch() != previous.epoch()) {
                throw new InvalidBatchException(
                        BatchError.CORRUPT, "the batch after offset " + offset + " has the wrong offset or epoch");
            }
            offset = batch.endOffset();
        }
        return offset;
    }

    /** Whether compaction has left offsets out of these batches. The append must have passed {@link #check}. */
    public static boolean hasGaps(Message.Append append) {
        if (append.records() == null || !mayHaveGaps(append)) {
            return false;
        }
        ByteBuffer bytes = append.records().bytes();
        long offsets = 0;
        for (int at = 0; at < bytes.limit(); at += new Batch(bytes, at).sizeInBytes()) {
            offsets += new Batch(bytes, at).lastOffsetDelta() + 1L;
        }
        return offsets < append.endOffset() - append.previous().offset();
    }

    private static boolean mayHaveGaps(Message.Append append) {
        return append.sourceAge() != null && append.sourceAge().gaps();
    }

    public static void write(Effect.Write write, Log log, long nowMs) throws IOException {
        SourceSegmentAge sourceAge = write.sourceAge();
        Arrival arrival = sourceAge == null
                ? Arrival.at(nowMs)
                : Arrival.copied(
                        sourceAge.firstMs(), sourceAge.lastMs(), sourceAge.firstAgeMs(), sourceAge.lastAgeMs(), nowMs);
        ByteBuffer bytes = write.records().bytes();
        for (int at = 0; at < bytes.limit(); ) {
            Batch batch = new Batch(bytes, at);
            if (batch.baseOffset() >= write.fromOffset()) {
                log.append(batch, arrival, nowMs);
            }
            at += batch.sizeInBytes();
        }
    }
}
