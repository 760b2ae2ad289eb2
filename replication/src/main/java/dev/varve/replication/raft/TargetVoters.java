package dev.varve.replication.raft;

import java.util.List;

/**
 * The voters that the controller wants a partition to have, the preferred leader first.
 *
 * @param version rises with each change, so that a leader with old metadata cannot undo a change
 */
public record TargetVoters(List<ReplicaId> voters, long version) {
    public static final TargetVoters UNKNOWN = new TargetVoters(List.of(), -1);

    public boolean isReachedBy(LeaderChangeEntry leaderChange) {
        return leaderChange.targetVersion() == version && leaderChange.voters().equals(voters);
    }
}
