package dev.varve.replication.core;

import java.util.List;

/** What a leader does once it has stopped taking writes and all of them have committed. */
sealed interface Move {
    /** Hands over to the first of these that is in sync. */
    record GiveWay(List<ReplicaId> successors) implements Move {}

    /** Stands for the next epoch under the present voters. Its marker there names these. */
    record ChangeVoters(List<ReplicaId> voters, long targetVersion) implements Move {}
}
