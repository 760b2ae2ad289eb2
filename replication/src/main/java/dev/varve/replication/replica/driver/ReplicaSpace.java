package dev.varve.replication.replica.driver;

import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.state.DataDirectory;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The free space of a data directory as one replica sees it. The metadata and the coordinators' topics may use the reserves.
 */
record ReplicaSpace(ReplicaSpec spec, DataDirectory data, Raft raft) {
    /** Charges records to the disk before they are appended, and tells the core the resulting level. */
    void take(@Nullable Payload records) throws IOException {
        if (records != null) {
            data.take(records.sizeInBytes());
        }
        raft.onSpaceLevel(spaceLevel());
        if (records != null && spec.isInternal() && raft.spaceLevel() == DiskSpaceLevel.OK) {
            data.space().makeRoomForState();
        }
    }

    DiskSpaceLevel spaceLevel() {
        DiskSpaceLevel spaceLevel = data.spaceLevel();
        boolean usesReserve = spec.partition().equals(PartitionId.METADATA)
                ? !data.space().isExhausted()
                : spec.isInternal() && spaceLevel == DiskSpaceLevel.RESERVE_ONLY;
        return usesReserve ? DiskSpaceLevel.OK : spaceLevel;
    }
}
