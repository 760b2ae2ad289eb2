package dev.varve.node.controller;

import static dev.varve.node.metadata.MetadataImage.SAFE_REPLICAS;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.PartitionId;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.internals.Topic;

/**
 * How many replicas Varve's own topics keep: three, or one on each node of a smaller cluster. Drained nodes and
 * dedicated controllers do not count. Two voters stop when either does, so a partition gets exactly two only where there is no third node.
 */
record InternalTopics(MetadataImage image, Set<Integer> live) {
    int minReplicas() {
        return (int) Math.min(SAFE_REPLICAS, undrained().count());
    }

    /** Several replicas could elect no leader while only one node runs, so the topic then starts with one, and grows later. */
    int replicasAtCreation(int asked) {
        return usableNodes() < 2 ? 1 : Math.max(asked, image.defaultReplicas());
    }

    /** The partitions that are short of replicas, have all of them running, and can get all that they lack in one move. */
    List<PartitionId> readyToGrow() {
        return partitions().filter(partition -> canGrow(nodesOf(partition))).toList();
    }

    private boolean canGrow(List<Integer> nodes) {
        long free = undrained()
                .filter(node -> live.contains(node) && !nodes.contains(node))
                .count();
        return nodes.size() < minReplicas() && nodes.size() + free >= minReplicas() && live.containsAll(nodes);
    }

    /** The partitions with two replicas when only one node is not drained. They would lose their majority with the drained node. */
    List<PartitionId> dueToShrink() {
        return partitions()
                .filter(partition -> minReplicas() == 1 && nodesOf(partition).size() == 2)
                .toList();
    }

    /** Nodes that are down do not count here, so that an operator can move a partition off those that are gone. */
    void requireEnoughReplicas(PartitionId partition, List<Integer> nodes) {
        long least = Math.min(SAFE_REPLICAS, usableNodes());
        if (nodes.size() < least && isInternal(image.topic(partition.topicId()).orElseThrow())) {
            throw new InvalidReplicationFactorException(
                    "An internal topic keeps at least %d replicas in this cluster, and this would leave %d."
                            .formatted(least, nodes.size()));
        }
    }

    private long usableNodes() {
        return undrained().filter(live::contains).count();
    }

    private Stream<Integer> undrained() {
        return image.nodes().values().stream()
                .filter(node -> !node.getDrained() && !node.getControllerOnly())
                .map(NodeInfo::getNodeId);
    }

    private Stream<PartitionId> partitions() {
        return image.topics().values().stream()
                .filter(InternalTopics::isInternal)
                .flatMap(topic -> IntStream.range(0, topic.partitions().size()).mapToObj(topic::partitionId));
    }

    private List<Integer> nodesOf(PartitionId partition) {
        return TopicImage.nodesOf(image.partition(partition).orElseThrow().getReplicasList());
    }

    static boolean isInternal(TopicImage topic) {
        return Topic.isInternal(topic.name());
    }
}
