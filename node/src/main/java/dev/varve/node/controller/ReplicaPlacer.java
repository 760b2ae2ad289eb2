package dev.varve.node.controller;

import static java.util.Objects.requireNonNull;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ReplicaId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Chooses the nodes and directories for new partitions. It spreads each partition over racks, and balances the
 * topic first and the cluster second. It varies the second replica, so that a dead node's leaderships spread over the others.
 */
final class ReplicaPlacer {
    private final MetadataImage image;
    private final Counter<Integer> clusterLeaders;
    private final Counter<Integer> clusterReplicas;
    private final Counter<Id> directoryReplicas;
    private long nextReplicaId;

    private static final class Counter<K> {
        private final Map<K, Integer> counts;

        Counter() {
            this(Map.of());
        }

        Counter(Map<K, Integer> start) {
            counts = new HashMap<>(start);
        }

        int of(K key) {
            return counts.getOrDefault(key, 0);
        }

        void add(K key) {
            counts.merge(key, 1, Integer::sum);
        }
    }

    ReplicaPlacer(MetadataImage image) {
        this.image = image;
        this.nextReplicaId = image.issued().next();
        clusterLeaders = new Counter<>(image.replicaCounts().preferredLeaders());
        clusterReplicas = new Counter<>(image.replicaCounts().assigned());
        directoryReplicas = new Counter<>(image.replicaCounts().inDirectory());
    }

    /**
     * Returns the nodes of each new partition, its preferred leader first. Nodes that are down or drained get
     * replicas only if there are too few others, and lead nothing.
     *
     * @param existing the nodes of the topic's partitions so far
     */
    List<List<Integer>> spread(List<List<Integer>> existing, int count, int replicationFactor, Set<Integer> running) {
        List<Integer> registered = image.brokers();
        Set<Integer> live = image.nodes().values().stream()
                .filter(node -> running.contains(node.getNodeId()) && !node.getDrained())
                .map(NodeInfo::getNodeId)
                .collect(Collectors.toSet());
        List<Integer> up = registered.stream().anyMatch(live::contains)
                ? registered.stream().filter(live::contains).toList()
                : registered;
        List<Integer> candidates = up.size() >= replicationFactor ? up : registered;
        Counter<Integer> leaders = new Counter<>();
        Counter<Integer> replicas = new Counter<>();
        Counter<List<Integer>> leaderAndSecond = new Counter<>();
        for (List<Integer> nodes : existing) {
            leaders.add(nodes.get(0));
            nodes.forEach(replicas::add);
        }

        // All leaders come first, so that followers fill in around them.
        List<List<Integer>> partitions = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int leader = Collections.min(
                    up,
                    Comparator.comparingInt(leaders::of)
                            .thenComparingInt(clusterLeaders::of)
                            .thenComparingInt(clusterReplicas::of));
            leaders.add(leader);
            replicas.add(leader);
            partitions.add(new ArrayList<>(List.of(leader)));
        }
        Counter<Integer> ledSoFar = new Counter<>();
        existing.forEach(nodes -> ledSoFar.add(nodes.get(0)));
        for (List<Integer> nodes : partitions) {
            int leader = nodes.get(0);
            ledSoFar.add(leader);
            Comparator<Integer> leastOftenSecond =
                    Comparator.comparingInt(node -> leaderAndSecond.of(List.of(leader, node)));
            // A node that still has partitions to lead has fewer chances left to follow.
            Comparator<Integer> preference = Comparator.<Integer, Boolean>comparing(node -> !live.contains(node))
                    .thenComparingLong(node -> nodes.stream()
                            .filter(other -> image.shareARack(node, other))
                            .count())
                    .thenComparingInt(replicas::of)
                    .thenComparingInt(node -> ledSoFar.of(node) - leaders.of(node))
                    .thenComparingInt(clusterReplicas::of)
                    .thenComparing(leastOftenSecond);
            while (nodes.size() < replicationFactor) {
                nodes.add(candidates.stream()
                        .filter(node -> !nodes.contains(node))
                        .min(preference)
                        .orElseThrow());
            }
            nodes.subList(1, nodes.size()).sort(leastOftenSecond);
            nodes.subList(1, nodes.size()).forEach(replicas::add);
            if (nodes.size() > 1) {
                leaderAndSecond.add(List.of(leader, nodes.get(1)));
            }
        }
        return partitions;
    }

    /** Gives each node of each partition a new replica. */
    List<PartitionAssignment> assign(List<List<Integer>> partitions) {
        return partitions.stream()
                .map(nodes -> PartitionAssignment.newBuilder()
                        .addAllReplicas(nodes.stream().map(this::issue).toList())
                        .build())
                .toList();
    }

    /** Issues a replica id, bound to the emptiest directory of its node. */
    ReplicaAssignment issue(int node) {
        Id directory = Collections.min(
                requireNonNull(image.nodes().get(node)).getDirectoryIdsList(),
                Comparator.comparingInt(directoryReplicas::of));
        directoryReplicas.add(directory);
        return ReplicaAssignment.newBuilder()
                .setReplica(Protos.toProto(new ReplicaId(node, nextNumber())))
                .setDirectoryId(directory)
                .build();
    }

    long nextNumber() {
        return nextReplicaId++;
    }
}
