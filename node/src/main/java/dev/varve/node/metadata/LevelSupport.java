package dev.varve.node.metadata;

import dev.varve.node.util.HumanFormat;
import dev.varve.proto.common.NodeInfo;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * Which feature levels a cluster's nodes allow. The controller and {@code varve cluster} both ask it, so they agree.
 *
 * @param nodes each as it describes itself now if it could be asked, and otherwise as it last registered
 * @param running the ids of the nodes that are up
 */
public record LevelSupport(Collection<NodeInfo> nodes, Set<Integer> running) {
    public static boolean supports(NodeInfo node, int level) {
        return node.getMinFeatureLevel() <= level && level <= node.getMaxFeatureLevel();
    }

    /**
     * A drained node that is down is never in the way. It may be gone for good, and a cluster at the first level could
     * otherwise neither upgrade nor remove it.
     */
    public List<Integer> nodesInTheWayOf(int level) {
        return nodes.stream()
                .filter(node -> !supports(node, level))
                .filter(node -> running.contains(node.getNodeId()) || !node.getDrained())
                .map(NodeInfo::getNodeId)
                .sorted()
                .toList();
    }

    /** Names the nodes that are in the way, and the way out. */
    public String whyNot(int level) {
        List<Integer> inTheWay = nodesInTheWayOf(level);
        List<Integer> down =
                inTheWay.stream().filter(id -> !running.contains(id)).toList();
        return "feature level %d needs a newer release of Varve on %s".formatted(level, HumanFormat.nodes(inTheWay))
                + (down.isEmpty()
                        ? ""
                        : "; start %s with it, or run 'varve cluster drain --no-wait' for a node that is gone for good"
                                .formatted(HumanFormat.nodes(down)));
    }
}
