package dev.varve.replication.peer;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Hello;
import dev.varve.replication.Protos;
import dev.varve.storage.directory.Ids;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Decides which cluster this node belongs to, in place of Kafka's {@code kafka-storage format}. A node with no cluster
 * joins the first that a peer names, or founds one when {@link Founding} allows it. It does no I/O of its own, and is
 * used on the control loop only, except for its public methods.
 */
public final class ClusterBootstrap {
    private final NodeInfo self;
    private final FirstContacts firstContacts;
    private final Founding founding;
    private final Function<BootstrapRecord, CompletableFuture<Void>> store;
    private final CompletableFuture<BootstrapRecord> known = new CompletableFuture<>();
    private final CompletableFuture<BootstrapRecord> joined = new CompletableFuture<>();
    private @Nullable BootstrapRecord chosen;
    private long listenUntilMs = Long.MAX_VALUE;
    private volatile String whyWaiting = "it listens for a cluster that it may belong to";

    /** {@code store} makes the record durable. */
    public ClusterBootstrap(
            NodeInfo self,
            FirstContacts firstContacts,
            Optional<BootstrapRecord> stored,
            Function<BootstrapRecord, CompletableFuture<Void>> store) {
        this.self = self;
        this.firstContacts = firstContacts;
        this.founding = new Founding(self, firstContacts);
        this.store = store;
        this.chosen = stored.orElse(null);
        stored.ifPresent(known::complete);
        stored.ifPresent(joined::complete);
    }

    /** Completes when the record is durable on this node. */
    public CompletableFuture<BootstrapRecord> joined() {
        return joined;
    }

    /** Why this node has neither joined nor founded a cluster. */
    public String whyWaiting() {
        return whyWaiting;
    }

    /** Completes when peers may be told the record, which is as soon as it is durable on any node. */
    CompletableFuture<BootstrapRecord> known() {
        return known;
    }

    NodeInfo self() {
        return self;
    }

    FirstContacts firstContacts() {
        return firstContacts;
    }

    boolean isBlank() {
        return chosen == null;
    }

    /** The nodes that founded this node's cluster or would do so, in ascending order. Empty while that is unknown. */
    List<Integer> founders() {
        return chosen == null
                ? founding.founders()
                : chosen.getVotersList().stream().map(NodeInfo::getNodeId).toList();
    }

    /** Joins that cluster if this node has none. Returns the reason to refuse a peer of another cluster. */
    Optional<String> onPeerBootstrap(int nodeId, BootstrapRecord theirs) {
        if (chosen == null) {
            choose(theirs);
            known.complete(theirs);
            return Optional.empty();
        }
        if (chosen.getClusterId().equals(theirs.getClusterId())) {
            return Optional.empty();
        }
        return Optional.of("node %d belongs to the cluster %s, and node %d to the cluster %s"
                .formatted(nodeId, name(theirs), self.getNodeId(), name(chosen)));
    }

    /** Takes a hello that {@link Handshake} has admitted. Had it named a cluster, this node would have joined that. */
    void onAnswer(Contact contact, Hello hello, long askedAtMs) {
        founding.onAnswer(
                contact,
                new Founding.Answer(
                        hello.getNode(),
                        !hello.getDiscovery().getBrokerOnly(),
                        hello.getConfiguredVotersList(),
                        askedAtMs));
    }

    void onPortOpened(long atMs) {
        listenUntilMs = atMs + firstContacts.listenMs();
    }

    /** Whether any cluster that knows this node's address has had the time to call it. */
    boolean hasListened(long nowMs) {
        return nowMs >= listenUntilMs;
    }

    void foundIfAllowed(long nowMs) {
        if (chosen != null || !hasListened(nowMs)) {
            return;
        }
        Founding.Decision decision = founding.decide(nowMs);
        if (decision instanceof Founding.Found found) {
            choose(BootstrapRecord.newBuilder()
                    .setClusterId(Protos.toProto(Protos.randomId()))
                    .addAllVoters(found.voters())
                    .build());
        } else if (decision instanceof Founding.Wait wait) {
            whyWaiting = wait.reason();
        }
    }

    private void choose(BootstrapRecord bootstrap) {
        chosen = bootstrap;
        whyWaiting = "it is writing its cluster's id to its disks";
        var unused = store.apply(bootstrap).whenComplete((done, failure) -> {
            if (failure == null) {
                known.complete(bootstrap);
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
