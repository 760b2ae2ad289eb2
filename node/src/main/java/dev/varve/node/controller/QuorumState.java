package dev.varve.node.controller;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import java.util.List;

/**
 * What the controller knows about the metadata's voters apart from its image.
 *
 * @param committed the leader-change entry of the controller's own epoch
 */
record QuorumState(BootstrapRecord bootstrap, LeaderChangeEntry committed) {
    List<Integer> voterNodes() {
        return committed.voters().stream()
                .map(ReplicaId::nodeId)
                .distinct()
                .sorted()
                .toList();
    }
}
