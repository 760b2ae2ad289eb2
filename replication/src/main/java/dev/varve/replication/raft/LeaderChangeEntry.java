package dev.varve.replication.raft;

import java.util.List;

/**
 * The entry with which a leader opens its epoch: Raft's no-op and configuration entry in one, or KRaft's
 * LeaderChangeMessage. It takes up no offset, and is kept in the state log and not in a segment.
 *
 * @param voters in order of preference for leadership
 * @param targetVersion the version of the {@link TargetVoters} that these voters equal or are moving towards
 */
public record LeaderChangeEntry(int epoch, long startOffset, List<ReplicaId> voters, long targetVersion) {
    public LeaderChangeEntry {
        voters = List.copyOf(voters);
    }

    /** Of a partition whose voters have never changed. */
    public LeaderChangeEntry(int epoch, long startOffset, List<ReplicaId> voters) {
        this(epoch, startOffset, voters, 0);
    }

    /** The position just after this entry. */
    public OffsetAndEpoch position() {
        return new OffsetAndEpoch(epoch, startOffset);
    }
}
