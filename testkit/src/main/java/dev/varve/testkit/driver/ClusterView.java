package dev.varve.testkit.driver;

import static java.util.Objects.requireNonNull;

import dev.varve.cli.client.AdminConnection;
import dev.varve.cli.dev.DevNode;
import dev.varve.node.config.Address;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.PartitionName;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.proto.operations.StatusRequest;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;

/** Asks the nodes what they know. Under a fault they may disagree, so it asks all that can answer. */
record ClusterView(List<DevNode> nodes) {
    /** A partition as its leader describes it. */
    record Leadership(int leader, List<Integer> replicas, long commitOffset) {}

    /** The nodes that are neither dead nor paused. */
    List<DevNode> awake() {
        return nodes.stream().filter(node -> node.isAlive() && !node.isPaused()).toList();
    }

    /** Any will do, so that a retry can reach another. */
    Address anyAwake() throws IOException {
        List<DevNode> awake = awake();
        if (awake.isEmpty()) {
            throw new IOException("no node is running");
        }
        return awake.get(ThreadLocalRandom.current().nextInt(awake.size())).address();
    }

    /** Empty unless a node says that it leads, and a majority of the replicas agree. Throws if no node knows the partition. */
    Optional<Leadership> leadershipOf(PartitionName partition) throws IOException {
        Map<Integer, ClusterStatus> statuses =
                statuses(StatusRequest.newBuilder().setPartition(partition).build());
        Map<Integer, PartitionHealth> views = new TreeMap<>();
        statuses.forEach((node, status) -> status.getPartitionsList().stream()
                .filter(view -> view.getPartition().equals(partition))
                .forEach(view -> views.put(node, view)));
        if (views.isEmpty()) {
            throw new IOException("no running node knows that partition");
        }
        for (Map.Entry<Integer, PartitionHealth> view : views.entrySet()) {
            int candidate = view.getKey();
            List<Integer> replicas = view.getValue().getNodesList();
            Predicate<Integer> agrees = node -> Optional.ofNullable(views.get(node))
                    .filter(seen -> seen.hasLeader() && seen.getLeader() == candidate)
                    .isPresent();
            if (agrees.test(candidate) && 2 * replicas.stream().filter(agrees).count() > replicas.size()) {
                return Optional.of(
                        new Leadership(candidate, replicas, ownCommitOffset(requireNonNull(statuses.get(candidate)))));
            }
        }
        return Optional.empty();
    }

    private static long ownCommitOffset(ClusterStatus status) {
        return status.getNodesList().stream()
                .filter(node -> node.getNode().getNodeId() == status.getAnsweringNode())
                .flatMap(node -> node.getReplicasList().stream())
                .mapToLong(ReplicaHealth::getCommitOffset)
                .findFirst()
                .orElse(-1);
    }

    /** Whether every node answers, and none sees a problem with a node, a disk or a replica. */
    boolean isHealthy() {
        Collection<ClusterStatus> all =
                statuses(StatusRequest.getDefaultInstance()).values();
        return all.size() == nodes.size()
                && all.stream()
                        .allMatch(status ->
                                status.getLeaderlessCount() + status.getUnderReplicatedCount() + status.getMovingCount()
                                                == 0
                                        && status.getPartitionsList().stream()
                                                .allMatch(partition -> partition.hasLeader()
                                                        && partition.getInSyncNodesCount() == partition.getNodesCount())
                                        && status.getNodesList().stream().allMatch(ClusterView::isHealthy));
    }

    /** A node lists only those of its replicas that are offline, in doubt or damaged. */
    private static boolean isHealthy(NodeHealth node) {
        return node.getReady()
                && node.getReplicasCount() == 0
                && node.getDirectoriesList().stream()
                        .allMatch(directory -> directory.getProblem().isEmpty());
    }

    private Map<Integer, ClusterStatus> statuses(StatusRequest request) {
        Map<Integer, ClusterStatus> statuses = new TreeMap<>();
        for (DevNode node : awake()) {
            try {
                statuses.put(node.id(), AdminConnection.PLAIN.status(node.address(), request));
            } catch (IOException e) {
                // It is starting, and has no say yet.
            }
        }
        return statuses;
    }
}
