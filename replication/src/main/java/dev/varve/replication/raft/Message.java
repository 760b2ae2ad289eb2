package dev.varve.replication.raft;

import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The messages between a partition's replicas. Any of them may be lost, duplicated or reordered. */
public sealed interface Message {
    /** The sender's current term. */
    int term();

    /** Raft's RequestVote. A pre-vote asks whether the sender could win the next term, and changes no state. */
    record VoteRequest(int term, OffsetAndEpoch last, boolean preVote) implements Message {}

    record VoteReply(int term, boolean granted, boolean preVote, LogStart logStart, boolean inDoubt)
            implements Message {}

    /**
     * Raft's AppendEntries. It carries a leader-change entry, or records of the previous position's epoch, or neither.
     *
     * @param sourceAge null for records that a producer has just sent
     * @param sync whether the leader counts only what is synced
     * @param session the follower's, as far as the leader knows
     */
    record Append(
            int term,
            OffsetAndEpoch previous,
            long endOffset,
            @Nullable LeaderChangeEntry leaderChange,
            @Nullable Payload records,
            @Nullable SourceSegmentAge sourceAge,
            OffsetAndEpoch commit,
            LogStart logStart,
            CleanupBounds cleanupBounds,
            boolean sync,
            long session,
            OffsetAndEpoch leaderEnd)
            implements Message {
        public OffsetAndEpoch end() {
            return leaderChange != null ? leaderChange.position() : new OffsetAndEpoch(previous.epoch(), endOffset);
        }
    }

    /** The reply to an accepted append: how far the follower's log is known to match the leader's. */
    record Ack(
            int term,
            long session,
            OffsetAndEpoch written,
            OffsetAndEpoch synced,
            OffsetAndEpoch commit,
            LogStart logStart,
            CleanupBounds cleanupBounds,
            Condition condition)
            implements Message {}

    /**
     * A follower's state of health.
     *
     * @param dirty see {@link DurabilityFlags}; without it only what is synced may count
     * @param full its disk takes no records now
     * @param hasReaders consumers fetch from it, so it wants each commit offset at once
     */
    record Condition(boolean inDoubt, boolean dirty, boolean full, boolean hasReaders) {
        public static final Condition WELL = new Condition(false, false, false, false);
    }

    /** A follower's latest retention vote. Serials rise within a session. */
    record RetentionVoteRequest(int term, long session, long serial, RetentionVote retentionVote) implements Message {}

    /** The leader has received the vote with that serial. */
    record RetentionVoteAck(int term, long session, long serial) implements Message {}

    /** The follower lacks {@code previous}; {@code hint} is its highest position before that. */
    record AppendReject(int term, long session, OffsetAndEpoch previous, OffsetAndEpoch hint) implements Message {}

    /**
     * Tells the leader that this replica has opened, with a new session, or tells a replica in an older term of the
     * current one.
     */
    record SessionNotice(int term, long session) implements Message {}

    /**
     * Raft's InstallSnapshot. The records that the follower needs are deleted, so it restarts its log at the leader's
     * log start. {@code state} is the producer state there.
     */
    record InstallSnapshot(int term, LogStart logStart, EpochHistory epochHistory, ByteBuffer state)
            implements Message {}

    /** Leadership transfer: the receiver is to campaign at once, with no pre-vote. */
    record TimeoutNow(int term) implements Message {}

    /** Asks for records of one epoch to fill a hole. Any replica can answer, in any term. */
    record RepairRequest(int term, OffsetAndEpoch from, long toOffset) implements Message {}

    /**
     * Answers a {@link RepairRequest}.
     *
     * @param endOffset how far the records go, or if they are unreadable, the first offset that the sender may be able
     *     to read
     * @param compactedOffset how far the sender's log is compacted
     */
    record RepairResponse(
            int term,
            OffsetAndEpoch from,
            Outcome outcome,
            long endOffset,
            long compactedOffset,
            @Nullable Payload records)
            implements Message {
        public enum Outcome {
            HERE,
            /** Damaged or deleted. */
            UNREADABLE,
            /** The sender's log does not reach that position. */
            NEVER_HAD
        }

        @Override
        public Optional<Payload> payload() {
            return Optional.ofNullable(records);
        }
    }

    /** The batches that this message carries, if any. */
    default Optional<Payload> payload() {
        return this instanceof Append append ? Optional.ofNullable(append.records()) : Optional.empty();
    }
}
