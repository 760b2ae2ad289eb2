package dev.varve.node.report.status;

import static java.util.stream.Collectors.toSet;

import dev.varve.node.metadata.LevelSupport;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How far an upgrade has come.
 *
 * @param level the finalized feature level, or null if no node has told it: a node of the first release does not
 * @param newestLevel the highest that any node supports
 */
public record FeatureReport(@Nullable Integer level, int newestLevel, LevelSupport support) {
    public static FeatureReport of(ClusterStatus status) {
        List<NodeHealth> nodes = status.getNodesList();
        int level = nodes.stream().mapToInt(NodeHealth::getFeatureLevel).max().orElse(0);
        List<NodeInfo> described = nodes.stream().map(NodeHealth::getNode).toList();
        return new FeatureReport(
                level == 0 ? null : level,
                described.stream().mapToInt(NodeInfo::getMaxFeatureLevel).max().orElse(0),
                new LevelSupport(
                        described,
                        nodes.stream()
                                .filter(node -> node.getReachable() || node.getSlow())
                                .map(node -> node.getNode().getNodeId())
                                .collect(toSet())));
    }

    Optional<Notice> notice() {
        if (level == null || level >= newestLevel) {
            return Optional.empty();
        }
        List<Integer> behind = support.nodesInTheWayOf(newestLevel);
        return Optional.of(
                behind.isEmpty()
                        ? new Notice(
                                "upgrade_due",
                                "the nodes support feature level %d; once you are sure not to go back, run 'varve cluster upgrade'"
                                        .formatted(newestLevel))
                        : new Notice(
                                "upgrade_under_way",
                                "an upgrade to feature level %d is under way, with the older release still on %s"
                                        .formatted(newestLevel, HumanFormat.nodes(behind))));
    }
}
