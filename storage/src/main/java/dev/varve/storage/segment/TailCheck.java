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

    /** Unless {@code pagesMayBeLost}, the page cache has lasted since the tail was written, so no sector can be missing. */
    public static boolean isTorn(Segment segment, BadBatch fault, boolean segmentsFollow, boolean pagesMayBeLost)
            throws IOException {
        int size = Math.toIntExact(segment.fileSize());
        if (size - fault.position() < Batch.HEADER_BYTES) {
            return true;
        }
        BatchScanner scanner = BatchScanner.bulk(segment.file(), fault.position(), size);
        // Pages reach the disk in any order, so intact batches may follow one that never got there.
        if (pagesMayBeLost && hasUnwrittenSector(scanner, fault.kind(), segment.endOffset())) {
            return true;
        }
        long endOffset = scanner.peek().endOffset();
        return switch (fault.kind()) {
            // A record's value may itself hold batches, so only the exact successor proves a bad length.
            case CUT_SHORT -> !intactBatchFollows(scanner, size, base -> base == endOffset);
            case BAD_HEADER, BAD_CHECKSUM ->
                !segmentsFollow && !intactBatchFollows(scanner, size, base -> base > segment.endOffset());
            case WRONG_OFFSET, WRONG_EPOCH -> false;
        };
    }

    /** Zeros count only where they can explain the fault, because intact batches hold zeros too. */
    private static boolean hasUnwrittenSector(BatchScanner scanner, BadBatch.Kind fault, long expectedOffset)
            throws IOException {
        int length = switch (fault) {
            case BAD_HEADER, CUT_SHORT -> Batch.HEADER_BYTES;
            case WRONG_OFFSET, WRONG_EPOCH -> Batch.CHECKSUMMED_FROM; // The rest matched its checksum.
            case BAD_CHECKSUM -> scanner.peek().sizeInBytes();
        };
        if (fault == BadBatch.Kind.BAD_CHECKSUM
                && TornWrite.isOneBitOff(
                        scanner.computeChecksum(), scanner.peek().storedChecksum(), length - Batch.CHECKSUMMED_FROM)) {
            return false;
        }
        int position = scanner.position();
        int inFirstSector = (int) TornWrite.sectorEnd(position + 1L) - position;
        // A batch begins with its offset, whose high bytes are zero.
        boolean beginsWithZeros =
                inFirstSector < Long.BYTES && Long.numberOfLeadingZeros(expectedOffset) >= Byte.SIZE * inFirstSector;
        int skipped = beginsWithZeros ? inFirstSector : 0;
        int end = (int) Math.min(scanner.limit(), TornWrite.sectorEnd((long) position + length)) - position;
        return TornWrite.hasUnwrittenSector(scanner.bytes(end).slice(skipped, end - skipped), position + skipped);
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
