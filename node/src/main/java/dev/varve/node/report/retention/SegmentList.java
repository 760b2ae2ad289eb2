package dev.varve.node.report.retention;

import dev.varve.node.util.HumanFormat;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.retention.SegmentExpiry;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The output of {@code varve segments} for one partition. Each replica's times are on its own clock. */
public record SegmentList(String partition, String source, List<Replica> replicas, List<String> notes) {
    /** {@code node} is null for a directory. A replica with a {@code problem} did not answer, and has no figures. */
    public record Replica(
            @Nullable Integer node,
            @Nullable String problem,
            boolean leader,
            @Nullable Long nowMs,
            @Nullable Long logStart,
            @Nullable Long commitOffset,
            List<PartitionView.Epoch> epochs,
            @Nullable Long bytes,
            @Nullable Long deletedFileBytes,
            List<Segment> segments) {}

    /**
     * One segment.
     *
     * @param endOffset the offset after its last
     * @param minTimestamp the earliest that a batch header shows
     * @param rolled why it was closed, or "active"
     * @param rollsAtMs for the active segment, when it is closed at the latest
     * @param rule what decides {@code expiresAtMs}
     * @param expiresAtMs when this replica votes to delete it, if nothing more is written
     */
    public record Segment(
            long baseOffset,
            long endOffset,
            long bytes,
            @Nullable Long minTimestamp,
            @Nullable Long maxTimestamp,
            @Nullable Long firstArrivalMs,
            @Nullable Long lastArrivalMs,
            String rolled,
            @Nullable Long rollsAtMs,
            String rule,
            @Nullable Long expiresAtMs) {}

    public static SegmentList of(PartitionReport report) {
        List<Replica> replicas = new ArrayList<>();
        for (ReplicaRetention replica : report.answered) {
            ReplicaDescription description = replica.description();
            replicas.add(new Replica(
                    replica.node(),
                    null,
                    description.leading(),
                    description.nowMs(),
                    description.logStart().offset(),
                    replica.commitPoint(),
                    replica.epochs().stream()
                            .map(entry -> new PartitionView.Epoch(entry.epoch(), entry.startOffset()))
                            .toList(),
                    replica.bytes(),
                    description.pendingDeletionBytes(),
                    replica.verdict().expiries().stream()
                            .map(expiry -> segment(expiry, replica, report.source))
                            .toList()));
        }
        report.unanswered.forEach((node, problem) ->
                replicas.add(new Replica(node, problem, false, null, null, null, List.of(), null, null, List.of())));
        replicas.sort(Comparator.comparing(replica -> Objects.requireNonNullElse(replica.node(), 0)));
        return new SegmentList(report.name, HumanFormat.id(report.source), replicas, report.caveats);
    }

    static Segment segment(SegmentExpiry expiry, ReplicaRetention replica, ReportSource source) {
        SegmentMetadata metadata = expiry.segment();
        boolean active = metadata.equals(replica.active());
        boolean empty = metadata.sizeInBytes() == 0;
        // Kafka rolls a segment only on a write, never on a timer.
        long rollsAtMs = active && source != ReportSource.KAFKA_DIRECTORY
                ? replica.policy().rollOf(metadata).atMs()
                : SaturatingTime.NEVER;
        return new Segment(
                metadata.baseOffset(),
                metadata.endOffset(),
                metadata.sizeInBytes(),
                known(metadata.minTimestamp()),
                known(metadata.maxTimestamp()),
                empty ? null : metadata.firstArrivalMs(),
                empty ? null : metadata.lastArrivalMs(),
                active ? "active" : HumanFormat.id(metadata.rollReason()),
                known(rollsAtMs),
                HumanFormat.id(expiry.reason()),
                known(expiry.dueMs()));
    }

    private static @Nullable Long known(long ms) {
        return ms < 0 || ms == SaturatingTime.NEVER ? null : ms;
    }
}
