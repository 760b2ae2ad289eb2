package dev.varve.replication.peer;

import dev.varve.proto.peer.LedPartition;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ReplicaId;
import java.util.List;

/**
 * A node's notice to its peers that one of its replicas leads. Kafka's controller spreads this as LeaderAndIsr.
 *
 * @param serving whether clients may be sent to it yet
 */
public record LeaderAnnouncement(
        PartitionId partition, ReplicaId leader, int epoch, boolean serving, List<Integer> inSyncNodes) {
    LedPartition toProto() {
        return LedPartition.newBuilder()
                .setPartition(Protos.toProto(partition))
                .setReplicaId(leader.id())
                .setEpoch(epoch)
                .setServing(serving)
                .addAllInSyncNodes(inSyncNodes)
                .build();
    }

    static LeaderAnnouncement fromProto(int nodeId, LedPartition announcement) {
        return new LeaderAnnouncement(
                Protos.fromProto(announcement.getPartition()),
                new ReplicaId(nodeId, announcement.getReplicaId()),
                announcement.getEpoch(),
                announcement.getServing(),
                List.copyOf(announcement.getInSyncNodesList()));
    }
}
