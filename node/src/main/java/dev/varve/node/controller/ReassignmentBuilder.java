package dev.varve.node.controller;

import dev.varve.node.metadata.DirectoryBindings;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.Move;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.PartitionsChanged;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.DirectoryBinding;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InvalidReplicaAssignmentException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.NoReassignmentInProgressException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.protocol.Errors;

/** Builds the events that give partitions new target replicas. Each partition's leader then changes its voters, one at a time. */
final class ReassignmentBuilder {
    private final MetadataImage image;
    private final ReplicaPlacer placer;
    private final Map<PartitionId, PartitionAssignment> changed = new LinkedHashMap<>();

    ReassignmentBuilder(MetadataImage image) {
        this.image = image;
        this.placer = new ReplicaPlacer(image);
    }

    static ControllerResult reassign(
            MetadataImage image, Set<Integer> live, ControllerCommand.Reassign request, boolean repeated) {
        ReassignmentBuilder changes = new ReassignmentBuilder(image);
        InternalTopics internal = new InternalTopics(image, live);
        ReplicaLimits limits = new ReplicaLimits(image);
        ControllerReply.Builder reply = ControllerReply.newBuilder();
        for (Move move : request.getMovesList()) {
            try {
                changes.reassign(move, request.getKeepReplicationFactor(), repeated, internal, limits);
                reply.addResultsBuilder();
            } catch (ApiException e) {
                reply.addResultsBuilder()
                        .setErrorCode(Errors.forException(e).code())
                        .setErrorMessage(String.valueOf(e.getMessage()));
            }
        }
        return new ControllerResult(changes.events(), reply.build());
    }

    private void reassign(
            Move move, boolean keepReplicationFactor, boolean repeated, InternalTopics internal, ReplicaLimits limits) {
        PartitionId partition = Protos.fromProto(move.getPartition());
        PartitionAssignment old = find(partition)
                .orElseThrow(() -> new UnknownTopicOrPartitionException("The partition does not exist."));
        List<Integer> nodes = move.getNodeIdsList();
        if (move.getCancel()) {
            if (TopicImage.isReassigning(old)) {
                internal.requireEnoughReplicas(partition, old.getNodesBeforeList());
                moveTo(partition, old.getNodesBeforeList());
            } else if (!repeated) {
                throw new NoReassignmentInProgressException("The partition is not being reassigned.");
            }
            return;
        }
        if (nodes.isEmpty()
                || Set.copyOf(nodes).size() != nodes.size()
                || !image.brokers().containsAll(nodes)) {
            throw new InvalidReplicaAssignmentException(
                    "A partition needs at least one node, each once and from %s, and was given %s."
                            .formatted(image.brokers(), nodes));
        }
        if (keepReplicationFactor && nodes.size() != old.getReplicasCount()) {
            throw new InvalidReplicationFactorException("The replication factor would change from %d to %d."
                    .formatted(old.getReplicasCount(), nodes.size()));
        }
        internal.requireEnoughReplicas(partition, nodes);
        if (!InternalTopics.isInternal(image.topic(partition.topicId()).orElseThrow())) {
            List<Integer> running = TopicImage.nodesOf(TopicImage.running(old));
            limits.reserve(
                    nodes.stream().filter(node -> !running.contains(node)).toList());
        }
        moveTo(partition, nodes);
    }

    /** A node that already has a replica keeps it, even if an earlier reassignment was removing it. */
    void moveTo(PartitionId partition, List<Integer> nodes) {
        PartitionAssignment old = find(partition).orElseThrow();
        if (nodes.equals(TopicImage.nodesOf(old.getReplicasList()))) {
            return;
        }
        List<ReplicaAssignment> running = TopicImage.running(old);
        List<ReplicaAssignment> replicas = nodes.stream()
                .map(node -> running.stream()
                        .filter(replica -> replica.getReplica().getNodeId() == node)
                        .findFirst()
                        .orElseGet(() -> placer.issue(node)))
                .toList();
        PartitionAssignment.Builder next = withTarget(old, replicas)
                .clearLeaving()
                .addAllLeaving(running.stream()
                        .filter(replica -> !replicas.contains(replica))
                        .toList());
        if (old.getNodesBeforeCount() == 0) {
            next.addAllNodesBefore(TopicImage.nodesOf(old.getReplicasList()));
        }
        changed.put(partition, next.build());
    }

