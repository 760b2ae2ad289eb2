package dev.varve.node.report.retention;

import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.retention.SegmentExpiry;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A partition's replicas side by side, as the console draws them. An offset that is not known is -1. */
public record PartitionView(
        long logStart,
        long commitOffset,
        long endOffset,
        @Nullable StableOffsetReport stable,
        List<String> limits,
        String summary,
        List<String> warnings,
        List<Replica> replicas) {
    /**
     * One replica, with times on its own clock. One with a {@code problem} did not answer, and has no figures.
     *
     * @param deleteBelow its retention vote: the offset below which it would delete, if that is above its log start
     */
    public record Replica(
            int node,
            @Nullable String problem,
            boolean leader,
            boolean inDoubt,
            @Nullable Long nowMs,
            @Nullable Long logStart,
            @Nullable Long commitOffset,
            @Nullable Long compactedOffset,
            @Nullable Long deleteBelow,
            String verdict,
            @Nullable Long bytes,
            List<Epoch> epochs,
            List<Range> holes,
            List<SegmentList.Segment> segments) {}

    public record Epoch(int epoch, long startOffset) {}

    public record Range(long fromOffset, long toOffset) {}

    /** {@code reports} must all be about one partition. */
    public static PartitionView of(String topic, InspectResponse reports) {
        PartitionReport partition = PartitionReport.of(topic, reports, Map.of()).get(0);
        Explanation explanation = Explainer.explain(partition, OptionalLong.empty(), false);
        List<Replica> replicas = reports.getReplicasList().stream()
                .sorted(Comparator.comparingInt(ReplicaReport::getNodeId))
                .map(report -> partition.answered.stream()
                        .filter(replica -> Objects.equals(replica.node(), report.getNodeId()))
                        .findFirst()
                        .map(replica -> describe(replica, report))
                        .orElseGet(() -> new Replica(
                                report.getNodeId(),
                                Text.oneLine(report.getProblem()),
                                false,
                                false,
                                null,
                                null,
                                null,
                                null,
                                null,
                                "",
                                null,
                                List.of(),
                                List.of(),
                                List.of())))
                .toList();
        return new PartitionView(
                explanation.logStart(),
                partition.commitOffset().orElse(-1L),
                explanation.endOffset(),
                explanation.stable(),
                explanation.limits(),
                explanation.summary(),
                explanation.warnings(),
                replicas);
    }

    private static Replica describe(ReplicaRetention replica, ReplicaReport report) {
        ReplicaDescription description = replica.description();
        RetentionDecision verdict = replica.verdict();
        boolean deletes = verdict.deleteBelow() > description.logStart().offset();
        return new Replica(
                report.getNodeId(),
                null,
                description.leading(),
                report.getInDoubt(),
                description.nowMs(),
                description.logStart().offset(),
                description.commitOffset(),
                description.compactedOffset(),
                deletes ? verdict.deleteBelow() : null,
                toText(replica, deletes),
                replica.bytes(),
                report.getLeaderChangesList().stream()
                        .map(Protos::fromProto)
                        .map(leaderChange -> new Epoch(leaderChange.epoch(), leaderChange.startOffset()))
                        .toList(),
                report.getHolesList().stream()
                        .map(hole -> new Range(hole.getFromOffset(), hole.getToOffset()))
                        .toList(),
                verdict.expiries().stream()
                        .map(expiry -> SegmentList.segment(expiry, replica, ReportSource.CLUSTER))
                        .toList());
    }

    private static String toText(ReplicaRetention replica, boolean deletes) {
        RetentionDecision verdict = replica.verdict();
        if (deletes) {
            return "Votes to delete below %d, by %s"
                    .formatted(
                            verdict.deleteBelow(),
                            HumanFormat.id(
                                    verdict.cause() == DeletionReason.CONSUMED ? DeletionReason.AGE : verdict.cause()));
        }
        if (verdict.deadlineMs() == SaturatingTime.NEVER
                && verdict.expiries().stream().anyMatch(expiry -> expiry.reason() == SegmentExpiry.Reason.HELD)) {
            return "Its oldest records are " + HoldText.heldBy(replica.policy().hold(), ReportSource.CLUSTER);
        }
        if (verdict.deadlineMs() != SaturatingTime.NEVER) {
            return "Keeps all for "
                    + HumanFormat.duration(Math.max(
                            0, verdict.deadlineMs() - replica.description().nowMs())) + " more";
        }
        long compacted = replica.description().compactedOffset();
        return replica.policy().limitsBytes()
                ? "Within its size limit"
                : compacted > 0 ? "Compacted below " + compacted : "Keeps all that it has";
    }
}
