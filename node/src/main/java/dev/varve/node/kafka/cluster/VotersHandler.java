package dev.varve.node.kafka.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.controller.ControllerClient;
import dev.varve.node.disk.MetaProperties;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.MetadataQuorum;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ReplicaId;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AddRaftVoterRequestData;
import org.apache.kafka.common.message.AddRaftVoterResponseData;
import org.apache.kafka.common.message.RemoveRaftVoterRequestData;
import org.apache.kafka.common.message.RemoveRaftVoterResponseData;
import org.apache.kafka.common.message.UnregisterBrokerRequestData;
import org.apache.kafka.common.message.UnregisterBrokerResponseData;
import org.apache.kafka.common.message.UnregisterControllerRequestData;
import org.apache.kafka.common.message.UnregisterControllerResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Kafka's requests that add and remove voters of the metadata, and unregister nodes. A voter's address is always the
 * one that it registered, so the listeners of a request are not used.
 */
public record VotersHandler(ClusterState cluster, MetadataQuorum quorum, ControllerClient controller) {
    /** For requests that have no timeout of their own. It is below that of Kafka's admin client. */
    private static final long TIMEOUT_MS = 25_000;

    private static final long MAX_TIMEOUT_MS = 300_000;
    private static final long POLL_MS = 100;

    public void add(AddRaftVoterRequestData request, RequestContext context) {
        var change = ControllerCommand.ChangeVoter.newBuilder().setNodeId(request.voterId());
        context.replyWhen(refusalOf(request.clusterId())
                .or(() -> refusalToAdd(request.voterId(), request.voterDirectoryId()))
                .map(CompletableFuture::completedFuture)
                .orElseGet(() -> awaitChange(change.build(), Math.min(request.timeoutMs(), MAX_TIMEOUT_MS)))
                .thenApply(reply -> new AddRaftVoterResponseData()
                        .setErrorCode((short) reply.getErrorCode())
                        .setErrorMessage(messageOf(reply))));
    }

    public void remove(RemoveRaftVoterRequestData request, RequestContext context) {
        var change = ControllerCommand.ChangeVoter.newBuilder()
                .setNodeId(request.voterId())
                .setRemove(true);
        context.replyWhen(refusalOf(request.clusterId())
                .or(() -> refusalToRemove(request.voterId(), request.voterDirectoryId()))
                .map(CompletableFuture::completedFuture)
                .orElseGet(() -> awaitChange(change.build(), TIMEOUT_MS))
                .thenApply(reply -> new RemoveRaftVoterResponseData()
                        .setErrorCode((short) reply.getErrorCode())
                        .setErrorMessage(messageOf(reply))));
    }

    public void unregisterBroker(UnregisterBrokerRequestData request, RequestContext context) {
        context.replyWhen(forget(request.brokerId())
                .thenApply(reply -> new UnregisterBrokerResponseData()
                        .setErrorCode((short) reply.getErrorCode())
                        .setErrorMessage(messageOf(reply))));
    }

    /** As in Kafka, a node that is also a broker stays one. */
    public void unregisterController(UnregisterControllerRequestData request, RequestContext context) {
        int id = request.controllerId();
        NodeInfo node = cluster.image().nodes().get(id);
        boolean isOnlyABroker = node != null
                && !node.getControllerOnly()
                && !quorum.wantedNodes(cluster.image()).contains(id);
        context.replyWhen((isOnlyABroker ? completedFuture(ControllerReply.getDefaultInstance()) : forget(id))
                .thenApply(reply -> new UnregisterControllerResponseData()
                        .setErrorCode(
                                reply.getErrorCode() == Errors.BROKER_ID_NOT_REGISTERED.code()
                                        ? Errors.CONTROLLER_ID_NOT_REGISTERED.code()
                                        : (short) reply.getErrorCode())
                        .setErrorMessage(messageOf(reply))));
    }

