package dev.varve.node.report.status;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds what one lost disk would destroy, although the cluster has nodes to copy it to. That is no failure, and one
 * replica may be what its owner wants, so the cluster stays healthy: a script that waits for that must not wait for ever.
 */
final class SingleCopies {
    private static final int MAX_NAMED = 8;

    private SingleCopies() {}

    static List<Notice> in(ClusterStatus status) {
        List<NodeInfo> usable = status.getNodesList().stream()
                .filter(node -> node.getReady() && !node.getNode().getDrained())
                .map(NodeHealth::getNode)
                .toList();
        long brokers = usable.stream().filter(node -> !node.getControllerOnly()).count();
        List<Notice> warnings = new ArrayList<>();
        if (status.getSingleReplicaTopicCount() > 0 && brokers > 1) {
            warnings.add(ofTopics(status, Math.min(brokers, MetadataImage.SAFE_REPLICAS)));
        }
        List<Integer> voters = status.getPartitions(0).getNodesList();
        if (voters.size() == 1 && usable.size() >= MetadataImage.SAFE_REPLICAS) {
            warnings.add(new Notice(
                    "single_voter",
                    "node %d is the metadata's only voter, so its loss would leave no controller. Run 'varve cluster add-voter NODE' for two more nodes"
                            .formatted(voters.get(0)),
                    true,
                    List.of()));
        }
        return warnings;
    }

    private static Notice ofTopics(ClusterStatus status, long factor) {
        int count = status.getSingleReplicaTopicCount();
        List<String> topics = status.getSingleReplicaTopicsList();
        String names = String.join(", ", topics.stream().limit(MAX_NAMED).toList())
                + (count > MAX_NAMED ? " and " + (count - MAX_NAMED) + " more" : "");
        return new Notice(
                "single_replica",
                "one lost disk would destroy records of %s with one replica: %s. Run 'varve cluster rebalance --replication-factor %d'"
                        .formatted(HumanFormat.count(count, "topic"), names, factor),
                true,
                topics);
    }
}
