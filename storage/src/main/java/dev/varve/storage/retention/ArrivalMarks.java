package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;
import java.util.ArrayDeque;
import java.util.List;

/**
 * Tells how far a log's records are older than {@code retention.min.ms}, more finely than its segments do. A node with a
 * large disk has wide segments, and must still permit what a node with a small one asks for. The marks are only in
 * memory: for what came before a restart, the segments decide.
 */
public final class ArrivalMarks {
    private static final int MARKS_PER_MINIMUM = 64;
    private static final long MIN_STEP_MS = 50;

    /** Every record below {@code offset} had arrived by {@code lastMs}. The mark was begun at {@code firstMs}. */
    private record Mark(long offset, long firstMs, long lastMs) {}

    /** Records below {@code offset} may go. More may at {@code risesAtMs}. */
    public record Permit(long offset, long risesAtMs) {}

    private final ArrayDeque<Mark> marks = new ArrayDeque<>(2);

    /** Call it when the consent begins, and after a truncation. */
    public void reset(List<SegmentMetadata> segments) {
        long lastMs = segments.stream()
                .filter(segment -> segment.sizeInBytes() > 0)
                .mapToLong(SegmentMetadata::lastArrivalMs)
                .max()
                .orElse(0);
        marks.clear();
        // Closed at once, so that new records do not make these look young.
        marks.add(new Mark(segments.get(segments.size() - 1).endOffset(), Long.MIN_VALUE, lastMs));
    }

    public void onAppended(long endOffset, long arrivalMs, long minMs) {
        Mark last = marks.getLast();
        long lastMs = Math.max(arrivalMs, last.lastMs());
        boolean grows = lastMs < SaturatingTime.plus(last.firstMs(), Math.max(MIN_STEP_MS, minMs / MARKS_PER_MINIMUM));
        if (grows) {
            marks.removeLast();
        }
        marks.addLast(new Mark(endOffset, grows ? last.firstMs() : lastMs, lastMs));
        // Two more than span the minimum, so that the oldest is always past it.
        if (marks.size() > MARKS_PER_MINIMUM + 3) {
            marks.removeFirst();
        }
    }

    public Permit permit(List<SegmentMetadata> segments, long logStart, BudgetConsent consent, long nowMs) {
        long offset = 0;
        long risesAtMs = SaturatingTime.NEVER;
        for (SegmentMetadata segment : segments) {
            if (segment.sizeInBytes() > 0 && segment.endOffset() > logStart) {
                if (consent.beginsAtMs(segment.lastArrivalMs()) > nowMs) {
                    risesAtMs = consent.beginsAtMs(segment.lastArrivalMs());
                    break;
                }
                offset = segment.endOffset();
            }
        }
        for (Mark mark : marks) {
            if (consent.beginsAtMs(mark.lastMs()) > nowMs) {
                return new Permit(offset, Math.min(risesAtMs, consent.beginsAtMs(mark.lastMs())));
            }
            offset = Math.max(offset, mark.offset());
        }
        return new Permit(offset, risesAtMs);
    }
}
