package dev.varve.node.upkeep;

import dev.varve.node.config.Address;
import dev.varve.node.fault.Supervisor;
import dev.varve.node.limit.Limit;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.PartitionName;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Puts into words and numbers how this node and the cluster's partitions are. Thread-safe. */
final class Health {
    /** The most entries in any list of an answer. */
    static final int MAX_LISTED = 1000;

    private Health() {}

    static NodeHealth ofNode(Upkeep.Services node, StatusRequest request) {
        NodeHealth.Builder health = NodeHealth.newBuilder()
                .setNode(node.self())
                .setReachable(true)
                .setReady(node.metadata().ready().isDone() && !node.metadata().isBehind())
                .setDevPort(Supervisor.ofThisNode().map(Address::port).orElse(0));
        node.disks()
                .forEach(disk -> health.addDirectoriesBuilder()
                        .setPath(disk.path().toString())
                        .setProblem(disk.problem()));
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
                .setLastMarker(Protos.toProto(status.markers().last()))
                .setEndOffset(status.endOffset());
    }

    static void addPartitions(
            ClusterStatus.Builder status, Upkeep.Services node, Set<Integer> voters, StatusRequest request) {
        status.addPartitions(ofPartition(
                node, PartitionId.METADATA_TOPIC, PartitionId.METADATA, List.copyOf(new TreeSet<>(voters))));
        List<PartitionHealth.Builder> listed = new ArrayList<>();
        for (TopicImage topic : node.metadata().image().topics().values()) {
            for (int index = 0; index < topic.partitions().size(); index++) {
                PartitionHealth.Builder health =
                        ofPartition(node, topic.name(), topic.partitionId(index), topic.nodesOf(index));
                TopicHealth one = TopicHealth.of(topic, index, node.leadership());
                boolean moving = one.moving() > 0;
                status.setPartitionCount(status.getPartitionCount() + 1)
                        .setLeaderlessCount(status.getLeaderlessCount() + one.leaderless())
                        .setUnderReplicatedCount(status.getUnderReplicatedCount() + one.underReplicated())
                        .setMovingCount(status.getMovingCount() + one.moving());
                boolean wanted = request.hasPartition()
                        ? request.getPartition().equals(health.getPartition())
                        : moving || one.underReplicated() > 0 || !health.hasLeader();
                if (wanted) {
                    listed.add(health.addAllTargetNodes(moving ? topic.targetOf(index) : List.of()));
                }
            }
        }
        listed.stream()
                .sorted(Comparator.comparing(PartitionHealth.Builder::hasLeader))
                .limit(MAX_LISTED)
                .forEach(status::addPartitions);
    }

    private static PartitionHealth.Builder ofPartition(
            Upkeep.Services node, String topic, PartitionId partition, List<Integer> nodes) {
        PartitionHealth.Builder health = PartitionHealth.newBuilder().addAllNodes(nodes);
        health.getPartitionBuilder().setTopic(topic).setIndex(partition.index());
        node.leadership()
                .leaderOf(partition)
                .ifPresent(claim -> health.setLeader(claim.leader().nodeId()).addAllInSyncNodes(claim.inSyncNodes()));
        return health;
    }
}
