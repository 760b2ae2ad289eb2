package dev.varve.replication.raft;

/** How a replica behaves within one term. Each method returns the role to go on with. */
sealed interface Role permits Follower, Candidate, Leader {
    /** The message is of the current term, and is not a request for a vote. */
    Role onMessage(ReplicaId from, Message message);

    Role onViewChanged();

    Role onSynced();

    Role onRetentionVoteChanged();

    default Role onSpaceLevelChanged() {
        return this;
    }

    /** Called at or after {@link #deadlineMs}. */
    Role onDeadline();

    long deadlineMs();
}
