package dev.varve.replication.simulation;

import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.simulator.SimulatedMetadata;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Models the controller's part in reassignments. It is always available, and each node learns of its decisions after a
 * delay.
 */
final class SimulatedController implements SimulatedMetadata {
    int maxLagMs = 20;
    int changesFinished;

    private final SimulatedCluster cluster;
    private final List<Plan> plans = new ArrayList<>();
    private final Map<ReplicaId, Integer> wipesWhenIssued = new HashMap<>();
    private long nextId = 1;

    SimulatedController(SimulatedCluster cluster, int voters) {
        this.cluster = cluster;
        for (int partition = 0; partition < cluster.histories.size(); partition++) {
            List<ReplicaId> initialVoters = IntStream.range(partition, partition + voters)
                    .mapToObj(rank -> issue(rank % voters))
                    .toList();
            plans.add(new Plan(initialVoters, new TargetVoters(initialVoters, 0), List.of(), false));
        }
    }

    @Override
    public Plan planOf(int partition) {
        return plans.get(partition);
    }

    @Override
    public int wipesWhenIssued(ReplicaId replica) {
        return wipesWhenIssued.get(replica);
    }

    void reassign(int partition, List<Integer> nodes) {
        Plan old = plans.get(partition);
        List<ReplicaId> voters = nodes.stream()
                .map(node -> old.replicaOn(node).orElseGet(() -> issue(node)))
                .toList();
        List<ReplicaId> leaving = old.running().stream()
                .filter(replica -> !voters.contains(replica))
                .toList();
        adopt(partition, new Plan(old.initialVoters(), new TargetVoters(voters, nextId++), leaving, true));
    }

    @Override
    public void replace(int partition, ReplicaId lost) {
        Plan old = plans.get(partition);
        if (old.target().voters().contains(lost)) {
            List<ReplicaId> voters = old.target().voters().stream()
                    .map(voter -> voter.equals(lost) ? issue(lost.nodeId()) : voter)
                    .toList();
            adopt(partition, new Plan(old.initialVoters(), new TargetVoters(voters, nextId++), old.leaving(), true));
        }
    }

    @Override
    public void onServing(int partition, LeaderChangeEntry committed) {
        Plan old = plans.get(partition);
        if (old.pending() && old.target().isReachedBy(committed)) {
            changesFinished++;
            adopt(partition, new Plan(old.initialVoters(), old.target(), List.of(), false));
        }
    }

    private ReplicaId issue(int node) {
        ReplicaId replica = new ReplicaId(node, nextId++);
        wipesWhenIssued.put(replica, cluster.nodes.get(node).wipes);
        return replica;
    }

    private void adopt(int partition, Plan plan) {
        plans.set(partition, plan);
        cluster.nodes.forEach(node -> node.later(cluster.random.nextInt(maxLagMs), () -> node.readMetadata(partition)));
    }
}
