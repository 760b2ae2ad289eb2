package dev.varve.storage.log;

import dev.varve.storage.segment.BatchExpectations;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Segment;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the positions of the active segment's newest batches, so that a reader at the log's end needs no index
 * look-up.
 */
final class RecentBatches {
    private static final int CAPACITY = 32;

    /** How long written pages are assumed to stay in the page cache. */
    private static final long WARM_MS = 10_000;

    /** Verifying more than this costs the writer more than a hand-over to another thread does. */
    private static final int MAX_BYTES = 256 << 10;

    private final long[] offsets = new long[CAPACITY];
    private final int[] positions = new int[CAPACITY];
    private final long[] writtenMs = new long[CAPACITY];
    private long added;

    void add(long offset, int position, long nowMs) {
        writtenMs[slot(added)] = nowMs;
        offsets[slot(added)] = offset;
        positions[slot(added)] = position;
        added++;
    }

    void clear() {
        added = 0;
    }

    /** Null if the batches are too old or too large to be read on the writer's thread, or are damaged. */
    @Nullable
    FileSlice slice(
            Segment active,
            BatchExpectations expectations,
            long fromOffset,
            long limitOffset,
            int maxBytes,
            long nowMs) {
        long oldest = Math.max(0, added - CAPACITY);
        long first = added - 1;
        while (first >= oldest && offsets[slot(first)] > fromOffset) {
            first--;
        }
        if (first < oldest || fromOffset >= active.endOffset() || nowMs - writtenMs[slot(first)] > WARM_MS) {
            return null;
        }
        int start = positions[slot(first)];
        long end = first + 1;
        while (end < added && offsets[slot(end)] < limitOffset && position(end + 1, active) - start <= maxBytes) {
            end++;
        }
        long endOffset = end == added ? active.endOffset() : offsets[slot(end)];
        FileSlice slice = active.slice(start, position(end, active) - start, endOffset);
        return slice.sizeInBytes() <= MAX_BYTES && slice.isIntact(expectations, offsets[slot(first)]) ? slice : null;
    }

    private int position(long batch, Segment active) {
        return batch == added ? active.sizeInBytes() : positions[slot(batch)];
    }

    private static int slot(long batch) {
        return (int) (batch % CAPACITY);
    }
}
