package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.TornWrite;
import java.io.IOException;
import java.util.function.LongPredicate;

/**
 * Decides whether a bad batch past the checkpoint is the torn tail of a crash. Cutting there is right
 * only then: intact batches behind a damaged one may have been acknowledged.
 */
public final class TailCheck {
    private TailCheck() {}

    public static boolean isTorn(Segment segment, Fault fault, boolean segmentsFollow) throws IOException {
        int size = Math.toIntExact(segment.fileSize());
        int position = fault.position();
        if (size - position < Batch.HEADER_BYTES) {
            return true;
        }
        BatchScanner scanner = BatchScanner.bulk(segment.file(), position, size);
        Batch header = scanner.peek();
        long endOffset = header.endOffset();
        int length = fault.kind() == Fault.Kind.BAD_HEADER || fault.kind() == Fault.Kind.CUT_SHORT
                ? Batch.HEADER_BYTES
                : header.sizeInBytes();
        // Pages reach the disk in any order, so intact batches may follow one that never got there.
        int sectors = (int) Math.min(size, TornWrite.sectorEnd((long) position + length)) - position;
        if (TornWrite.hasUnwrittenSector(scanner.bytes(sectors), position)) {
            return true;
        }
        return switch (fault.kind()) {
            // A record's value may itself hold batches, so only the exact successor proves a bad length.
            case CUT_SHORT -> !intactBatchFollows(scanner, size, base -> base == endOffset);
            case BAD_HEADER, BAD_CHECKSUM ->
                !segmentsFollow && !intactBatchFollows(scanner, size, base -> base > segment.endOffset());
            case WRONG_OFFSET, WRONG_EPOCH -> false;
        };
    }

    private static boolean intactBatchFollows(BatchScanner scanner, int size, LongPredicate baseOffsetFits)
            throws IOException {
        for (int at = scanner.position() + Batch.HEADER_BYTES; at <= size - Batch.HEADER_BYTES; at++) {
            scanner.seek(at);
            if (baseOffsetFits.test(scanner.peek().baseOffset()) && scanner.checkWhole() == null) {
                return true;
            }
        }
        return false;
    }
}
