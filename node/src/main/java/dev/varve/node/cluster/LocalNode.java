package dev.varve.node.cluster;

import dev.varve.node.config.ConfigException;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.disk.LogDirMonitor;
import dev.varve.node.disk.UnreadableDirectory;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.DedicatedControllers;
import dev.varve.node.metadata.DirectoryBindings;
import dev.varve.node.metadata.MetadataQuorum;
import dev.varve.node.metadata.MetadataView;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.DirectoryBinding;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node as a member of the cluster: what it holds and knows, and what it asks of the controller. Thread-safe. */
public record LocalNode(
        NodeInfo self,
        LocalReplicas replicas,
        LeaderRegistry leaders,
        MetadataView metadata,
        MetadataQuorum quorum,
        ControllerClient controller,
        List<LogDirMonitor> disks,
        List<UnreadableDirectory> unreadableDisks,
        LimitMonitor limits) {
    private static final Logger LOG = LoggerFactory.getLogger(LocalNode.class);
    private static final long CONTROLLER_TIMEOUT_MS = 5000;

    /** Whether the metadata describes this node as it is now. */
    boolean isRegistered() {
        NodeInfo known = metadata.image().nodes().get(self.getNodeId());
        return known != null
                && self.equals(
                        known.toBuilder().clearDrained().clearIdentityVersion().build());
    }

    CompletableFuture<ControllerReply> register() {
        return DedicatedControllers.objectionTo(self, metadata.image())
                .map(objection -> CompletableFuture.<ControllerReply>failedFuture(new ConfigException(objection)))
                .orElseGet(() -> execute(ControllerCommand.newBuilder().setRegisterNode(self)));
    }

    /** Asks for new, empty replicas in place of these. */
    CompletableFuture<ControllerReply> replace(List<ReplicaHandle> lost) {
        return execute(ControllerCommand.newBuilder()
                .setReplace(listOf(lost, replica -> replica.spec().self().id())));
    }

    /** Reports that these partitions, which this node leads, have reached their target voters. */
    CompletableFuture<ControllerReply> finishReassignment(List<ReplicaHandle> led) {
        return execute(ControllerCommand.newBuilder().setFinish(listOf(led, LocalNode::versionReached)));
    }

    /** The directories that the metadata binds one of this node's replicas to. Empty for the metadata's own. */
    public Optional<DirectoryBinding> bindingOf(ReplicaHandle replica) {
        return DirectoryBindings.find(metadata.image(), replica.spec());
    }

    /** Reports the moves between directories that have ended here, and not yet in the metadata. */
    CompletableFuture<?> reportSettledMoves() {
        ControllerCommand.ReplicaDirectories.Builder ended = ControllerCommand.ReplicaDirectories.newBuilder();
        for (ReplicaHandle replica : replicas.all()) {
            replica.settled()
                    .filter(report -> bindingOf(replica)
                            .filter(binding -> binding.version() == report.version())
                            .isPresent())
                    .ifPresent(report -> ended.addEntriesBuilder()
                            .setPartition(Protos.toProto(replica.spec().partition()))
                            .setReplicaId(replica.spec().self().id())
                            .setDirectoryId(Protos.toProto(report.directory()))
                            .setDirectoryVersion(report.version()));
        }
        return ended.getEntriesCount() == 0
                ? CompletableFuture.completedFuture(null)
                : execute(ControllerCommand.newBuilder().setSettleDirectories(ended));
    }

    /**
     * Cancels the moves of running replicas to directories that this node has started without. Kafka's tool could not,
     * because no directory reports them.
     */
    CompletableFuture<?> cancelMovesToMissingDirectories() {
        List<String> cancelled = new ArrayList<>();
        ControllerCommand.ReplicaDirectories.Builder stay = ControllerCommand.ReplicaDirectories.newBuilder();
        for (ReplicaHandle replica : replicas.all()) {
            if (replica.moveProblem().isPresent()
                    && bindingOf(replica)
                            .filter(binding -> !self.getDirectoryIdsList().contains(Protos.toProto(binding.wanted())))
                            .isPresent()) {
                cancelled.add(replica.spec().name());
                stay.addEntriesBuilder()
                        .setPartition(Protos.toProto(replica.spec().partition()))
                        .setReplicaId(replica.spec().self().id())
                        .setDirectoryId(Protos.toProto(replica.directoryId()));
            }
        }
        return cancelled.isEmpty()
                ? CompletableFuture.completedFuture(null)
                : execute(ControllerCommand.newBuilder().setRequestDirectories(stay))
                        .thenAccept(reply -> {
                            if (reply.getErrorCode() == 0) {
                                cancelled.forEach(name -> LOG.warn(
                                        "{}: its move between data directories is cancelled, because the target is missing",
                                        name));
                            }
                        });
    }

    private CompletableFuture<ControllerReply> execute(ControllerCommand.Builder command) {
        return controller.execute(command.build(), CONTROLLER_TIMEOUT_MS);
    }

    /** Reads the status and the target again, because either may have changed since the replica was picked. */
    private static long versionReached(ReplicaHandle replica) {
        ReplicaStatus status = replica.status();
        TargetVoters target = replica.target();
        return status.serving() && target.isReachedBy(status.epochHistory().last())
                ? target.version()
                : TargetVoters.UNKNOWN.version();
    }

    private static ControllerCommand.Replicas listOf(
            List<ReplicaHandle> replicas, ToLongFunction<ReplicaHandle> number) {
        ControllerCommand.Replicas.Builder list = ControllerCommand.Replicas.newBuilder();
        replicas.forEach(replica -> list.addEntriesBuilder()
                .setPartition(Protos.toProto(replica.spec().partition()))
                .setNumber(number.applyAsLong(replica)));
        return list.build();
    }
}
