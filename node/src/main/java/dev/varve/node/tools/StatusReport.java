package dev.varve.node.tools;

import static java.util.stream.Collectors.joining;

import dev.varve.node.config.Address;
import dev.varve.node.fault.FaultWords;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.OffsetRange;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.ReplicaHealth;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How the cluster is, for {@code varve cluster status} and the console. A field that does not apply is null. */
public record StatusReport(
        String clusterId,
        boolean healthy,
        @Nullable Integer controller,
        List<Node> nodes,
        Counts partitions,
        List<Problem> problems) {

    private static final List<String> WORST_FIRST = List.of(
            "unreachable",
            "starting",
            "disk",
            "leaderless",
            "hole",
            "lost",
            "offline",
            "limit",
            "set_aside",
            "in_doubt",
            "moving",
            "under_replicated");

    public record Node(
            int id,
            @Nullable String address,
            @Nullable String rack,
            String state,
            boolean drained,
            @Nullable Integer replicas,
            @Nullable Integer leaders) {}

    public record Counts(int total, int leaderless, int underReplicated, int moving) {}

    public record Problem(
            String kind, @Nullable Integer node, @Nullable String partition, String text) {}

    public static StatusReport of(ClusterStatus status) {
        List<Problem> problems = new ArrayList<>();
        status.getNodesList().forEach(node -> addProblems(node, problems));
        status.getPartitionsList().forEach(partition -> problemOf(partition).ifPresent(problems::add));
        status.getNodesList()
                .forEach(node -> node.getReplicasList()
                        .forEach(
                                replica -> problems.add(problemOf(node.getNode().getNodeId(), replica))));
        problems.sort(Comparator.comparingInt(problem -> WORST_FIRST.indexOf(problem.kind())));
        PartitionHealth metadata = status.getPartitions(0);
        return new StatusReport(
                status.getClusterId(),
                problems.isEmpty(),
                metadata.hasLeader() ? metadata.getLeader() : null,
                status.getNodesList().stream().map(StatusReport::nodeOf).toList(),
                new Counts(
                        status.getPartitionCount(),
                        status.getLeaderlessCount(),
                        status.getUnderReplicatedCount(),
                        status.getMovingCount()),
                problems);
    }

    public static Optional<Address> addressOf(NodeHealth node) {
        return node.getNode().getClientEndpointsList().stream()
                .findFirst()
                .map(endpoint -> new Address(endpoint.getHost(), endpoint.getPort()));
    }

    public static String describe(List<OffsetRange> holes) {
        return "offsets "
                + holes.stream()
                        .map(hole -> hole.getFromOffset() + " to " + (hole.getToOffset() - 1))
                        .collect(joining(", "));
    }

    private static Node nodeOf(NodeHealth node) {
        NodeInfo info = node.getNode();
        return new Node(
                info.getNodeId(),
                addressOf(node).map(Address::toString).orElse(null),
                info.getRack().isEmpty() ? null : info.getRack(),
                !node.getReachable() ? "unreachable" : node.getReady() ? "up" : "starting",
                info.getDrained(),
                node.getReachable() ? node.getReplicaCount() : null,
                node.getReachable() ? node.getLeaderCount() : null);
    }

    private static void addProblems(NodeHealth node, List<Problem> problems) {
        int id = node.getNode().getNodeId();
        if (!node.getReachable() && !node.getNode().getDrained()) {
            problems.add(new Problem("unreachable", id, null, "node " + id + " cannot be reached"));
        } else if (node.getReachable() && !node.getReady()) {
            problems.add(new Problem("starting", id, null, "node " + id + " has not caught up with the metadata"));
        }
        node.getDirectoriesList().stream()
                .filter(directory -> !directory.getProblem().isEmpty())
                .forEach(directory -> problems.add(new Problem(
                        "disk",
                        id,
                        null,
                        "%s on node %d %s".formatted(directory.getPath(), id, directory.getProblem()))));
        node.getLimitsList()
                .forEach(limit -> problems.add(new Problem(
                        "limit",
                        id,
                        null,
                        "node %d has reached its limit '%s': %s".formatted(id, limit.getName(), limit.getEffect()))));
        node.getSetAsideList()
                .forEach(kept -> problems.add(new Problem(
                        "set_aside",
                        id,
                        FaultWords.nameOf(kept.getPartition()),
                        "node %d keeps %s in %s: %s"
                                .formatted(id, Words.size(kept.getBytes()), kept.getPath(), kept.getReason()))));
    }

    private static Optional<Problem> problemOf(PartitionHealth partition) {
        String name = FaultWords.nameOf(partition.getPartition());
        List<Integer> behind = partition.getNodesList().stream()
                .filter(node -> !partition.getInSyncNodesList().contains(node))
                .toList();
        if (!partition.hasLeader()) {
            return Optional.of(new Problem(
                    "leaderless",
                    null,
                    name,
                    "%s has no leader; its nodes are %s".formatted(name, partition.getNodesList())));
        }
        if (partition.getTargetNodesCount() > 0) {
            return Optional.of(new Problem(
                    "moving",
                    null,
                    name,
                    "%s is changing its voters to the nodes %s; in sync are %s"
                            .formatted(name, partition.getTargetNodesList(), partition.getInSyncNodesList())));
        }
        return behind.isEmpty()
                ? Optional.empty()
                : Optional.of(new Problem(
                        "under_replicated", null, name, "%s is not in sync on the nodes %s".formatted(name, behind)));
    }

    private static Problem problemOf(int node, ReplicaHealth replica) {
        String name = FaultWords.nameOf(replica.getPartition());
        String subject = name + " on node " + node;
        if (!replica.getProblem().isEmpty()) {
            String state = replica.getLost() ? "lost" : "offline";
            return new Problem(state, node, name, "%s is %s: %s".formatted(subject, state, replica.getProblem()));
        }
        return replica.getHolesCount() > 0
                ? new Problem("hole", node, name, "%s lacks %s".formatted(subject, describe(replica.getHolesList())))
                : new Problem("in_doubt", node, name, subject + " is in doubt until it has caught up with a leader");
    }
}
