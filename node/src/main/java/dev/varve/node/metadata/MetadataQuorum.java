package dev.varve.node.metadata;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.state.StoredReplica;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Says who votes on the metadata now: the replicas that the last leader-change entry of this node's replica names. No
 * setting says so. The entry comes from the state log, which has it before any peer is told, and while the replica is
 * not running. Thread-safe.
 */
public final class MetadataQuorum {
    private static final LeaderChangeEntry NO_CLUSTER = new LeaderChangeEntry(-1, 0, List.of());

    private final ReplicaId self;
    private final Supplier<Optional<StoredReplica>> stored;
    private final CompletableFuture<BootstrapRecord> bootstrap;

    /** @param stored the Raft state of this node's replica of the metadata, as the state log has it now */
    public MetadataQuorum(
            NodeInfo self, Supplier<Optional<StoredReplica>> stored, CompletableFuture<BootstrapRecord> bootstrap) {
        this.self = Protos.metadataReplicaOf(self);
        this.stored = stored;
        this.bootstrap = bootstrap;
    }

    /** This node's replica of the metadata. */
    public ReplicaId self() {
        return self;
    }

    /** A new replica begins with the cluster's first entry. A node that has no cluster knows of no voter. */
    public LeaderChangeEntry lastEntry() {
        return stored.get()
                .map(replica -> replica.state().epochHistory().last())
                .or(() -> joined().map(first -> new LeaderChangeEntry(0, 0, Assignments.firstVoters(first))))
                .orElse(NO_CLUSTER);
    }

    /** The nodes of the voters, in ascending order. */
    public List<Integer> voterNodes() {
        return lastEntry().voters().stream()
                .map(ReplicaId::nodeId)
                .distinct()
                .sorted()
                .toList();
    }

    /** The nodes that are to vote, in ascending order. The leader changes the voters to these, one at a time. */
    public List<Integer> wantedNodes(MetadataImage image) {
        return joined().stream()
                .flatMap(first -> image.quorum().wantedVoters(first).stream())
                .sorted()
                .toList();
    }

    /** If so, nothing can commit without this replica. */
    public boolean isSoleVoter() {
        return lastEntry().voters().equals(List.of(self));
    }

    private Optional<BootstrapRecord> joined() {
        return bootstrap.isDone() && !bootstrap.isCompletedExceptionally()
                ? Optional.of(bootstrap.join())
                : Optional.empty();
    }
}
