package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.ReplicaError;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Requests that wait on a leader until an offset is reached, their time is up or the leader's term ends. Kafka's
 * DelayedOperationPurgatory. Its size is bounded by the requests that the node reads from its clients at once.
 */
final class Purgatory<T> {
    /** {@code value} is what the request's owner wants back when the offset is reached. */
    record Waiting<T>(long offset, long deadlineMs, Reply<T> reply, T value) {}

    /** By offset, because a retried write waits for an earlier offset than the writes before it. */
    private final PriorityQueue<Waiting<T>> waiting = new PriorityQueue<>(Comparator.comparingLong(Waiting::offset));

    private int term;

    /** No later than the earliest deadline. It is not raised when a request leaves, which would take a scan. */
    private long expiryCheckMs = Raft.NEVER;

    void add(int leaderTerm, Waiting<T> request) {
        expiryCheckMs = Math.min(deadlineMs(), request.deadlineMs());
        term = leaderTerm;
        waiting.add(request);
    }

    /** Removes a request of this term whose offset has been reached, for the caller to answer. */
    @Nullable
    Waiting<T> pollReached(int leaderTerm, long offset) {
        return leaderTerm == term && !waiting.isEmpty() && waiting.peek().offset() <= offset ? waiting.remove() : null;
    }

    boolean waitsFor(long offset) {
        return waiting.stream().anyMatch(request -> request.offset() == offset);
    }

    /** Another leader may still finish these requests, but this one can no longer learn of it. */
    void refuseUnlessLeading(Raft raft) {
        if (!raft.isLeader() || raft.term() != term) {
            refuseAll(ReplicaError.NOT_LEADER);
        }
    }

    void expire(long nowMs) {
        if (nowMs >= deadlineMs()) {
            refuseIf(request -> request.deadlineMs() <= nowMs, ReplicaError.TIMED_OUT);
            expiryCheckMs =
                    waiting.stream().mapToLong(Waiting::deadlineMs).min().orElse(Raft.NEVER);
        }
    }

    /** They are removed only afterwards, so that none is forgotten unanswered if an answer throws. */
    void refuseIf(Predicate<Waiting<T>> which, ReplicaError reason) {
        waiting.stream().filter(which).forEach(request -> request.reply().refuse(reason));
        waiting.removeIf(which);
    }

    void refuseAll(ReplicaError reason) {
        while (!waiting.isEmpty()) {
            waiting.remove().reply().refuse(reason);
        }
    }

    /** The monotonic time at which {@link #expire} is next needed. */
    long deadlineMs() {
        return waiting.isEmpty() ? Raft.NEVER : expiryCheckMs;
    }
}
