package dev.varve.replication.raft;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A decision of the core with its reason, for the replica's history. Nothing in the protocol depends on these. */
public sealed interface RaftEvent {
    int term();

    /** {@code formerLeader} is the last that it knew of. */
    record Campaign(
            int term, Campaign.Cause cause, @Nullable ReplicaId formerLeader) implements RaftEvent {
        public enum Cause {
            NO_LEADER,
            LEADER_UNREACHABLE,
            HANDED_OVER,
            VOTER_CHANGE,
            FORCED
        }
    }

    record Vote(
            int term,
            ReplicaId candidate,
            boolean preVote,
            Answer answer,
            OffsetAndEpoch ownEnd,
            OffsetAndEpoch candidatesEnd)
            implements RaftEvent {
        public enum Answer {
            GRANTED,
            GRANTED_IN_DOUBT,
            LOG_IS_BEHIND,
            HAS_LEADER,
            VOTED_FOR_ANOTHER
        }
    }

    /** {@code granted} is empty for a leader that was appointed or forced. */
    record Won(int term, LeaderChangeEntry entry, List<ReplicaId> formerVoters, List<ReplicaId> granted)
            implements RaftEvent {}

    /** A leader steps down, or begins to hand over. */
    record Resigned(int term, Resigned.Cause cause) implements RaftEvent {
        public enum Cause {
            LATER_TERM,
            NO_MAJORITY,
            INELIGIBLE,
            SHUTDOWN,
            PREFERRED_LEADER,
            DISK_FULL,
            NO_VOTER
        }
    }

    /** It discards records that its leader does not have. Each end has the epoch of the record there. */
    record Truncated(int term, ReplicaId leader, OffsetAndEpoch from, OffsetAndEpoch to) implements RaftEvent {}

    /** Its log does not reach the leader's log start, so it goes on there with an empty one. */
    record Restarted(int term, ReplicaId leader, long endOffset, long logStart) implements RaftEvent {}
}
