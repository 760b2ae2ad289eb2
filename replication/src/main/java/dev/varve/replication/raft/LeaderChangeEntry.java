package dev.varve.replication.raft;

import java.util.List;

/**
 * The zero-width entry with which a leader opens its epoch.
 *
 * @param voters in order of preference for leadership
 * @param targetVersion that of the {@link TargetVoters} which the voters are, or are on the way to
 */
public record LeaderChangeEntry(int epoch, long startOffset, List<ReplicaId> voters, long targetVersion) {
    public LeaderChangeEntry {
        voters = List.copyOf(voters);
    }

    /** Of a partition whose voters have never changed. */
    public LeaderChangeEntry(int epoch, long startOffset, List<ReplicaId> voters) {
        this(epoch, startOffset, voters, 0);
    }

    /** The position just after this marker. */
    public OffsetAndEpoch position() {
        return new OffsetAndEpoch(epoch, startOffset);
    }
}
