package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Chooses what one data directory gives up to stay within its budget: the oldest records that their topics' consent
 * covers, across all replicas. It is a pure function, and deletes nothing. A majority of each partition must still permit
 * what it wants.
 *
 * @param overheadBytes what a segment takes besides its batches
 */
public record DiskBudgetPlanner(long budgetBytes, int overheadBytes) {
    /** The share of the budget at which it begins. */
    public static final double HIGH = 0.95;

    /** The share that it aims at. */
    public static final double LOW = 0.9;

    private static final int MAX_SEGMENTS = 20_000;
    private static final long SMALL_SEGMENT_BYTES = 8 << 20;
    private static final long MIN_SEGMENT_BYTES = 1024;

    /**
     * One replica of a consenting topic.
     *
     * @param permittedBelow the committed offset below which its records are older than the minimum
     * @param deletedBytes in {@code .deleted} files
     * @param maySplit false while it cannot free a part of a segment
     * @param wantedBelow what an earlier plan wants of it, or 0
     * @param slow whether its partition has no leader, or has lately not deleted what was wanted. It is asked last
     */
    public record Replica(
            List<SegmentMetadata> segments,
            long nowMs,
            long logStart,
            long permittedBelow,
            long deletedBytes,
            boolean maySplit,
            long wantedBelow,
            boolean slow) {}

    /**
     * What is to go next.
     *
     * @param wantedBelow for the replicas that are to give up more than before
     * @param horizonMs the latest arrival among that
     * @param releasableBytes all that is going, or could
     */
    public record Plan<K>(Map<K, Long> wantedBelow, long horizonMs, long releasableBytes) {}

    /** Records of one segment that could go next. */
    private record Candidate<K>(K key, Replica replica, long fromOffset, long endOffset, long bytes, long arrivalMs) {}

    /**
     * The largest segment of a consenting replica. One is at most 1% of the budget, so that a step overshoots little. All
     * active ones together are about 2%, unless that would make segments tiny or too many. It is a power of two, so that it
     * seldom changes.
     */
    public long segmentBytes(int replicas) {
        long least = Math.max(SMALL_SEGMENT_BYTES, budgetBytes / MAX_SEGMENTS);
        long bytes = Math.min(budgetBytes / 100, Math.max(least, budgetBytes / 50 / Math.max(1, replicas)));
        return Long.highestOneBit(Math.max(MIN_SEGMENT_BYTES, bytes));
    }

    public <K> Plan<K> plan(Map<K, Replica> replicas, long usedBytes) {
        List<Candidate<K>> candidates = new ArrayList<>();
        long going = 0;
        for (Map.Entry<K, Replica> each : replicas.entrySet()) {
            going += survey(each.getKey(), each.getValue(), usedBytes > budgetBytes, candidates);
        }
        long releasable =
                going + candidates.stream().mapToLong(Candidate::bytes).sum();
        long needed = usedBytes - going < HIGH * budgetBytes ? 0 : usedBytes - going - (long) (LOW * budgetBytes);
        candidates.sort(Comparator.<Candidate<K>, Boolean>comparing(
                        each -> each.replica().slow())
                .thenComparingLong(Candidate::arrivalMs));

        Map<K, Long> wanted = new LinkedHashMap<>();
        long horizonMs = Long.MIN_VALUE;
        for (int at = 0; at < candidates.size() && needed > 0; at++) {
            Candidate<K> next = candidates.get(at);
            // A segment from before the consent can be far larger than the need.
            boolean inPart =
                    next.bytes() - needed > budgetBytes / 50 && next.replica().maySplit();
            long offsets = next.endOffset() - next.fromOffset();
            wanted.put(
                    next.key(),
                    next.fromOffset()
                            + (inPart ? (long) Math.ceil((double) offsets * needed / next.bytes()) : offsets));
            horizonMs = inPart ? horizonMs : Math.max(horizonMs, next.arrivalMs());
            needed -= next.bytes();
        }
        return new Plan<>(wanted, horizonMs, releasable);
    }

