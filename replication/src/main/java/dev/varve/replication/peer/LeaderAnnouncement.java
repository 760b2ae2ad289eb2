package dev.varve.replication.peer;

import dev.varve.proto.peer.LeaderClaim;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ReplicaId;
import java.util.List;

/**
 * A replica's word that it leads.
 *
 * @param serving whether clients may be sent to it yet
 */
public record LeaderAnnouncement(
        PartitionId partition, ReplicaId leader, int epoch, boolean serving, List<Integer> inSyncNodes) {
    LeaderClaim toProto() {
        return LeaderClaim.newBuilder()
                .setPartition(Protos.toProto(partition))
                .setReplicaId(leader.id())
                .setEpoch(epoch)
                .setServing(serving)
                .addAllInSyncNodes(inSyncNodes)
                .build();
    }

    static LeaderAnnouncement fromProto(int nodeId, LeaderClaim claim) {
        return new LeaderAnnouncement(
                Protos.fromProto(claim.getPartition()),
                new ReplicaId(nodeId, claim.getReplicaId()),
                claim.getEpoch(),
                claim.getServing(),
                List.copyOf(claim.getInSyncNodesList()));
    }
}
