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

/** {@code varve segments} for one partition. Each replica's times are on its own clock. */
public record SegmentList(String partition, String source, List<Replica> replicas, List<String> notes) {
    /** {@code node} is null for a directory. With a {@code problem}, there is nothing else. */
    public record Replica(
            @Nullable Integer node,
            @Nullable String problem,
            boolean leader,
            @Nullable Long nowMs,
            @Nullable Long logStart,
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

    public static SegmentList of(PartitionReport study) {
        List<Replica> replicas = new ArrayList<>();
        for (ReplicaRetention replica : study.heard) {
            ReplicaDescription facts = replica.facts();
            replicas.add(new Replica(
                    replica.node(),
                    null,
                    facts.leading(),
                    facts.nowMs(),
                    facts.logStart().offset(),
                    replica.bytes(),
                    facts.pendingDeletionBytes(),
                    replica.verdict().fates().stream()
                            .map(fate -> segment(fate, replica, study.source))
                            .toList()));
        }
        study.unheard.forEach(
                (node, problem) -> replicas.add(new Replica(node, problem, false, null, null, null, null, List.of())));
        replicas.sort(Comparator.comparing(replica -> Objects.requireNonNullElse(replica.node(), 0)));
        return new SegmentList(study.name, HumanFormat.id(study.source), replicas, study.caveats);
    }

    static Segment segment(SegmentExpiry fate, ReplicaRetention replica, ReportSource source) {
        SegmentMetadata facts = fate.segment();
        boolean active = facts.equals(replica.active());
        boolean empty = facts.sizeInBytes() == 0;
        // Kafka has no timer for rolls.
        long rollsAtMs = active && source != ReportSource.KAFKA_DIRECTORY
                ? replica.policy().rollOf(facts).atMs()
                : SaturatingTime.NEVER;
        return new Segment(
                facts.baseOffset(),
                facts.endOffset(),
                facts.sizeInBytes(),
                known(facts.minTimestamp()),
                known(facts.maxTimestamp()),
                empty ? null : facts.firstArrivalMs(),
                empty ? null : facts.lastArrivalMs(),
                active ? "active" : HumanFormat.id(facts.rollReason()),
                known(rollsAtMs),
                HumanFormat.id(fate.reason()),
                known(fate.dueMs()));
    }

    private static @Nullable Long known(long ms) {
        return ms < 0 || ms == SaturatingTime.NEVER ? null : ms;
    }
}
