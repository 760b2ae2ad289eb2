package dev.varve.replication.raft;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Chooses the next step from the present voters to the {@link TargetVoters}. These are Raft's single-server changes:
 * one voter at a time, and additions before the removal of any voter that may be alive.
 */
final class VoterChangePlanner {
    private VoterChangePlanner() {}

    /**
     * Empty if there is nothing to do, or nothing that would leave a working majority.
     *
     * @param caughtUp whether a replica is the leader, or is alive and has its records
     */
    static Optional<LeaderTransition> next(
            LeaderChangeEntry present, TargetVoters target, ReplicaId leader, Predicate<ReplicaId> caughtUp) {
        List<ReplicaId> voters = present.voters();
        if (target.version() < present.targetVersion()
                || target.isReachedBy(present)
                || !hasMajority(voters, caughtUp)) {
            return Optional.empty();
        }
        List<ReplicaId> missing = target.voters().stream()
                .filter(voter -> !voters.contains(voter))
                .toList();
        List<ReplicaId> surplus = voters.stream()
                .filter(voter -> !target.voters().contains(voter) && !voter.equals(leader))
                .sorted(Comparator.comparing(caughtUp::test))
                .toList();
        List<ReplicaId> next = new ArrayList<>(voters);
        if (!missing.isEmpty()) {
            Optional<ReplicaId> ready = missing.stream().filter(caughtUp).findFirst();
            if (ready.isEmpty()) {
                return Optional.empty();
            }
            // A voter whose replacement is on the same node is lost, so it is removed first. If both were voters, every
            // write would have to wait for the new one.
            surplus.stream()
                    .filter(voter -> voter.nodeId() == ready.get().nodeId() && !caughtUp.test(voter))
                    .findFirst()
                    .ifPresentOrElse(next::remove, () -> next.add(ready.get()));
        } else if (!surplus.isEmpty()) {
            next.remove(surplus.get(0));
        } else if (!target.voters().contains(leader)) {
            return hasMajority(target.voters(), caughtUp)
                    ? Optional.of(new LeaderTransition.TransferLeadership(target.voters()))
                    : Optional.empty();
        }
        next.sort(Comparator.comparingInt(
                voter -> target.voters().contains(voter) ? target.voters().indexOf(voter) : Integer.MAX_VALUE));
        return hasMajority(next, caughtUp)
                ? Optional.of(new LeaderTransition.ChangeVoters(next, target.version()))
                : Optional.empty();
    }

    private static boolean hasMajority(List<ReplicaId> voters, Predicate<ReplicaId> caughtUp) {
        return voters.stream().filter(caughtUp).count() > voters.size() / 2;
    }
}
