package dev.varve.node.metadata;

import dev.varve.proto.common.NodeInfo;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * When a node may register with {@code process.roles=controller}. The node checks this as well as the controller,
 * because a controller of the first release would take it for a broker.
 */
public final class DedicatedControllers {
    private DedicatedControllers() {}

    public static Optional<String> objectionTo(NodeInfo node, MetadataImage image) {
        int id = node.getNodeId();
        if (!node.getControllerOnly()) {
            return Optional.empty();
        }
        if (!image.supports(FeatureLevel.CLUSTER_CHANGES)) {
            return Optional.of(
                    "process.roles=controller needs feature level %d, and the cluster is at %d; run 'varve cluster upgrade' first"
                            .formatted(FeatureLevel.CLUSTER_CHANGES.number(), image.featureLevel()));
        }
        NodeInfo registered = image.nodes().get(id);
        if (registered == null || registered.getControllerOnly()) {
            return Optional.empty();
        }
        return image.topics().values().stream()
                .filter(topic -> IntStream.range(0, topic.partitions().size())
                        .anyMatch(index -> topic.nodesOf(index).contains(id)))
                .findFirst()
                .map(topic ->
                        "process.roles is controller, but node %d has replicas of the topic %s; start it as before, and run 'varve cluster drain %d' first"
                                .formatted(id, topic.name(), id));
    }
}
