package dev.varve.replication.replica.maintenance;

import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaHost;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One round of asking the other replicas, one after another, for the records at the start of a hole. */
final class RepairRound {
    private static final long ANSWER_MS = 1000;

    private final OffsetAndEpoch from;
    private final long toOffset;
    private final ArrayDeque<ReplicaId> unasked;
    private final Set<ReplicaId> answered = new HashSet<>();
    private final Set<ReplicaId> lacking = new HashSet<>();
    private @Nullable ReplicaId asked;
    private long deadlineMs;
    private long lostBelow;

    RepairRound(OffsetAndEpoch from, long toOffset, List<ReplicaId> sources) {
        this.from = from;
        this.toOffset = toOffset;
        this.unasked = new ArrayDeque<>(sources);
        this.lostBelow = toOffset;
    }

    OffsetAndEpoch from() {
        return from;
    }

    /**
     * Asks the next replica if the last has refused or timed out. Returns when to call again, or nothing once all have
     * been asked in vain.
     */
    OptionalLong askNext(ReplicaHost host, int term) {
        if (asked == null || host.monotonicMs() >= deadlineMs) {
            asked = unasked.pollFirst();
            if (asked == null) {
                return OptionalLong.empty();
            }
            host.send(asked, new Message.RepairRequest(term, from, toOffset));
            deadlineMs = host.monotonicMs() + ANSWER_MS;
        }
        return OptionalLong.of(deadlineMs);
    }

    boolean isAnsweredBy(Message.RepairResponse answer) {
        return answer.from().equals(from) && answer.endOffset() <= toOffset;
    }

    void onRefused(ReplicaId source, Message.RepairResponse answer) {
        answered.add(source);
        if (answer.outcome() == Message.RepairResponse.Outcome.NEVER_HAD) {
            lacking.add(source);
        } else {
            lostBelow = Math.min(lostBelow, answer.endOffset());
        }
        asked = source.equals(asked) ? null : asked;
    }

    /** The first offset that some other replica may still have. */
    long lostBelow() {
        return lostBelow;
    }

    boolean hasHeardAll(List<ReplicaId> voters, ReplicaId self) {
        return voters.stream().allMatch(voter -> voter.equals(self) || answered.contains(voter));
    }

    /** If so the records never committed, and those voters can elect a leader that does without them. */
    boolean isLackedByMajorityOf(List<ReplicaId> voters) {
        return voters.stream().filter(lacking::contains).count() > voters.size() / 2;
    }
}