    /** The bytes of one replica that are going, or could. */
    public long releasableBytes(Replica replica) {
        List<Candidate<Boolean>> candidates = new ArrayList<>();
        return survey(true, replica, true, candidates)
                + candidates.stream().mapToLong(Candidate::bytes).sum();
    }

    /** Adds a replica's candidates, oldest first, and returns the bytes that are going already. */
    private <K> long survey(K key, Replica replica, boolean overBudget, List<Candidate<K>> candidates) {
        long going = replica.deletedBytes();
        long[] arrivalsMs = lastArrivals(replica.segments(), replica.nowMs());
        for (int at = 0; at < arrivalsMs.length; at++) {
            SegmentMetadata segment = replica.segments().get(at);
            if (segment.sizeInBytes() == 0) {
                continue;
            }
            long wantedEnd = Math.max(segment.baseOffset(), Math.min(segment.endOffset(), replica.wantedBelow()));
            long end = Math.min(segment.endOffset(), Math.max(replica.logStart(), replica.permittedBelow()));
            // The copy of a split is on the disk too, so the whole segment counts as going.
            boolean splitting = wantedEnd > segment.baseOffset() && replica.logStart() >= replica.wantedBelow();
            if (segment.endOffset() <= Math.max(replica.logStart(), replica.wantedBelow()) || splitting) {
                going += bytesBelow(segment.endOffset(), segment);
                continue;
            }
            going += bytesBelow(wantedEnd, segment);
            long bytes = bytesBelow(end, segment) - bytesBelow(wantedEnd, segment);
            // A split copies the rest of the segment, which a small gain is not worth while there is room.
            if (bytes > 0
                    && (end == segment.endOffset()
                            || (replica.maySplit() && (overBudget || bytes > segment.sizeInBytes() / 4)))) {
                candidates.add(new Candidate<>(key, replica, wantedEnd, end, bytes, arrivalsMs[at]));
            }
            if (end < segment.endOffset()) {
                break;
            }
        }
        return going;
    }

    /**
     * The end of the oldest segments that are past the minimum. Unlike a replica's vote, it sees through a clock that was set
     * back, which would keep the directory from asking. A wrong guess is harmless, since a majority must agree.
     */
    public static long oldEnoughBelow(List<SegmentMetadata> segments, BudgetConsent consent, long nowMs) {
        long[] arrivalsMs = lastArrivals(segments, nowMs);
        return IntStream.range(0, arrivalsMs.length)
                .takeWhile(at -> consent.beginsAtMs(arrivalsMs[at]) <= nowMs)
                .mapToLong(at -> segments.get(at).endOffset())
                .max()
                .orElse(0);
    }

    /** In rising order. Where a time is later than the next, the clock went back by that much, so all before it are moved too. */
    private static long[] lastArrivals(List<SegmentMetadata> segments, long nowMs) {
        long[] arrivalsMs = new long[segments.size()];
        long nextMs = nowMs;
        long setBackMs = 0;
        for (int at = arrivalsMs.length - 1; at >= 0; at--) {
            if (segments.get(at).sizeInBytes() > 0) {
                setBackMs += Math.max(0, segments.get(at).lastArrivalMs() - nextMs);
                nextMs = segments.get(at).lastArrivalMs();
            }
            arrivalsMs[at] = nextMs - setBackMs;
        }
        return arrivalsMs;
    }

    /** Inside a segment it is an estimate. */
    private long bytesBelow(long offset, SegmentMetadata segment) {
        return offset >= segment.endOffset()
                ? (long) segment.sizeInBytes() + overheadBytes
                : (long) ((double) segment.sizeInBytes()
                        * Math.max(0, offset - segment.baseOffset())
                        / (segment.endOffset() - segment.baseOffset()));
    }
}
