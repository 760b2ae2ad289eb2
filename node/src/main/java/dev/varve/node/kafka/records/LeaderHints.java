package dev.varve.node.kafka.records;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.ClusterState.Broker;
import dev.varve.replication.PartitionId;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Collects the leaders that one Produce or Fetch response points to (KIP-951). A hint saves a client that came to the
 * wrong node its back-off and a Metadata request.
 */
final class LeaderHints {
    record Leader(int id, int epoch) {}

    private final ClusterState cluster;
    private final String listener;
    private final Map<Integer, Broker> named = new TreeMap<>();

    LeaderHints(ClusterState cluster, String listener) {
        this.cluster = cluster;
        this.listener = listener;
    }

    /** Empty if no leader is known, or the client's listener does not reach it. */
    Optional<Leader> add(PartitionId partition) {
        var announcement = cluster.indirectLeaders().leaderOf(partition);
        Optional<Broker> broker =
                announcement.flatMap(known -> cluster.broker(known.leader().nodeId(), listener));
        broker.ifPresent(leader -> named.put(leader.id(), leader));
        return broker.map(
                leader -> new Leader(leader.id(), announcement.orElseThrow().epoch()));
    }

    /** Each leader once, because the Java client fails on a node that is named twice. */
    Collection<Broker> brokers() {
        return named.values();
    }
}
