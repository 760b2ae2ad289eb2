package dev.varve.replication.simulator;

import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What simulated nodes need of the controller. A partition is known by its index in {@link Simulator#partitions}. */
public interface SimulatedMetadata {
    /** {@code leaving} replicas run until the target is reached. */
    record Plan(List<ReplicaId> initialVoters, TargetVoters target, List<ReplicaId> leaving, boolean pending) {
        public List<ReplicaId> running() {
            return Stream.concat(target.voters().stream(), leaving.stream()).toList();
        }

        public Optional<ReplicaId> replicaOn(int node) {
            return running().stream()
                    .filter(replica -> replica.nodeId() == node)
                    .findFirst();
        }
    }

    Plan planOf(int partition);

    /** The {@link SimulatedNode#wipes} of the directory that a replica is bound to. */
    int wipesWhenIssued(ReplicaId replica);

    /** A node asks for a new, empty replica in place of one that it has lost. */
    void replace(int partition, ReplicaId lost);

    /** A leader reports the voters that it has committed. */
    void onServing(int partition, LeaderChangeEntry committed);
}
