package dev.varve.node.controller;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.LevelSupport;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.common.errors.InvalidUpdateVersionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** The controller's rules for the feature level, like Kafka's FeatureControlManager. */
final class FeatureControl {
    private FeatureControl() {}

    /**
     * A node registers only once it has caught up, so one that has just gone back, or forward, is still registered with
     * its previous release. What the running nodes say of themselves therefore overrides their registrations.
     */
    static ControllerResult finalizeLevel(
            MetadataImage image, Set<Integer> liveNodes, ControllerCommand.FinalizeFeatureLevel request) {
        int level = request.getLevel();
        if (level == image.featureLevel()) {
            return ControllerResult.NOTHING_TO_DO;
        }
        if (level < image.featureLevel()) {
            throw new InvalidUpdateVersionException(
                    "The cluster is at feature level %d, and cannot go down to %d: its nodes may have written what older releases cannot read."
                            .formatted(image.featureLevel(), level));
        }
        Map<Integer, NodeInfo> nodes = new TreeMap<>(image.nodes());
        Set<Integer> running = new HashSet<>(liveNodes);
        for (NodeInfo node : request.getRunningList()) {
            nodes.put(node.getNodeId(), node);
            running.add(node.getNodeId());
        }
        LevelSupport support = new LevelSupport(nodes.values(), running);
        if (!support.nodesInTheWayOf(level).isEmpty()) {
            throw new InvalidUpdateVersionException("Nothing was changed: " + support.whyNot(level) + ".");
        }
        if (level > FeatureLevel.NEWEST.number()) {
            throw new InvalidUpdateVersionException("The controller's release of Varve knows feature levels up to %d."
                    .formatted(FeatureLevel.NEWEST.number()));
        }
        return ControllerResult.write(MetadataEvent.newBuilder().setFeatureLevel(level));
    }

    /** A registration that was sent before the level was finalized may arrive after it. */
    static void requireSupportsFinalizedLevel(NodeInfo node, MetadataImage image) {
        if (!LevelSupport.supports(node, image.featureLevel())) {
            throw new UnsupportedVersionException(
                    "The cluster is at feature level %d, which the release of Varve on node %d does not support."
                            .formatted(image.featureLevel(), node.getNodeId()));
        }
    }
}
