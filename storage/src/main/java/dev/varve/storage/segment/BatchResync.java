package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Finds the next trustworthy batch after a corrupt one, and so the extent of a {@link Hole}. */
final class BatchResync {
    /** A record's value may itself hold batches. A run that ends sooner than this, and before the file does, may be such a value. */
    private static final int MIN_RESYNC_RUN_BYTES = 2 << 20;

    private final BatchScanner scanner;
    private final BatchExpectations expectations;
    private final long endOffset;

    BatchResync(CachedFile file, int size, BatchExpectations expectations, long endOffset) {
        this.scanner = BatchScanner.bulk(file, 0, size).expecting(expectations, 0, endOffset);
        this.expectations = expectations;
        this.endOffset = endOffset;
    }

    /**
     * All the holes of a segment whose end is known. After an I/O error, the rest of the segment counts as one hole.
     */
    List<Hole> holesFrom(long baseOffset) {
        List<Hole> holes = new ArrayList<>();
        int position = 0;
        long offset = baseOffset;
        try {
            while (position < scanner.limit() || offset < endOffset) {
                scanner.seek(position, offset);
                if (scanner.checkWhole() == null) {
                    offset = scanner.peek().endOffset();
                    position += scanner.peek().sizeInBytes();
                } else {
                    Hole hole = holeAt(position, offset);
                    holes.add(hole);
                    offset = hole.toOffset();
                    position = hole.toPosition();
                }
            }
        } catch (IOException unreadable) {
            holes.add(new Hole(offset, endOffset, position, scanner.limit()));
        }
        return holes;
    }

    /** The hole that begins with a bad batch. If nothing intact follows, it ends at the end offset, known or not. */
    Hole holeAt(int position, long offset) throws IOException {
        int resume = resumeByLengths(position, offset);
        for (int at = position + Batch.HEADER_BYTES; resume < 0 && at <= scanner.limit() - Batch.HEADER_BYTES; at++) {
            int run = intactBytesAt(at, offset, Long.MIN_VALUE, MIN_RESYNC_RUN_BYTES);
            if (run >= MIN_RESYNC_RUN_BYTES || (run > 0 && at + run == scanner.limit())) {
                resume = at;
            }
        }
        if (resume < 0) {
            return new Hole(offset, endOffset, position, scanner.limit());
        }
        scanner.seek(resume);
        return new Hole(offset, scanner.peek().baseOffset(), position, resume);
    }

    /**
     * Follows the batches' length fields to the next intact batch, since most corruption leaves them alone. Returns -1
     * if they lead to none.
     */
    private int resumeByLengths(int position, long offset) throws IOException {
        long expected = offset;
        scanner.seek(position);
        while (scanner.checkShape() == null) {
            Batch bad = scanner.peek();
            int next = scanner.position() + bad.sizeInBytes();
            long claimedEnd = bad.endOffset();
            expected += bad.lastOffsetDelta() + 1L;
            // Where gaps are allowed, nothing tells which of two overlapping batches is the wrong one.
            long after = expectations.gaps() ? Math.max(offset, claimedEnd - 1) : offset;
            if (intactBytesAt(next, after, expected, 1) > 0) {
                return next;
            }
            scanner.seek(next);
        }
        return -1;
    }

    /**
     * The length of the run of intact batches here, counted up to {@code enough}. The first must begin after an offset.
     */
    private int intactBytesAt(int at, long after, long expectedBase, int enough) throws IOException {
        scanner.seek(at);
        if (scanner.checkShape() != null || scanner.peek().baseOffset() <= after) {
            return 0;
        }
        long base = scanner.peek().baseOffset();
        boolean mayFollowGap =
                expectations.gaps() && (endOffset != BatchExpectations.UNKNOWN_END || base < expectations.gapsBelow());
        scanner.seek(at, mayFollowGap ? after : base);
        // No earlier batch confirms the first one's base offset, so a later batch or the segment's end must.
        boolean confirmed = mayFollowGap || base == expectedBase;
        int batches = 0;
        while (scanner.hasBatch()
                && (scanner.position() - at < enough || (!confirmed && batches < 2))
                && scanner.checkWhole() == null) {
            scanner.advance();
            batches++;
        }
        boolean endsRight = !scanner.hasBatch() && scanner.nextOffset() == endOffset;
        return confirmed || batches > 1 || endsRight ? scanner.position() - at : 0;
    }
}
