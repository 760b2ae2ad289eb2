package dev.varve.cli.scenario;

import dev.varve.node.management.ReplicaReportCodec;
import dev.varve.node.report.history.Story;
import dev.varve.node.report.retention.Explainer;
import dev.varve.node.report.retention.Explanation;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.report.retention.PartitionView;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.history.NodeHistory;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.state.HistoryLog;
import dev.varve.storage.inspect.OffsetStatus;
import dev.varve.storage.segment.FileSlice;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Asks the replicas what the tools would ask them. It keeps every event, also of a node that is later down or wiped. */
final class ScenarioObserver {
    /** Over all steps. It bounds the memory of a run, and the size of its page. */
    private static final int MAX_SEGMENTS = 50_000;

    private final ScenarioCluster cluster;

    /** For each topic, by node. */
    private final List<Map<Integer, Set<HistoryEvent>>> events = new ArrayList<>();

    private int segments;

    ScenarioObserver(ScenarioCluster cluster) {
        this.cluster = cluster;
        cluster.partitions.forEach(partition -> events.add(new TreeMap<>()));
    }

    /** What has happened since the last call. */
    Story news(int topic) {
        Set<Map.Entry<Integer, HistoryEvent>> fresh = new HashSet<>();
        cluster.histories.forEach((node, log) -> {
            Set<HistoryEvent> known = events.get(topic).computeIfAbsent(node, first -> new LinkedHashSet<>());
            for (HistoryEvent event : read(log, topic)) {
                if (known.add(event)) {
                    fresh.add(Map.entry(node, event));
                }
            }
        });
        return Story.of(
                cluster.nameOf(topic),
                fresh.isEmpty() ? List.of() : accounts(topic),
                (node, event) -> fresh.contains(Map.entry(node, event)));
    }

    private List<HistoryEvent> read(HistoryLog log, int topic) {
        try {
            return log.read(cluster.partitions.get(topic).id().topicId(), Set.of(0), Integer.MAX_VALUE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Up to the last {@link #news}. */
    Story story(int topic) {
        return Story.of(cluster.nameOf(topic), accounts(topic));
    }

    private List<NodeHistory> accounts(int topic) {
        return events.get(topic).entrySet().stream()
                .map(node -> NodeHistory.newBuilder()
                        .setNodeId(node.getKey())
                        .setNowMs(cluster.wallClockMs())
                        .addAllEvents(node.getValue())
                        .build())
                .toList();
    }

    Replay.Partition look(int topic) {
        InspectResponse reports = inspect(topic, OptionalLong.empty());
        segments += reports.getReplicasList().stream()
                .mapToInt(ReplicaReport::getSegmentsCount)
                .sum();
        if (segments > MAX_SEGMENTS) {
            throw new StepFailedException(
                    "the steps so far have more than %d segments to show; use larger segments, or fewer steps"
                            .formatted(MAX_SEGMENTS));
        }
        Optional<SimulatedNode> leader = cluster.leader(topic);
        return new Replay.Partition(
                cluster.nameOf(topic),
                leader.map(node -> node.id).orElse(null),
                leader.map(node -> node.status(topic).epoch()).orElse(null),
                leader.map(node -> node.status(topic).inSyncNodes()).orElse(List.of()),
                cluster.controller.isCompacted(topic),
                PartitionView.of(cluster.nameOf(topic), reports));
    }

    /** The summary and the warnings of {@code varve explain}. */
    List<String> explain(int topic, OptionalLong offset) {
        OptionalLong probed = offset.isPresent()
                ? offset
                : cluster.leaderOf(topic).stream()
                        .mapToLong(leader -> leader.status(topic).logStart())
                        .findFirst();
        Explanation explanation = Explainer.explain(
                PartitionReport.of(cluster.nameOf(topic), inspect(topic, probed), Map.of())
                        .get(0),
                offset,
                false);
        return Stream.concat(Stream.of(explanation.summary()), explanation.warnings().stream())
                .toList();
    }

    /** Only a {@code probed} offset is read, because a read would find damage that the scenario has yet to reveal. */
    private InspectResponse inspect(int topic, OptionalLong probed) {
        InspectResponse.Builder reports = InspectResponse.newBuilder();
        for (SimulatedNode node : cluster.holders(topic)) {
            ReplicaReport.Builder report = report(node, topic).setNodeId(node.id);
            if (probed.isPresent() && report.getProblem().isEmpty()) {
                probe(node, topic, probed.getAsLong())
                        .map(ReplicaReportCodec::toProto)
                        .ifPresent(report::setProbe);
            }
            reports.addReplicas(report);
        }
        return reports.build();
    }

    private Optional<OffsetStatus> probe(SimulatedNode node, int topic, long offset) {
        ReplicaResult<FileSlice> answer =
                cluster.ask(node, topic, replyTo -> new Request.Read(offset, OffsetStatus.READ_BYTES, replyTo));
        try {
            return answer instanceof ReplicaResult.Done<FileSlice> done
                    ? Optional.of(OffsetStatus.in(done.value(), offset))
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private ReplicaReport.Builder report(SimulatedNode node, int topic) {
        Optional<String> absence = cluster.absence(node, topic);
        if (absence.isEmpty()
                && cluster.<ReplicaDescription>ask(node, topic, Request.Inspect::new)
                        instanceof ReplicaResult.Done<ReplicaDescription> done) {
            return ReplicaReportCodec.toProto(done.value(), node.status(topic));
        }
        return ReplicaReport.newBuilder().setProblem(absence.orElse("has no replica open"));
    }

    /** One replica in a sentence, with the offsets that expectations name. */
    String describe(SimulatedNode node, int topic) {
        ReplicaStatus status = node.status(topic);
        Collection<Long> files = node.segmentFiles(topic).values();
        String state = cluster.absence(node, topic)
                .orElseGet(() -> "%s in epoch %d%s: log start %d, commit %d, end %d"
                        .formatted(
                                status.leading() ? "leads" : "follows",
                                status.epoch(),
                                status.inDoubt() ? ", in doubt" : "",
                                status.logStart(),
                                status.commitOffset(),
                                status.endOffset()));
        return "Node %d %s, with %s in %s."
                .formatted(
                        node.id,
                        state,
                        HumanFormat.size(
                                files.stream().mapToLong(Long::longValue).sum()),
                        HumanFormat.count(files.size(), "segment"));
    }
}
