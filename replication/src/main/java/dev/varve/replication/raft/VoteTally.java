package dev.varve.replication.raft;

import java.util.HashSet;
import java.util.Set;

/** One round of votes or pre-votes. */
final class VoteTally {
    private final Set<ReplicaId> granted = new HashSet<>();
    private final Set<ReplicaId> sure = new HashSet<>();

    private boolean open;

    void close() {
        granted.clear();
        sure.clear();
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

    boolean isOpen() {
        return open;
    }

    void add(ReplicaId voter, boolean inDoubt) {
        granted.add(voter);
        if (!inDoubt) {
            sure.add(voter);
        }
    }

    /** A voter in doubt may have lost the very records that would have made it refuse, so it counts only if all agree. */
    boolean isWonAmong(int voters) {
        return sure.size() > voters / 2 || granted.size() == voters;
    }
}
