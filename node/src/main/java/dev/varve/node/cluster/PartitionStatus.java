package dev.varve.node.cluster;

import dev.varve.node.controller.TopicNames;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Builds the partitions' part of a cluster's status, from the leader announcements and the nodes' own reports. */
final class PartitionStatus {
    private final LocalNode node;
    private final OfflineReplicas offline = new OfflineReplicas();

    PartitionStatus(LocalNode node, List<NodeHealth> reports) {
        this.node = node;
        for (NodeHealth report : reports) {
            offline.add(report.getNode().getNodeId(), report.getOfflineList());
            // A node of an earlier release names them only here.
            offline.add(
                    report.getNode().getNodeId(),
                    report.getReplicasList().stream()
                            .filter(replica -> !replica.getProblem().isEmpty())
                            .map(ReplicaHealth::getPartition)
                            .toList());
        }
    }

    /** Where the list is cut off, partitions with no leader come first, and users' before internal ones. */
    void addTo(ClusterStatus.Builder status, StatusRequest request) {
        List<Integer> voters = node.quorum().voterNodes();
        List<Integer> target = node.quorum().wantedNodes(node.metadata().image());
        boolean changing = node.metadata().ready().isDone() && !target.equals(voters);
        status.addPartitions(describe(PartitionId.METADATA_TOPIC, PartitionId.METADATA, voters)
                .addAllTargetNodes(changing ? target : List.of()));
        List<PartitionHealth.Builder> listed = new ArrayList<>();
        for (TopicImage topic : node.metadata().image().topics().values()) {
            if (topic.partitions().stream().anyMatch(partition -> partition.getReplicasCount() == 1)) {
                status.setSingleReplicaTopicCount(status.getSingleReplicaTopicCount() + 1);
                if (status.getSingleReplicaTopicsCount() < Health.MAX_LISTED) {
                    status.addSingleReplicaTopics(topic.name());
                }
            }
            for (int index = 0; index < topic.partitions().size(); index++) {
                PartitionHealth.Builder health = describe(topic.name(), topic.partitionId(index), topic.nodesOf(index));
                TopicHealth one = TopicHealth.of(topic, index, node.leaders(), offline);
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
                .sorted(Comparator.comparing(PartitionHealth.Builder::hasLeader)
                        .thenComparing(health ->
                                TopicNames.isReserved(health.getPartition().getTopic())))
                .limit(Health.MAX_LISTED)
                .forEach(status::addPartitions);
    }

    private PartitionHealth.Builder describe(String topic, PartitionId partition, List<Integer> nodes) {
        PartitionHealth.Builder health = PartitionHealth.newBuilder().addAllNodes(nodes);
        health.getPartitionBuilder().setTopic(topic).setIndex(partition.index());
        node.leaders()
                .leaderOf(partition)
                .ifPresent(
                        announcement -> health.setLeader(announcement.leader().nodeId())
                                .addAllInSyncNodes(offline.inSyncNodes(topic, partition.index(), announcement)));
        return health;
    }
}
