package dev.varve.replication.raft;

import java.util.List;

/**
 * What the driver can see of the core, apart from the offsets that move with every write. As with etcd's {@code
 * SoftState}, a difference from the last one is reported, here as {@link Effect.StateChanged}.
 */
record SoftState(
        DurableState stored,
        boolean leading,
        boolean hasCurrentCommit,
        LogStart logStart,
        EpochHistory epochHistory,
        List<Integer> inSyncNodes,
        boolean hasEnoughInSync,
        CleanupBounds cleanupBounds,
        DiskSpaceLevel spaceLevel) {
    static SoftState of(Raft raft) {
        boolean leading = raft.isLeader();
        return new SoftState(
                raft.state(),
                leading,
                raft.hasCurrentCommit(),
                raft.logStart(),
                raft.epochHistory(),
                leading ? raft.inSyncNodes() : List.of(),
                leading && raft.hasEnoughInSync(),
                raft.cleanupBounds(),
                raft.spaceLevel());
    }
}
