package dev.varve.node.report.retention;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.management.ReplicaReportCodec;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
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

/** All that could be learned of one partition's replicas. */
public final class PartitionReport {
    final String name;
    final ReportSource source;
    final List<ReplicaRetention> answered;

    /** What became of each other voter, by node. */
    final SortedMap<Integer, String> unanswered;

    final DeletionForecast forecast;

    /** What the reader should know about how the facts were found. */
    final List<String> caveats;

    /** Whether a leader was heard that knows the commit point. */
    private final boolean highWatermarkKnown;

    PartitionReport(
            String name,
            ReportSource source,
            List<ReplicaRetention> answered,
            SortedMap<Integer, String> unanswered,
            List<String> caveats) {
        this(name, source, answered, unanswered, caveats, false);
    }

    private PartitionReport(
            String name,
            ReportSource source,
            List<ReplicaRetention> answered,
            SortedMap<Integer, String> unanswered,
            List<String> caveats,
            boolean highWatermarkKnown) {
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

    /** In the order of the partitions, judged with these changes to their settings. */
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
                    replicas.stream().anyMatch(PartitionReport::knowsCommitPoint)));
        });
        return reports;
    }

    /** A new leader does not, until its commit point has reached the start of its own epoch. */
    private static boolean knowsCommitPoint(ReplicaReport report) {
        return report.getLeading()
                && report.getLeaderChangesList().stream()
                        .allMatch(leaderChange -> leaderChange.getStartOffset() <= report.getCommitOffset());
    }

    /** The partition's commit point. Empty unless a leader that knows it was heard. */
    public Optional<Long> commitOffset() {
        return representative()
                .filter(replica -> highWatermarkKnown)
                .map(replica -> replica.description().commitOffset());
    }

    /** Of a group at this offset. */
    public ConsumerLag lagAt(long offset) {
        return representative()
                .map(replica -> ConsumerLag.of(offset, replica.description().commitOffset(), highWatermarkKnown))
                .orElse(ConsumerLag.UNKNOWN);
    }

    public boolean isComplete() {
        return unanswered.isEmpty();
    }

    /** The replica whose word counts for the partition: the leader, or else the one that is furthest on. */
    Optional<ReplicaRetention> representative() {
        return answered.stream()
                .max(Comparator.<ReplicaRetention, Boolean>comparing(
                                replica -> replica.description().leading())
                        .thenComparingLong(replica -> replica.description().commitOffset()));
    }

    /** A wait from now as a time on the spokesman's clock, or null for never. */
    @Nullable
    Long timeIn(long waitMs) {
        return waitMs == SaturatingTime.NEVER ? null : SaturatingTime.plus(nowMs(), waitMs);
    }

    long nowMs() {
        return representative().map(replica -> replica.description().nowMs()).orElse(0L);
    }
}
