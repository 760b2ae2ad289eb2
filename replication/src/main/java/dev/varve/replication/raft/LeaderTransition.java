package dev.varve.replication.raft;

import java.util.List;

/** What a leader does once it has stopped taking writes and all of them have committed. */
sealed interface LeaderTransition {
    /** Hands over to the first of these that is in sync. */
    record TransferLeadership(List<ReplicaId> successors) implements LeaderTransition {}

    /** Campaigns for the next epoch among the present voters. Its leader-change entry then lists these. */
    record ChangeVoters(List<ReplicaId> voters, long targetVersion) implements LeaderTransition {}
}
