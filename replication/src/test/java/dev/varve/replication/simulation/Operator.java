package dev.varve.replication.simulation;

import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.segment.Hole;
import java.util.Comparator;
import java.util.List;

/** Steps in after healing, but only where the protocol says that it cannot know what is safe. */
final class Operator {
    private final SimulatedCluster cluster;

    Operator(SimulatedCluster cluster) {
        this.cluster = cluster;
    }

    /** Returns how many partitions needed it. */
    int rescue() {
        int rescued = 0;
        for (int partition = 0; partition < cluster.histories.size(); partition++) {
            int index = partition;
            if (!cluster.scheduler.runUntil(() -> cluster.leaderOf(index).isPresent(), 10_000) && rescue(partition)) {
                rescued++;
            }
        }
        return rescued;
    }

    private boolean rescue(int partition) {
        SimulatedNode best = cluster.holders(partition).stream()
                .max(Comparator.comparing(node -> new OffsetAndEpoch(
                        node.status(partition).epochHistory().last().epoch(),
                        node.status(partition).endOffset())))
                .orElseThrow();
        ReplicaStatus status = best.status(partition);
        List<ReplicaId> voters = status.epochHistory().last().voters();
        SimulatedController.Plan plan = cluster.controller.planOf(partition);
        List<ReplicaId> present = voters.stream()
                .filter(voter -> plan.running().contains(voter)
                        && !cluster.nodes.get(voter.nodeId()).status(partition).equals(ReplicaStatus.OFFLINE))
                .toList();
        long sure = present.stream()
                .filter(voter ->
                        !cluster.nodes.get(voter.nodeId()).status(partition).inDoubt())
                .count();
        if (!status.holes().isEmpty() && sure < voters.size()) {
            // Nobody else has these records, and a voter that is lost or in doubt may have acknowledged them.
            cluster.<List<Hole>>ask(best, partition, Request.SkipHoles::new);
            cluster.scheduler.runUntil(() -> best.status(partition).holes().isEmpty(), 10_000);
            if (cluster.scheduler.runUntil(() -> cluster.leaderOf(partition).isPresent(), 10_000)) {
                return true;
            }
        }
        if (present.size() == voters.size() || sure > voters.size() / 2) {
            return false;
        }
        // A lost voter rules out an election that all grant, and doubt rules out any other.
        cluster.forced = true;
        cluster.<Long>ask(
                best,
                partition,
                replyTo -> new Request.Force(
                        ForcedElectionEpochs.after(status.epoch(), best.id).orElseThrow(), replyTo));
        return true;
    }
}