    private CompletableFuture<ControllerReply> forget(int node) {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        command.getRemoveNodeBuilder().setNodeId(node).setOnlyForget(true);
        return controller.execute(command.build(), TIMEOUT_MS);
    }

    private Optional<ControllerReply> refusalOf(@Nullable String clusterId) {
        return clusterId == null || clusterId.equals(cluster.clusterId())
                ? Optional.empty()
                : Optional.of(
                        error(Errors.INCONSISTENT_CLUSTER_ID, "This is the cluster " + cluster.clusterId() + "."));
    }

    /** The controller refuses a node that is not registered. */
    private Optional<ControllerReply> refusalToAdd(int node, Uuid directoryId) {
        return registered(node).flatMap(replica -> {
            if (!MetaProperties.directoryIdOf(replica).equals(directoryId)) {
                return Optional.of(error(
                        Errors.INVALID_REQUEST,
                        "Node %d has the directory id %s, and not %s."
                                .formatted(node, MetaProperties.directoryIdOf(replica), directoryId)));
            }
            return quorum.lastEntry().voters().contains(replica)
                            && quorum.wantedNodes(cluster.image()).contains(node)
                    ? Optional.of(error(Errors.DUPLICATE_VOTER, "Node %d is a voter already.".formatted(node)))
                    : Optional.empty();
        });
    }

    /** A node that is still to become a voter counts as one, so that this can undo an addition that is stuck. */
    private Optional<ControllerReply> refusalToRemove(int node, Uuid directoryId) {
        Stream<ReplicaId> wanted =
                registered(node)
                        .filter(replica -> quorum.wantedNodes(cluster.image()).contains(node))
                        .stream();
        return Stream.concat(quorum.lastEntry().voters().stream(), wanted)
                        .anyMatch(voter -> voter.nodeId() == node
                                && MetaProperties.directoryIdOf(voter).equals(directoryId))
                ? Optional.empty()
                : Optional.of(error(
                        Errors.VOTER_NOT_FOUND,
                        "No voter has the id %d and the directory id %s. 'kafka-metadata-quorum.sh describe --status' lists them."
                                .formatted(node, directoryId)));
    }

    private Optional<ReplicaId> registered(int node) {
        return Optional.ofNullable(cluster.image().nodes().get(node)).map(Protos::metadataReplicaOf);
    }

    private CompletableFuture<ControllerReply> awaitChange(ControllerCommand.ChangeVoter change, long timeoutMs) {
        CompletableFuture<ControllerReply> outcome = new CompletableFuture<>();
        poll(change, System.nanoTime() + MILLISECONDS.toNanos(timeoutMs), outcome);
        return outcome;
    }

    private void poll(
            ControllerCommand.ChangeVoter change, long deadlineNanos, CompletableFuture<ControllerReply> outcome) {
        long leftMs = Math.max(POLL_MS, NANOSECONDS.toMillis(deadlineNanos - System.nanoTime()));
        var unused = controller
                .execute(ControllerCommand.newBuilder().setChangeVoter(change).build(), leftMs)
                .thenAccept(reply -> {
                    if (reply.getUnfinished().isEmpty()) {
                        outcome.complete(reply);
                    } else if (System.nanoTime() - deadlineNanos >= 0) {
                        outcome.complete(
                                error(Errors.REQUEST_TIMED_OUT, "The change goes on. " + reply.getUnfinished()));
                    } else {
                        CompletableFuture.delayedExecutor(POLL_MS, MILLISECONDS)
                                .execute(() ->
                                        poll(change.toBuilder().setResumed(true).build(), deadlineNanos, outcome));
                    }
                });
    }

    private static ControllerReply error(Errors error, String message) {
        return ControllerReply.newBuilder()
                .setErrorCode(error.code())
                .setErrorMessage(message)
                .build();
    }

    private static @Nullable String messageOf(ControllerReply reply) {
        return reply.getErrorMessage().isEmpty() ? null : reply.getErrorMessage();
    }
}
