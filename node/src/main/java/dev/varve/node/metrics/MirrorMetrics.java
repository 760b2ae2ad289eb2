package dev.varve.node.metrics;

import static java.util.stream.Collectors.toMap;

import dev.varve.node.mirror.Mirrors;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.replication.PartitionId;
import dev.varve.replication.peer.LeaderRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The mirrors' figures. The controller's node reports those of the whole cluster, and the others none. */
record MirrorMetrics(int nodeId, LeaderRegistry leaders, Mirrors mirrors) {

    /** Blocks while it asks the other nodes. */
    List<MetricSnapshot> collect() {
        boolean controls = leaders.leaderOf(PartitionId.METADATA)
                .filter(announcement -> announcement.leader().nodeId() == nodeId)
                .isPresent();
        List<MirrorReport.Source> sources = controls
                ? MirrorReport.of(mirrors.status().join()).sources().stream()
                        .filter(source -> !source.clusterId().isEmpty())
                        .toList()
                : List.of();
        Map<String, MirrorReport.Topic> topics = sources.stream()
                .flatMap(source -> source.topics().stream())
                .filter(topic -> !topic.is(MirrorReport.State.PROMOTED))
                .collect(toMap(MirrorReport.Topic::name, topic -> topic));
        Map<String, MirrorReport.Source> running = sources.stream()
                .filter(source -> source.servers() != null)
                .collect(toMap(MirrorReport.Source::clusterId, source -> source));
        List<MetricSnapshot> all = new ArrayList<>();
        new Gauges<>(all, "topic", topics)
                .add(
                        "mirror_copied_records",
                        "The source's records that have been copied.",
                        topic -> known(topic.copied()))
                .add("mirror_lag_records", "Those that have not.", topic -> known(topic.lag()))
                .add(
                        "mirror_time_left_seconds",
                        "Until the copy has caught up, at the present rates.",
                        topic -> known(topic.timeLeftMs()) / 1e3)
                .add(
                        "mirror_stalled",
                        "1 if the topic is not being copied.",
                        topic -> topic.is(MirrorReport.State.COPYING) ? 0 : 1);
        new Gauges<>(all, "source", running)
                .add(
                        "mirror_group_offsets_age_seconds",
                        "Since the groups' offsets were last copied.",
                        source -> known(source.groupsCopiedMsAgo()) / 1e3)
                .add(
                        "mirror_problems",
                        "Topics, groups and ACLs that could not be copied in the last round.",
                        source -> source.problems().isEmpty() && source.groupsCopiedMsAgo() == null
                                ? Double.NaN
                                : source.problems().size());
        return all;
    }

    private static double known(@Nullable Long figure) {
        return figure == null ? Double.NaN : figure.doubleValue();
    }
}
