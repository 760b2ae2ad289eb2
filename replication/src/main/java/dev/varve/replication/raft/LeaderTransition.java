package dev.varve.replication.raft;

import java.util.List;

/** What a leader does once it has stopped taking writes and all of them have committed. */
sealed interface LeaderTransition {
    /** Hands over to the first of these that is in sync. */
    record TransferLeadership(List<ReplicaId> successors) implements LeaderTransition {}

    /** Stands for the next epoch under the present voters. Its marker there names these. */
    record ChangeVoters(List<ReplicaId> voters, long targetVersion) implements LeaderTransition {}
}
