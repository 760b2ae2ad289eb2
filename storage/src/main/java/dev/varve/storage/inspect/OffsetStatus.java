package dev.varve.storage.inspect;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.segment.FileSlice;
import java.io.IOException;

/**
 * The first record at or after an offset, which tells whether compaction has removed that offset.
 *
 * @param offset the record's offset, or the end of the searched batches if they hold none
 * @param deleteHorizonMs for a tombstone that compaction has seen, when it may go; otherwise -1
 */
public record OffsetStatus(long offset, boolean tombstone, long deleteHorizonMs) {
    public static final int READ_BYTES = 64 << 10;

    /** Looks in batches that were read from that offset on. */
    public static OffsetStatus in(FileSlice slice, long offset) throws IOException {
        try {
            for (Batch batch : Batch.split(slice.copy())) {
                for (Records records = new Records(batch); records.next(); ) {
                    if (records.offset() >= offset) {
                        return new OffsetStatus(
                                records.offset(),
                                records.isTombstone(),
                                records.isTombstone() && batch.hasDeleteHorizon() ? batch.deleteHorizonMs() : -1);
                    }
                }
            }
            return new OffsetStatus(slice.endOffset(), false, -1);
        } catch (InvalidBatchException e) {
            throw new DamageException(slice.file().path(), slice.position(), String.valueOf(e.getMessage()));
        }
    }
}
