package dev.varve.node.report.retention;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.management.ReplicaReportCodec;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.replication.Protos;
import dev.varve.storage.retention.DeletionForecast;
import dev.varve.storage.retention.SaturatingTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a partition's replicas have reported, each with its retention decision. {@code varve explain}, {@code segments},
 * {@code plan} and the console are all built on it.
 */
public final class PartitionReport {
    final String name;
    final ReportSource source;
    final List<ReplicaRetention> answered;

    /** For each voter that did not answer, by node id, the reason. */
    final SortedMap<Integer, String> unanswered;

    final DeletionForecast forecast;

    /** Notes for the user on the limits of this report's source. */
    final List<String> caveats;

    /** Null unless a leader that knows the high watermark has answered, or this is a directory. */
    final @Nullable StableOffsetReport stable;

    /** Whether a leader that knows the high watermark has answered. */
    private final boolean highWatermarkKnown;

    PartitionReport(
            String name,
            ReportSource source,
            List<ReplicaRetention> answered,
            SortedMap<Integer, String> unanswered,
            List<String> caveats,
            @Nullable StableOffsetReport stable) {
        this(name, source, answered, unanswered, caveats, stable, false);
    }

    private PartitionReport(
            String name,
            ReportSource source,
            List<ReplicaRetention> answered,
            SortedMap<Integer, String> unanswered,
            List<String> caveats,
            @Nullable StableOffsetReport stable,
            boolean highWatermarkKnown) {
        this.stable = stable;
        this.highWatermarkKnown = highWatermarkKnown;
        this.name = name;
        this.source = source;
        this.answered = answered;
        this.unanswered = unanswered;
        this.caveats = caveats;
        this.forecast = new DeletionForecast(
                answered.stream()
                        .map(replica -> new DeletionForecast.Vote(
                                replica.verdict(), replica.description().nowMs()))
                        .toList(),
                answered.size() + unanswered.size());
    }

    /** One report for each partition, in order, with retention evaluated as if these settings were changed. */
    public static List<PartitionReport> of(String topic, InspectResponse response, Map<String, String> changes) {
        Map<Integer, List<ReplicaReport>> byPartition = response.getReplicasList().stream()
                .collect(groupingBy(ReplicaReport::getPartition, TreeMap::new, toList()));
        List<PartitionReport> reports = new ArrayList<>();
        byPartition.forEach((index, replicas) -> {
            List<ReplicaRetention> answered = new ArrayList<>();
            SortedMap<Integer, String> unanswered = new TreeMap<>();
            for (ReplicaReport report : replicas) {
                if (report.getProblem().isEmpty()) {
                    answered.add(ReplicaRetention.of(
                            report.getNodeId(),
                            ReplicaReportCodec.fromProto(report),
                            ReplicaReportCodec.probeOf(report),
                            report.getCommitOffset(),
                            report.getLeaderChangesList().stream()
                                    .map(Protos::fromProto)
                                    .toList(),
                            changes));
                } else {
                    unanswered.put(report.getNodeId(), Text.oneLine(report.getProblem()));
                }
            }
            reports.add(new PartitionReport(
                    topic + "-" + index,
                    ReportSource.CLUSTER,
                    answered,
                    unanswered,
                    List.of(),
                    replicas.stream()
                            .filter(PartitionReport::knowsCommitPoint)
                            .max(Comparator.comparingLong(ReplicaReport::getCommitOffset))
                            .filter(leader -> leader.getStableOffset() >= 0)
                            .map(leader -> StableOffsetReport.of(
                                    ReplicaReportCodec.stableOffsetOf(leader),
                                    response.getTransactionalIdsMap(),
                                    leader.getNowMs()))
                            .orElse(null),
                    replicas.stream().anyMatch(PartitionReport::knowsCommitPoint)));
        });
        return reports;
    }

    /** A new leader knows the high watermark only once its own has reached the start of its epoch. */
    private static boolean knowsCommitPoint(ReplicaReport report) {
        return report.getLeading()
                && report.getLeaderChangesList().stream()
                        .allMatch(leaderChange -> leaderChange.getStartOffset() <= report.getCommitOffset());
    }

    /** The partition's high watermark. Empty unless a leader that knows it has answered. */
    public Optional<Long> commitOffset() {
        return representative()
                .filter(replica -> highWatermarkKnown)
                .map(replica -> replica.description().commitOffset());
    }

    /** The lag of a group that has committed this offset. */
    public ConsumerLag lagAt(long offset) {
        return representative()
                .map(replica -> ConsumerLag.of(offset, replica.description().commitOffset(), highWatermarkKnown))
                .orElse(ConsumerLag.UNKNOWN);
    }

    public boolean isComplete() {
        return unanswered.isEmpty();
    }

    /** The replica that stands for the partition: the leader, or else the one with the highest commit offset. */
    Optional<ReplicaRetention> representative() {
        return answered.stream()
                .max(Comparator.<ReplicaRetention, Boolean>comparing(
                                replica -> replica.description().leading())
                        .thenComparingLong(replica -> replica.description().commitOffset()));
    }

    /** Turns a delay into a time on the representative's clock, or null for never. */
    @Nullable
    Long timeIn(long waitMs) {
        return waitMs == SaturatingTime.NEVER ? null : SaturatingTime.plus(nowMs(), waitMs);
    }

    long nowMs() {
        return representative().map(replica -> replica.description().nowMs()).orElse(0L);
    }
}
