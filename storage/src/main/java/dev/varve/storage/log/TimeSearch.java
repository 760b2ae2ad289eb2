package dev.varve.storage.log;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.segment.SegmentReader;
import dev.varve.storage.segment.TimedOffset;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Finds offsets by timestamp, for ListOffsets, in a snapshot of a log's segments. The searches block on the disk, and
 * may run on any thread.
 */
public final class TimeSearch {
    private final List<SegmentReader> segments;
    private final long fromOffset;
    private final long limitOffset;

    TimeSearch(List<SegmentReader> segments, long fromOffset, long limitOffset) {
        this.segments = segments;
        this.fromOffset = fromOffset;
        this.limitOffset = limitOffset;
    }

    /** The first record whose timestamp is this one or later. */
    public Optional<TimedOffset> firstAtOrAfter(long timestamp) throws IOException {
        for (SegmentReader segment : segments) {
            Optional<TimedOffset> found = segment.firstAtOrAfter(timestamp, fromOffset, limitOffset);
            if (found.isPresent()) {
                return found;
            }
        }
        return Optional.empty();
    }

    /** The first record that has the largest timestamp. */
    public Optional<TimedOffset> latest() throws IOException {
        long largest = Batch.NO_TIMESTAMP;
        for (SegmentReader segment : segments) {
            largest = Math.max(largest, segment.largestTimestamp(fromOffset, limitOffset));
        }
        return largest == Batch.NO_TIMESTAMP ? Optional.empty() : firstAtOrAfter(largest);
    }
}
