package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.segment.Hole;
import java.util.Comparator;
import java.util.List;

/**
 * Runs {@code skip-holes} or {@code force-leader} on a partition that stays without a leader after the faults have
 * ended. The protocol needs that in three cases, in which it cannot know what is safe:
 *
 * <ul>
 *   <li>The best log has a hole that no replica can fill, and a voter that is lost or in doubt may have acknowledged it.
 *   <li>A lost voter rules out a unanimous election, and voters in doubt rule out any other.
 *   <li>Half of the voters are lost. The faults allow that only when a learner is destroyed just as it becomes a voter.
 * </ul>
 *
 * <p>The replicas' own word is not enough: each hole, loss and doubt must go back to a fault that was injected. A
 * partition that has no leader for any other reason fails the run.
 */
final class Operator {
    private static final long WAIT_MS = 10_000;

    int forcedPastDoubt;
    int forcedPastLosses;
    int skippedHoles;

    private final SimulatedCluster cluster;

    Operator(SimulatedCluster cluster) {
        this.cluster = cluster;
    }

    void restoreLeaders() {
        for (int partition = 0; partition < cluster.histories.size(); partition++) {
            if (!awaitLeader(partition)) {
                restoreLeader(partition);
            }
        }
    }

    private boolean awaitLeader(int partition) {
        return cluster.scheduler.runUntil(() -> cluster.leaderOf(partition).isPresent(), WAIT_MS);
    }

    private void restoreLeader(int partition) {
        SimulatedNode best = cluster.holders(partition).stream()
                .max(Comparator.comparing(node -> new OffsetAndEpoch(
                        node.status(partition).epochHistory().last().epoch(),
                        node.status(partition).endOffset())))
                .orElseThrow();
        ReplicaStatus status = best.status(partition);
        List<ReplicaId> voters = status.epochHistory().last().voters();
        long lost = voters.stream().filter(voter -> isLost(voter, partition)).count();
        long inDoubt = voters.stream()
                .filter(voter -> !isLost(voter, partition) && isInDoubt(voter, partition))
                .count();
        if (!status.holes().isEmpty() && lost + inDoubt > 0) {
            require(best.rotten, "node " + best.id + " has a hole, and none of its files was corrupted");
            skipHoles(best, partition);
            if (awaitLeader(partition)) {
                return;
            }
        }
        if (voters.size() - lost <= voters.size() / 2) {
            forcedPastLosses++;
            forceLeader(best, partition, status.epoch());
        } else if (lost > 0 && voters.size() - lost - inDoubt <= voters.size() / 2) {
            forcedPastDoubt++;
            forceLeader(best, partition, status.epoch());
        } else {
            require(awaitLeader(partition), "partition " + partition + " has no leader, and needs no operator");
        }
    }

    private boolean isLost(ReplicaId voter, int partition) {
        boolean absent = !cluster.controller.planOf(partition).running().contains(voter)
                || cluster.nodes.get(voter.nodeId()).status(partition).equals(ReplicaStatus.OFFLINE);
        require(!absent || cluster.dataFaults.isDestroyed(voter), voter + " is absent, and no fault destroyed it");
        return absent;
    }

    private boolean isInDoubt(ReplicaId voter, int partition) {
        SimulatedNode node = cluster.nodes.get(voter.nodeId());
        boolean inDoubt = node.status(partition).inDoubt();
        require(
                !inDoubt || cluster.dataFaults.explainsDoubt(node, partition),
                voter + " is in doubt, and no fault can have cost it a record");
        return inDoubt;
    }

    private void skipHoles(SimulatedNode node, int partition) {
        skippedHoles++;
        cluster.<List<Hole>>ask(node, partition, Request.SkipHoles::new);
        cluster.scheduler.runUntil(() -> node.status(partition).holes().isEmpty(), WAIT_MS);
    }

    private void forceLeader(SimulatedNode node, int partition, int epoch) {

        cluster.forced = true;
        int forcedEpoch = ForcedElectionEpochs.after(epoch, node.id).orElseThrow();
        cluster.<Long>ask(node, partition, replyTo -> new Request.Force(forcedEpoch, replyTo));
    }

    private void require(boolean holds, String otherwise) {
        assertThat(holds).as(() -> otherwise + cluster.describe()).isTrue();
    }
}
