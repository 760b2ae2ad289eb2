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
    final List<ReplicaRetention> heard;

    /** What became of each other voter, by node. */
    final SortedMap<Integer, String> unheard;

    final DeletionForecast forecast;

    /** What the reader should know about how the facts were found. */
    final List<String> caveats;

    /** Whether a leader was heard that knows the commit point. */
    private final boolean led;

    PartitionReport(
            String name,
            ReportSource source,
            List<ReplicaRetention> heard,
            SortedMap<Integer, String> unheard,
            List<String> caveats) {
        this(name, source, heard, unheard, caveats, false);
    }

    private PartitionReport(
            String name,
            ReportSource source,
            List<ReplicaRetention> heard,
            SortedMap<Integer, String> unheard,
            List<String> caveats,
            boolean led) {
        this.led = led;
        this.name = name;
        this.source = source;
        this.heard = heard;
        this.unheard = unheard;
        this.caveats = caveats;
        this.forecast = new DeletionForecast(
                heard.stream()
                        .map(replica -> new DeletionForecast.Vote(
                                replica.verdict(), replica.facts().nowMs()))
                        .toList(),
                heard.size() + unheard.size());
    }

    /** In the order of the partitions, judged with these changes to their settings. */
    public static List<PartitionReport> of(String topic, InspectResponse response, Map<String, String> changes) {
        Map<Integer, List<ReplicaReport>> byPartition = response.getReplicasList().stream()
                .collect(groupingBy(ReplicaReport::getPartition, TreeMap::new, toList()));
        List<PartitionReport> reports = new ArrayList<>();
        byPartition.forEach((index, replicas) -> {
            List<ReplicaRetention> heard = new ArrayList<>();
            SortedMap<Integer, String> unheard = new TreeMap<>();
            for (ReplicaReport report : replicas) {
                if (report.getProblem().isEmpty()) {
                    heard.add(ReplicaRetention.of(
                            report.getNodeId(),
                            ReplicaReportCodec.fromProto(report),
                            ReplicaReportCodec.probeOf(report),
                            changes));
                } else {
                    unheard.put(report.getNodeId(), Text.oneLine(report.getProblem()));
                }
            }
            reports.add(new PartitionReport(
                    topic + "-" + index,
                    ReportSource.CLUSTER,
                    heard,
                    unheard,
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
                .filter(replica -> led)
                .map(replica -> replica.facts().commitOffset());
    }

    /** Of a group at this offset. */
    public Lag lagAt(long offset) {
        return representative()
                .map(replica -> Lag.of(offset, replica.facts().commitOffset(), led))
                .orElse(Lag.UNKNOWN);
    }

    public boolean isComplete() {
        return unheard.isEmpty();
    }

    /** The replica whose word counts for the partition: the leader, or else the one that is furthest on. */
    Optional<ReplicaRetention> representative() {
        return heard.stream()
                .max(Comparator.<ReplicaRetention, Boolean>comparing(
                                replica -> replica.facts().leading())
                        .thenComparingLong(replica -> replica.facts().commitOffset()));
    }

    /** A wait from now as a time on the spokesman's clock, or null for never. */
    @Nullable
    Long timeIn(long waitMs) {
        return waitMs == SaturatingTime.NEVER ? null : SaturatingTime.plus(nowMs(), waitMs);
    }

    long nowMs() {
        return representative().map(replica -> replica.facts().nowMs()).orElse(0L);
    }
}
