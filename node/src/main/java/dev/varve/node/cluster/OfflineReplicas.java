package dev.varve.node.cluster;

import dev.varve.proto.operations.PartitionName;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.LeaderAnnouncement;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The replicas that their nodes say are not running, as on a failed disk. The leader of an idle partition sends them
 * nothing, so it does not notice, and goes on counting them as in sync.
 */
public final class OfflineReplicas {
    private final Map<Integer, Set<PartitionName>> byNode = new HashMap<>();

    public static List<PartitionName> among(Collection<ReplicaHandle> replicas) {
        return replicas.stream()
                .filter(replica -> replica.status().equals(ReplicaStatus.OFFLINE))
                .map(OfflineReplicas::nameOf)
                .toList();
    }

    public static PartitionName nameOf(ReplicaHandle replica) {
        return Health.nameOf(replica);
    }

    public OfflineReplicas add(int node, Collection<PartitionName> partitions) {
        byNode.computeIfAbsent(node, unused -> new HashSet<>()).addAll(partitions);
        return this;
    }

    /** The nodes that the leader counts as in sync, and whose replica runs. */
    public List<Integer> inSyncNodes(String topic, int index, LeaderAnnouncement announcement) {
        PartitionName name =
                PartitionName.newBuilder().setTopic(topic).setIndex(index).build();
        return announcement.inSyncNodes().stream()
                .filter(node -> !byNode.getOrDefault(node, Set.of()).contains(name))
                .toList();
    }
}
