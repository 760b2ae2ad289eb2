package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;

/**
 * The size limit falls inside a segment: the batches that end within its first {@code bytes} may go. Only reading the
 * segment tells their offsets.
 */
public record SizeCut(SegmentMetadata segment, int bytes) {
    /** Where the cut is if the records are alike in size. A segment that arrived all at once is taken for one batch. */
    long estimatedOffset() {
        return segment.firstArrivalMs() == segment.lastArrivalMs()
                ? segment.baseOffset()
                : segment.baseOffset() + (segment.endOffset() - segment.baseOffset()) * bytes / segment.sizeInBytes();
    }
}
