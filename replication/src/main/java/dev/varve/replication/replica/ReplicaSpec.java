package dev.varve.replication.replica;

import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.ReplicaId;
import java.util.List;

/**
 * Which replica of which partition this is.
 *
 * @param firstVoters the voters of the partition's first leader-change entry
 */
public record ReplicaSpec(String topic, PartitionId partition, ReplicaId self, List<ReplicaId> firstVoters) {
    /** The partition's name in log lines, which is also the name of its directory. */
    public String name() {
        return topic + "-" + partition.index();
    }

    /** The cluster needs these to serve reads and to make room, so they may use a full disk's reserve. */
    public boolean isInternal() {
        return partition.equals(PartitionId.METADATA)
                || topic.equals("__consumer_offsets")
                || topic.equals("__transaction_state");
    }
}
