package dev.varve.node.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Polling;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.proto.operations.UnsafeRecoveryRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.directory.Ids;
import dev.varve.storage.segment.Hole;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Serves the status and the unsafe recovery of {@code varve cluster}. It uses only the peer link, so it works with no
 * controller. Thread-safe.
 */
public record ClusterAdmin(LocalNode node, CompletableFuture<BootstrapRecord> bootstrap, RpcClient peers) {
    private static final long REPLACE_MS = 4000;

    public NodeHealth health(StatusRequest request) {
        return Health.ofNode(node, request);
    }

    public CompletableFuture<ClusterStatus> status(StatusRequest request) {
        Map<Integer, NodeInfo> known = new TreeMap<>();
        Stream.of(
                        node.quorum().voterNodes(),
                        node.leaders().livePeers(),
                        Set.of(node.self().getNodeId()))
                .flatMap(Collection::stream)
                // A removed node is linked for a moment, until it learns of its removal.
                .filter(id -> id == node.self().getNodeId()
                        || !node.metadata().image().quorum().hasRemoved(id))
                .forEach(id -> known.put(id, NodeInfo.newBuilder().setNodeId(id).build()));
        known.putAll(node.metadata().image().nodes());
        List<CompletableFuture<NodeHealth>> answers =
                known.values().stream().map(each -> healthOf(each, request)).toList();
        return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenApplyAsync(done -> {
                    ClusterStatus.Builder status = ClusterStatus.newBuilder()
                            .setAnsweringNode(node.self().getNodeId());
                    Optional.ofNullable(bootstrap.getNow(null))
                            .ifPresent(
                                    value -> status.setClusterId(Ids.format(Protos.fromProto(value.getClusterId()))));
                    answers.forEach(answer -> status.addNodes(answer.join()));
                    new PartitionStatus(node, status.getNodesList()).addTo(status, request);
                    return status.build();
                });
    }

    private CompletableFuture<NodeHealth> healthOf(NodeInfo other, StatusRequest request) {
        boolean isSelf = other.getNodeId() == node.self().getNodeId();
        return peers.call(other.getNodeId(), RpcMethods.HEALTH, request)
                .thenApply(health -> health.toBuilder()
                        .setNode(health.getNode().toBuilder().setDrained(other.getDrained()))
                        .build())
                .exceptionally(failure -> NodeHealth.newBuilder()
                        .setNode(other)
                        .setSlow(isSelf || node.leaders().livePeers().contains(other.getNodeId()))
                        .build());
    }

    /** Fails with the reason if it cannot be done. */
    public CompletableFuture<Void> recoverUnsafely(UnsafeRecoveryRequest unsafeRecovery) {
        CompletableFuture<String> refusal =
                unsafeRecovery.getNodeId() == node.self().getNodeId()
                        ? recoverUnsafelyHere(unsafeRecovery)
                        : peers.call(unsafeRecovery.getNodeId(), RpcMethods.UNSAFE_RECOVERY, unsafeRecovery);
        return refusal.thenCompose(reason -> reason.isEmpty()
                ? completedFuture(null)
                : failedFuture(new IOException("node " + unsafeRecovery.getNodeId() + " " + reason)));
    }

    /** Completes with the reason for a refusal, or with an empty string. */
    public CompletableFuture<String> recoverUnsafelyHere(UnsafeRecoveryRequest unsafeRecovery) {
        ReplicaHandle replica = node.replicas().all().stream()
                .filter(each -> Health.nameOf(each).equals(unsafeRecovery.getPartition()))
                .findFirst()
                .orElse(null);
        if (replica == null) {
            return completedFuture("has no replica of that partition");
        }
        if (!unsafeRecovery.hasForceTerm()) {
            return this.<List<Hole>>ask(replica, Request.SkipHoles::new);
        }
        PartitionId partition = replica.spec().partition();
        if (node.leaders().leaderOf(partition).isPresent()) {
            return completedFuture("sees a leader, so nothing was forced");
        }
        // If even this replica is lost, the partition goes on with an empty one.
        Supplier<Optional<ReplicaHandle>> running =
                () -> Optional.ofNullable(node.replicas().find(partition))
                        .filter(each -> !each.status().equals(ReplicaStatus.OFFLINE));
        return (replica.isLost() ? node.replace(List.of(replica)) : completedFuture(null))
                .thenCompose(replaced -> Polling.until(() -> running.get().isPresent(), 20, REPLACE_MS))
                .thenCompose(value -> this.<Long>ask(
                        running.get().orElse(replica),
                        replyTo -> new Request.Force(unsafeRecovery.getForceTerm(), replyTo)));
    }

    private <T> CompletableFuture<String> ask(
            ReplicaHandle replica, Function<Consumer<ReplicaResult<T>>, Request> request) {
        CompletableFuture<String> refusal = new CompletableFuture<>();
        replica.send(request.apply(outcome -> refusal.complete(
                outcome instanceof ReplicaResult.Done<T>
                        ? ""
                        : "cannot do that with its replica now; look at 'varve cluster status'")));
        return refusal;
    }
}
