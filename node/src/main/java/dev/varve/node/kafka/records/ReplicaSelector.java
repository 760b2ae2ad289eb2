package dev.varve.node.kafka.records;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ClientConnection;
import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/** Decides which replica a consumer with {@code client.rack} reads from (KIP-392). Kafka's RackAwareReplicaSelector. Thread-safe. */
public final class ReplicaSelector {
    /** A consumer that is back at the leader this soon was refused by the follower. The leader then serves it for as long. */
    private static final long PAUSE_MS = 30_000;

    private static final int MAX_REDIRECTS = 20_000;

    /** {@code client} is a hash, so that no entry keeps a closed connection in memory. */
    private record Reader(int client, PartitionId partition) {}

    private final boolean enabled;
    private final ClusterState cluster;

    /** When each was last sent to a follower, oldest first. One that is forgotten is only sent there once more. */
    private final Map<Reader, Long> redirects = new LinkedHashMap<>();

    public ReplicaSelector(boolean enabled, ClusterState cluster) {
        this.enabled = enabled;
        this.cluster = cluster;
    }

    /** Whether this node's follower may serve the consumer. It must hear a leader that counts it as in sync. */
    boolean followerServes(String rack, PartitionId partition, ReplicaStatus status) {
        return enabled
                && !rack.isEmpty()
                && rack.equals(cluster.self().getRack())
                && status.current()
                && !status.inDoubt()
                && status.holes().isEmpty()
                && cluster.leaders()
                        .leaderOf(partition)
                        .filter(leader -> leader.epoch() == status.epoch()
                                && leader.inSyncNodes().contains(cluster.self().getNodeId()))
                        .isPresent();
    }

    /** For the leader: the follower that the consumer is to read from, if any. */
    OptionalInt preferredFor(String rack, ClientConnection client, PartitionId partition, ReplicaStatus status) {
        if (!enabled || rack.isEmpty() || rack.equals(cluster.self().getRack())) {
            return OptionalInt.empty();
        }
        List<Integer> near = status.inSyncNodes().stream()
                .filter(node -> cluster.broker(node, client.listener())
                        .filter(broker -> rack.equals(broker.rack()))
                        .isPresent())
                .toList();
        return near.isEmpty() || !mayRedirect(new Reader(System.identityHashCode(client), partition))
                ? OptionalInt.empty()
                : OptionalInt.of(near.get(partition.index() % near.size()));
    }

    private synchronized boolean mayRedirect(Reader reader) {
        long nowMs = System.nanoTime() / 1_000_000;
        for (Iterator<Long> oldest = redirects.values().iterator();
                oldest.hasNext() && (nowMs - oldest.next() >= PAUSE_MS || redirects.size() > MAX_REDIRECTS); ) {
            oldest.remove();
        }
        return redirects.putIfAbsent(reader, nowMs) == null;
    }
}