    /** Replaces each lost replica by a new one on the same node. A request that is out of date changes nothing. */
    static ControllerResult replace(MetadataImage image, ControllerCommand.Replicas lost) {
        ReassignmentBuilder changes = new ReassignmentBuilder(image);
        for (ControllerCommand.Replicas.Entry entry : lost.getEntriesList()) {
            PartitionId partition = Protos.fromProto(entry.getPartition());
            changes.find(partition)
                    .filter(old -> old.getReplicasList().stream()
                            .anyMatch(replica -> replica.getReplica().getId() == entry.getNumber()))
                    .ifPresent(old -> changes.changed.put(
                            partition,
                            changes.withTarget(
                                            old,
                                            old.getReplicasList().stream()
                                                    .map(replica ->
                                                            replica.getReplica().getId() == entry.getNumber()
                                                                    ? changes.placer.issue(replica.getReplica()
                                                                            .getNodeId())
                                                                    : replica)
                                                    .toList())
                                    .build()));
        }
        return new ControllerResult(changes.events(), ControllerReply.getDefaultInstance());
    }

    /** Ends reassignments whose leader has committed the target voters, so that the replicas that left can be deleted. */
    static ControllerResult finish(MetadataImage image, ControllerCommand.Replicas reached) {
        ReassignmentBuilder changes = new ReassignmentBuilder(image);
        for (ControllerCommand.Replicas.Entry entry : reached.getEntriesList()) {
            PartitionId partition = Protos.fromProto(entry.getPartition());
            changes.find(partition)
                    .filter(old -> old.getPending() && old.getVersion() == entry.getNumber())
                    .ifPresent(old -> changes.changed.put(
                            partition,
                            old.toBuilder()
                                    .setPending(false)
                                    .clearLeaving()
                                    .clearNodesBefore()
                                    .build()));
        }
        return new ControllerResult(changes.events(), ControllerReply.getDefaultInstance());
    }

    /** Begins, redirects or cancels moves between the data directories of a node. */
    static ControllerResult requestDirectories(MetadataImage image, ControllerCommand.ReplicaDirectories request) {
        image.require(FeatureLevel.CLUSTER_CHANGES, "moving a replica to another log directory");
        return rebind(image, request, (binding, entry) -> binding.request(Protos.fromProto(entry.getDirectoryId())));
    }

    static ControllerResult settleDirectories(MetadataImage image, ControllerCommand.ReplicaDirectories reports) {
        return rebind(
                image,
                reports,
                (binding, entry) -> binding.settle(new DirectoryBinding.Settled(
                        Protos.fromProto(entry.getDirectoryId()), entry.getDirectoryVersion())));
    }

    /** An entry for a replica that no longer exists changes nothing. */
    private static ControllerResult rebind(
            MetadataImage image,
            ControllerCommand.ReplicaDirectories request,
            BiFunction<DirectoryBinding, ControllerCommand.ReplicaDirectories.Entry, DirectoryBinding> rule) {
        ReassignmentBuilder changes = new ReassignmentBuilder(image);
        for (ControllerCommand.ReplicaDirectories.Entry entry : request.getEntriesList()) {
            PartitionId partition = Protos.fromProto(entry.getPartition());
            UnaryOperator<ReplicaAssignment> edit =
                    replica -> replica.getReplica().getId() == entry.getReplicaId()
                            ? DirectoryBindings.rebind(replica, rule.apply(DirectoryBindings.of(replica), entry))
                            : replica;
            changes.find(partition).ifPresent(old -> {
                PartitionAssignment next = old.toBuilder()
                        .clearReplicas()
                        .addAllReplicas(old.getReplicasList().stream().map(edit).toList())
                        .clearLeaving()
                        .addAllLeaving(old.getLeavingList().stream().map(edit).toList())
                        .build();
                if (!next.equals(old)) {
                    changes.changed.put(partition, next);
                }
            });
        }
        return new ControllerResult(changes.events(), ControllerReply.getDefaultInstance());
    }

    private PartitionAssignment.Builder withTarget(PartitionAssignment old, List<ReplicaAssignment> replicas) {
        return old.toBuilder()
                .clearInitialVoters()
                .addAllInitialVoters(TopicImage.initialVoters(old))
                .clearReplicas()
                .addAllReplicas(replicas)
                .setVersion(placer.nextNumber())
                .setPending(true);
    }

    private Optional<PartitionAssignment> find(PartitionId partition) {
        return Optional.ofNullable(changed.get(partition)).or(() -> image.partition(partition));
    }

    List<MetadataEvent> events() {
        Map<UUID, PartitionsChanged.Builder> byTopic = new LinkedHashMap<>();
        changed.forEach((partition, assignment) -> byTopic.computeIfAbsent(
                        partition.topicId(),
                        id -> PartitionsChanged.newBuilder().setTopicId(Protos.toProto(id)))
                .putPartitions(partition.index(), assignment));
        return byTopic.values().stream()
                .map(topic ->
                        MetadataEvent.newBuilder().setPartitionsChanged(topic).build())
                .toList();
    }
}
