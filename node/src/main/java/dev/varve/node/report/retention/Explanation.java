package dev.varve.node.report.retention;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The output of {@code varve explain} for one partition. Times are on the leader's clock, assume that nothing more is
 * written, and are null for never.
 *
 * @param stable null if no leader answered, or a hole hides it
 * @param offset the one asked about, or else the oldest
 * @param state "present", "deleted", "unwritten", or "unknown" if no replica answered, in which case the clock and the
 *     log's offsets are -1
 * @param unreadableAtMs when the log start passes the offset
 * @param deletion when and why it did, if the history goes back that far
 * @param wouldDelete what the given settings would delete at once; null unless some were given and a majority answered
 */
public record Explanation(
        String partition,
        String source,
        long nowMs,
        long logStart,
        long endOffset,
        @Nullable StableOffsetReport stable,
        long offset,
        String state,
        List<String> limits,
        String summary,
        @Nullable Long unreadableAtMs,
        @Nullable Gone deletion,
        @Nullable DryRun wouldDelete,
        List<Replica> replicas,
        List<String> warnings,
        List<String> notes) {
    /** The offset was deleted at some time from {@code earliestMs} to {@code latestMs}. {@code node} is the one whose disk budget was the cause. */
    public record Gone(
            long fromOffset,
            long toOffset,
            long earliestMs,
            long latestMs,
            String cause,
            @Nullable Long limit,
            @Nullable Integer node) {}

    /**
     * What the settings delete once they have taken effect, if nothing more is written.
     *
     * @param exact false if a segment would be split, in which case {@code toOffset} and {@code bytes} are estimates
     * @param atMostOffset an upper bound for {@code toOffset}
     * @param bytes the sum over the replicas that answered
     * @param compactsBelow null unless a compaction pass would start
     */
    public record DryRun(
            long fromOffset,
            long toOffset,
            boolean exact,
            long atMostOffset,
            long bytes,
            @Nullable Long compactsBelow) {}

    /** {@code node} is null for a directory. A replica with a {@code problem} did not answer, and has no figures. */
    public record Replica(
            @Nullable Integer node,
            @Nullable String problem,
            boolean leader,
            @Nullable Integer segments,
            @Nullable Long bytes,
            Map<String, String> settings,
            @Nullable Hold hold,
            @Nullable Compaction compaction) {}

    /**
     * Why one replica still has the offset on its disk.
     *
     * @param heldByOffset the last offset of the batch whose timestamp decides, if one does
     */
    public record Hold(
            long segment,
            String rule,
            @Nullable Long heldByOffset,
            String explanation,
            @Nullable Long votesAtMs,
            @Nullable Long offDiskAtMs) {}

    /** {@code tombstoneHorizon} is the tombstone-safe offset, below which every replica has compacted. */
    public record Compaction(
            long compactedOffset,
            long tombstoneHorizon,
            double dirtyRatio,
            @Nullable String error,
            String explanation) {}
}
