package dev.varve.replication.raft;

import java.util.List;
import java.util.Map;

/**
 * What a node knows of the others, for one partition. Nodes exchange heartbeats, so replicas need none, and an idle
 * partition costs nothing.
 *
 * @param links for each other node that is alive, a number that is new whenever it has reconnected
 * @param announcements the replicas on those nodes that say they lead, with their epochs
 * @param learners replicas that the leader is to keep up to date even if they are not voters
 */
public record ClusterView(Map<Integer, Long> links, Map<ReplicaId, Integer> announcements, List<ReplicaId> learners) {
    public static final ClusterView ALONE = new ClusterView(Map.of(), Map.of(), List.of());
    static final long NO_LINK = 0;

    long linkTo(ReplicaId replica) {
        return links.getOrDefault(replica.nodeId(), NO_LINK);
    }

    int highestAnnouncedEpoch() {
        return announcements.values().stream().mapToInt(Integer::intValue).max().orElse(-1);
    }
}
