package dev.varve.node.controller;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.replication.raft.LeaderChangeEntry;
import java.util.List;

/** For tests of the controller's rules that have nothing to do with voters. */
final class TestQuorum {
    static final QuorumState NONE =
            new QuorumState(BootstrapRecord.getDefaultInstance(), new LeaderChangeEntry(0, 0, List.of()));

    private TestQuorum() {}
}
