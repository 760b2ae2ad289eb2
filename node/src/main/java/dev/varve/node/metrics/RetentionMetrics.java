package dev.varve.node.metrics;

import static java.util.stream.Collectors.toMap;

import dev.varve.node.util.HumanFormat;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.operations.BudgetState;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.util.ArrayList;
import java.util.List;

/** The metrics of disk budgets and of {@code retention.groups}. */
final class RetentionMetrics {
    private RetentionMetrics() {}

    static List<MetricSnapshot> of(NodeStats node) {
        List<MetricSnapshot> all = new ArrayList<>();
        new Gauges<>(
                        all,
                        "directory",
                        node.getDirectoriesList().stream()
                                .filter(NodeStats.Directory::hasBudget)
                                .collect(toMap(NodeStats.Directory::getPath, NodeStats.Directory::getBudget)))
                .add(
                        "disk_budget_bytes",
                        "disk.budget.bytes, or what keeps the file system 85% full.",
                        BudgetState::getBudgetBytes)
                .add("disk_budget_used_bytes", "All that the directory holds.", BudgetState::getUsedBytes)
                .add(
                        "disk_budget_releasable_bytes",
                        "What of that is older than its topic's retention.min.ms.",
                        state ->
                                state.hasOutlook() ? (double) state.getOutlook().getReleasableBytes() : Double.NaN)
                .add(
                        "disk_budget_history_seconds",
                        "The age from which the budget deletes, at the present rates.",
                        state -> seconds(
                                state,
                                state.getOutlook().hasHistoryMs(),
                                state.getOutlook().getHistoryMs()))
                .add(
                        "disk_budget_exhausted_in_seconds",
                        "Until a budget that is in use has nothing left to delete.",
                        state -> seconds(
                                state,
                                state.getOutlook().hasExhaustedInMs() && (state.getIsSet() || state.getHasConsent()),
                                state.getOutlook().getExhaustedInMs()));
        new Gauges<>(all, "topic", node.getTopicsMap())
                .add(
                        "held_bytes",
                        "Past retention.ms on this node, and kept for retention.groups.",
                        NodeStats.Topic::getHeldBytes)
                .add(
                        "held_seconds",
                        "How long the oldest of that has been past retention.ms.",
                        topic -> topic.getHeldMs() / 1e3);
        GaugeSnapshot.Builder warnings = GaugeSnapshot.builder()
                .name("varve_hold_warning")
                .help("1 for each group of retention.groups that status warns of.");
        node.getHoldsList()
                .forEach(hold -> warnings.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                        .labels(Labels.of(
                                "topic",
                                hold.getTopic(),
                                "group",
                                hold.getGroup(),
                                "reason",
                                HumanFormat.id(hold.getKind())))
                        .value(1)
                        .build()));
        all.add(warnings.build());
        return all;
    }

    private static double seconds(BudgetState state, boolean finite, long ms) {
        return !state.hasOutlook() ? Double.NaN : finite ? ms / 1e3 : Double.POSITIVE_INFINITY;
    }
}
