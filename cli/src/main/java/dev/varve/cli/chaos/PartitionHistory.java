package dev.varve.cli.chaos;

import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import org.jspecify.annotations.Nullable;

/**
 * What clients did and saw in one partition. Times are in milliseconds from the start of the run.
 *
 * @param writes in the order in which they were sent
 * @param logStarts as leaders reported them
 * @param replicas each node's records by offset, after healing
 */
public record PartitionHistory(
        String partition,
        Guarantee guarantee,
        List<Write> writes,
        List<Ownership> ownerships,
        List<LogStart> logStarts,
        Map<Integer, NavigableMap<Long, Entry>> replicas) {
    /** Which records the topic must keep. */
    public sealed interface Guarantee {
        record KeepAll() implements Guarantee {}

        /** The records below this offset were deleted on request. */
        record KeepFromOffset(long offset) implements Guarantee {}

        /** Time-based retention. By the end of the run, every record has expired. */
        record KeepForTime(long retentionMs) implements Guarantee {}

        record KeepLatestPerKey() implements Guarantee {}
    }

    /** A record. Every value is written once, and null is a tombstone. */
    public record Entry(String key, @Nullable String value) {}

    /** A write that was never acknowledged has {@link #UNACKNOWLEDGED} as both its offset and {@code answeredAtMs}. */
    public record Write(Entry entry, long sentAtMs, long answeredAtMs, long offset) {
        public static final long UNACKNOWLEDGED = -1;
    }

    public record Read(long offset, Entry entry) {}

    /**
     * What one member of the group read while the partition was assigned to it.
     *
     * @param committed the highest offset whose commit was acknowledged before the assignment
     */
    public record Ownership(long committed, List<Read> reads) {}

    public record LogStart(long atMs, long offset) {}
}
