package dev.varve.replication.replica;

import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.EnrolmentGate;

/** An input from the replica's own node: its life cycle, its settings, its timer and its background work. */
public sealed interface ReplicaEvent extends ReplicaInput {
    /** The first input. */
    record Start(TargetVoters target) implements ReplicaEvent {}

    record Configure(ReplicaConfig config) implements ReplicaEvent {}

    /** See {@link Raft#setTargetVoters}. */
    record SetTargetVoters(TargetVoters target) implements ReplicaEvent {}

    /** {@link ReplicaHost#view} has changed. */
    record ViewChanged() implements ReplicaEvent {}

    /** The time that was passed to {@link ReplicaHost#wakeAt} has come. */
    record Tick() implements ReplicaEvent {}

    /** Retention, compaction or repair may have something to do. */
    record Maintain() implements ReplicaEvent {}

    /** A read failed at this offset, so its segment is to be verified. */
    record DamageSuspected(long offset) implements ReplicaEvent {}

    /** A transaction's coordinator has answered a question that this replica asked as the leader of that term. */
    record EnrolmentAnswered(int term, EnrolmentGate.Question question, Enrolment.Answer answer)
            implements ReplicaEvent {}

    /** A repaired copy of a segment is complete, and is to replace the damaged one. */
    record InstallRepair() implements ReplicaEvent {}

    /** See {@link Raft#yieldToPreferred}. */
    record YieldToPreferred() implements ReplicaEvent {}

    /** See {@link Raft#beginShutdown}. */
    record BeginShutdown() implements ReplicaEvent {}

    /** Syncs and closes the log, and then reports to {@link ReplicaHost#stopped}. */
    record Stop() implements ReplicaEvent {}

    /**
     * The disk has stopped or resumed answering, or its free space has changed. This skips the queue, because the
     * replica may be at a barrier that waits for that very disk.
     */
    record DiskChanged(boolean hangs) implements ReplicaEvent {}

    /** Stops the replica without syncing. This skips the queue too. */
    record Fail(Throwable cause) implements ReplicaEvent {}
}
