package dev.varve.replication.peer;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.Protos;
import dev.varve.storage.directory.Ids;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Decides which cluster this node belongs to, in place of Kafka's {@code kafka-storage format}. A node with no cluster
 * joins the first that a peer names. The voter with the lowest id bootstraps a new one once it is linked to all other
 * voters and none has one. Used on the control loop only.
 */
public final class ClusterBootstrap {
    private final NodeInfo self;
    private final List<Integer> voters;
    private final Function<BootstrapRecord, CompletableFuture<Void>> store;
    private final CompletableFuture<BootstrapRecord> joined = new CompletableFuture<>();
    private @Nullable BootstrapRecord chosen;

    /** {@code store} makes the record durable. No peer is sent it before that. */
    public ClusterBootstrap(
            NodeInfo self,
            Collection<Integer> voters,
            Optional<BootstrapRecord> stored,
            Function<BootstrapRecord, CompletableFuture<Void>> store) {
        this.self = self;
        this.voters = voters.stream().sorted().toList();
        this.store = store;
        this.chosen = stored.orElse(null);
        stored.ifPresent(joined::complete);
    }

    public CompletableFuture<BootstrapRecord> joined() {
        return joined;
    }

    NodeInfo self() {
        return self;
    }

    List<Integer> voters() {
        return voters;
    }

    Optional<BootstrapRecord> stored() {
        return joined.isDone() && !joined.isCompletedExceptionally() ? Optional.of(joined.join()) : Optional.empty();
    }

    /** Joins that cluster if this node has none. Returns the reason to refuse a peer of another cluster. */
    Optional<String> onPeerBootstrap(int nodeId, BootstrapRecord theirs) {
        if (chosen == null) {
            choose(theirs);
            return Optional.empty();
        }
        if (chosen.getClusterId().equals(theirs.getClusterId())) {
            return Optional.empty();
        }
        return Optional.of("node %d belongs to the cluster %s, and node %d to the cluster %s"
                .formatted(nodeId, name(theirs), self.getNodeId(), name(chosen)));
    }

    /** Had any of these peers been in a cluster, this node would have joined it on their hello. */
    void onPeersLinked(Map<Integer, NodeInfo> peers) {
        Map<Integer, NodeInfo> linked = new HashMap<>(peers);
        linked.put(self.getNodeId(), self);
        if (chosen == null
                && voters.get(0) == self.getNodeId()
                && linked.keySet().containsAll(voters)) {
            choose(BootstrapRecord.newBuilder()
                    .setClusterId(Protos.toProto(Protos.randomId()))
                    .addAllVoters(voters.stream().map(linked::get).toList())
                    .build());
        }
    }

    private void choose(BootstrapRecord bootstrap) {
        chosen = bootstrap;
        var unused = store.apply(bootstrap).whenComplete((done, failure) -> {
            if (failure == null) {
                joined.complete(bootstrap);
            } else {
                joined.completeExceptionally(failure);
            }
        });
    }

    private static String name(BootstrapRecord bootstrap) {
        return Ids.format(Protos.fromProto(bootstrap.getClusterId()));
    }
}
