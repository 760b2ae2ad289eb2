package dev.varve.node.controller;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.NodeInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.errors.PolicyViolationException;

/**
 * Counts each node's replicas against the number that its heap has room for. A replica that is moving away counts until
 * it is gone. Internal topics count too, but are never refused, because consumer groups cannot do without them.
 */
final class ReplicaLimits {
    private final MetadataImage image;
    private final Map<Integer, Integer> counts;

    ReplicaLimits(MetadataImage image) {
        this.image = image;
        counts = new HashMap<>(image.replicaCounts().running());
    }

    boolean hasRoom(int node) {
        return counts.getOrDefault(node, 0) < limitOf(node);
    }

    void add(int node, int replicas) {
        counts.merge(node, replicas, Integer::sum);
    }

    /** Counts a new replica for each entry, or throws and counts none. */
    void reserve(List<Integer> nodes) {
        Map<Integer, Integer> after = new TreeMap<>();
        nodes.forEach(node -> after.put(node, after.getOrDefault(node, counts.getOrDefault(node, 0)) + 1));
        after.forEach((node, count) -> {
            if (count > limitOf(node)) {
                throw new PolicyViolationException("That would give node %d %d replicas, and its heap has room for %d."
                        .formatted(node, count, limitOf(node)));
            }
        });
        counts.putAll(after);
    }

    private int limitOf(int node) {
        int limit =
                image.nodes().getOrDefault(node, NodeInfo.getDefaultInstance()).getMaxReplicas();
        return limit > 0 ? limit : Integer.MAX_VALUE;
    }
}
