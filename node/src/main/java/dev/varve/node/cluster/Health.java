package dev.varve.node.cluster;

import dev.varve.node.config.Address;
import dev.varve.node.disk.BudgetStates;
import dev.varve.node.disk.LogDirMonitor;
import dev.varve.node.fault.DevClusterClient;
import dev.varve.node.limit.Limit;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionName;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.Optional;

/** Describes this node's directories and replicas for `varve cluster status`. Thread-safe. */
final class Health {
    /** The most entries in any list of an answer. */
    static final int MAX_LISTED = 1000;

    private Health() {}

    static NodeHealth ofNode(LocalNode node, StatusRequest request) {
        NodeHealth.Builder health = NodeHealth.newBuilder()
                .setNode(node.self())
                .setReachable(true)
                .setFeatureLevel(node.metadata().image().featureLevel())
                .setReady(node.metadata().ready().isDone() && !node.metadata().isBehind())
                .setDevPort(DevClusterClient.ofThisNode().map(Address::port).orElse(0));
        for (LogDirMonitor disk : node.disks()) {
            NodeHealth.Directory.Builder directory = health.addDirectoriesBuilder()
                    .setPath(disk.path().toString())
                    .setProblem(disk.problem().isEmpty() ? stalledMoveTo(disk, node) : disk.problem());
            BudgetStates.of(disk.data().budget()).ifPresent(directory::setBudget);
        }
        node.unreadableDisks()
                .forEach(disk -> health.addDirectoriesBuilder()
                        .setPath(disk.path().toString())
                        .setProblem("cannot be read: %s. Mend it or take it out of log.dirs, and restart the node"
                                .formatted(disk.reason())));
        node.disks().forEach(disk -> health.addAllSetAside(disk.setAside()));
        for (Limit limit : node.limits().all()) {
            limit.recentEffect()
                    .ifPresent(effect ->
                            health.addLimitsBuilder().setName(limit.name()).setEffect(effect));
        }
        for (ReplicaHandle replica : node.replicas().all()) {
            ReplicaStatus status = replica.status();
            if (!replica.spec().partition().equals(PartitionId.METADATA)) {
                health.setReplicaCount(health.getReplicaCount() + 1)
                        .setLeaderCount(health.getLeaderCount() + (status.serving() ? 1 : 0));
            }
            if (status.equals(ReplicaStatus.OFFLINE)) {
                health.addOffline(nameOf(replica));
            }
            boolean wanted = request.hasPartition()
                    ? request.getPartition().equals(nameOf(replica))
                    : status.equals(ReplicaStatus.OFFLINE)
                            || status.inDoubt()
                            || !status.holes().isEmpty();
            if (wanted && health.getReplicasCount() < MAX_LISTED) {
                health.addReplicas(ofReplica(replica, status));
            }
        }
        return health.build();
    }

    /** Describes one of the replicas that cannot be copied to this directory, or is empty. */
    private static String stalledMoveTo(LogDirMonitor disk, LocalNode node) {
        return node.replicas().all().stream()
                .flatMap(replica -> replica.moveProblem().stream()
                        .filter(problem -> node.bindingOf(replica)
                                .flatMap(binding -> binding.targetFrom(replica.directoryId()))
                                .equals(Optional.of(disk.data().id())))
                        .map(problem ->
                                "cannot take %s: %s".formatted(replica.spec().name(), problem)))
                .findFirst()
                .orElse("");
    }

    static PartitionName nameOf(ReplicaHandle replica) {
        return PartitionName.newBuilder()
                .setTopic(replica.spec().topic())
                .setIndex(replica.spec().partition().index())
                .build();
    }

    private static ReplicaHealth.Builder ofReplica(ReplicaHandle replica, ReplicaStatus status) {
        ReplicaHealth.Builder health = ReplicaHealth.newBuilder()
                .setPartition(nameOf(replica))
                .setReplicaId(replica.spec().self().id());
        if (status.equals(ReplicaStatus.OFFLINE)) {
            return health.setLost(replica.isLost())
                    .setProblem(replica.problem()
                            .map(Failures::describe)
                            .orElse(replica.diskHangs() ? "its disk hangs or has failed" : "it is being opened"));
        }
        status.holes().stream()
                .limit(MAX_LISTED)
                .forEach(hole -> health.addHolesBuilder()
                        .setFromOffset(hole.fromOffset())
                        .setToOffset(hole.toOffset()));
        return health.setInDoubt(status.inDoubt())
                .setTerm(status.epoch())
                .setLastLeaderChange(Protos.toProto(status.epochHistory().last()))
                .setEndOffset(status.endOffset())
                .setCommitOffset(status.commitOffset());
    }
}
