package dev.varve.replication.replica;

import dev.varve.replication.PartitionId;
import dev.varve.replication.core.Payload;
import dev.varve.replication.core.Raft;
import dev.varve.replication.core.Room;
import dev.varve.replication.state.Space;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The room on a data directory as one replica sees it: the metadata and the groups' offsets may use the reserves. */
record ReplicaSpace(ReplicaSpec spec, Space space, Raft raft) {
    /** Call it before records are appended. It tells the core if they no longer fit. */
    void take(@Nullable Payload records) throws IOException {
        if (records != null) {
            space.take(records.sizeInBytes());
            raft.onRoom(room());
            if (spec.isVital() && raft.room() == Room.PLENTY) {
                space.makeRoomForState();
            }
        }
    }

    Room room() {
        Room room = space.room();
        boolean usesReserve = spec.partition().equals(PartitionId.METADATA)
                ? !space.isExhausted()
                : spec.isVital() && room == Room.LOW;
        return usesReserve ? Room.PLENTY : room;
    }
}
