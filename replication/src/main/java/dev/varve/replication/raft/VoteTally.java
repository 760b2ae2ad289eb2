package dev.varve.replication.raft;

import java.util.HashSet;
import java.util.Set;

/** One round of votes or pre-votes. */
final class VoteTally {
    private final Set<ReplicaId> granted = new HashSet<>();
    private final Set<ReplicaId> grantedNotInDoubt = new HashSet<>();

    private boolean open;

    void close() {
        granted.clear();
        grantedNotInDoubt.clear();
        open = false;
    }

    /** Begins with the candidate's own vote, if it has one. */
    void open(RaftContext candidate) {
        close();
        open = true;
        if (candidate.isVoter()) {
            add(candidate.self, candidate.log.flags().inDoubt());
        }
    }

    boolean has(ReplicaId voter) {
        return granted.contains(voter);
    }

    boolean isOpen() {
        return open;
    }

    void add(ReplicaId voter, boolean inDoubt) {
        granted.add(voter);
        if (!inDoubt) {
            grantedNotInDoubt.add(voter);
        }
    }

    /**
     * A voter in doubt may have lost the very records that would have made it refuse, so its vote counts only if all
     * voters agree.
     */
    boolean isWonAmong(int voters) {
        return grantedNotInDoubt.size() > voters / 2 || granted.size() == voters;
    }
}
