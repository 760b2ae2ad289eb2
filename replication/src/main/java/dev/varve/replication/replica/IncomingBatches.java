package dev.varve.replication.replica;

import dev.varve.replication.core.Effect;
import dev.varve.replication.core.Message;
import dev.varve.replication.core.Origin;
import dev.varve.storage.Log;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.Defect;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.segment.Arrival;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Checks a leader's batches before the protocol hears of them, and writes them after. */
final class IncomingBatches {
    private IncomingBatches() {}

    /** The checksum covers neither offsets nor epoch, so those are held against what the append says. */
    static void check(Message.Append append) throws InvalidBatchException {
        boolean gapsAllowed = mayHaveGaps(append);
        long offset = append.previous().offset();
        if (append.records() != null) {
            for (Batch batch : Batch.split(append.records().bytes())) {
                boolean follows = batch.baseOffset() == offset || (gapsAllowed && batch.baseOffset() > offset);
                if (!follows || batch.leaderEpoch() != append.previous().epoch()) {
                    throw new InvalidBatchException(
                            Defect.CORRUPT, "the batch after offset " + offset + " has the wrong offset or epoch");
                }
                offset = batch.endOffset();
            }
        }
        if (offset != append.endOffset() || offset != append.end().offset()) {
            throw new InvalidBatchException(
                    Defect.CORRUPT, "the batches end at offset " + offset + ", and not where the append says");
        }
    }

    static boolean mayHaveGaps(Message.Append append) {
        return append.origin() != null && append.origin().gaps();
    }

    static void write(Effect.Write write, Log log, long nowMs) throws IOException {
        Origin origin = write.origin();
        Arrival arrival = origin == null
                ? Arrival.at(nowMs)
                : Arrival.copied(origin.firstMs(), origin.lastMs(), origin.firstAgeMs(), origin.lastAgeMs(), nowMs);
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
