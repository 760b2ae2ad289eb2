package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/**
 * The safety checker for one partition. It records all that replicas and clients have seen, and fails at the first
 * contradiction: two leaders in one epoch, a leader that lacks a committed record, an offset with two values, a value
 * at two offsets, or a log start that goes back.
 */
final class History {
    private final Map<Integer, Object> leaders = new HashMap<>();

    /** For each committed offset, the epoch that it was written in and the term that committed it. */
    private final List<Integer> writtenIn = new ArrayList<>();

    private final List<Integer> committedIn = new ArrayList<>();
    private final NavigableMap<Long, String> seen = new TreeMap<>();
    private final Map<String, Long> offsetOf = new HashMap<>();
    private long highestLogStartAsked;

    /** By epoch, the highest log start that its leader has shown. */
    private final NavigableMap<Integer, Long> logStartsShown = new TreeMap<>();

    BiConsumer<ReplicaStatus, ReplicaStatus> observer = (before, now) -> {};

    boolean hasRotted;

    /** Gets the id of a node whose replica has just opened, and is not in doubt. */
    IntConsumer onOpenedWithoutDoubt = node -> {};

    int elections() {
        return leaders.size();
    }

    int recordsSeen() {
        return seen.size();
    }

    /** {@code life} identifies one run of the replica, from its opening to its stop. */
    void onStatus(int node, Object life, ReplicaStatus before, ReplicaStatus now) {
        if (now.equals(ReplicaStatus.OFFLINE)) {
            return;
        }
        require(now.commitOffset() >= before.commitOffset(), () -> "node " + node + " took back a commit");
        require(now.commitOffset() <= now.endOffset(), () -> "node " + node + " committed past its end");
        require(now.logStart() <= highestLogStartAsked, () -> "node " + node + " gave up records unasked");
        observer.accept(before, now);
        if (before.equals(ReplicaStatus.OFFLINE) && !now.inDoubt()) {
            onOpenedWithoutDoubt.accept(node);
        }
        if (now.serving() && !(before.serving() && before.logStart() == now.logStart())) {
            require(
                    logStartsShown.headMap(now.epoch(), true).entrySet().stream()
                            .allMatch(shown -> shown.getValue() <= now.logStart()
                                    || ForcedElectionEpochs.of(shown.getKey()) < ForcedElectionEpochs.of(now.epoch())),
                    () -> "node " + node + " shows clients a log start that has gone back");

            logStartsShown.put(now.epoch(), now.logStart());
        }
        if (now.leading() && !(before.leading() && before.epoch() == now.epoch())) {
            require(
                    leaders.computeIfAbsent(now.epoch(), epoch -> life) == life,
                    () -> "epoch " + now.epoch() + " was led twice");
            requireCompleteLeader(node, now);
        }
        for (long offset = Math.max(before.commitOffset(), now.logStart()); offset < now.commitOffset(); offset++) {
            if (offset == writtenIn.size()) {
                writtenIn.add(now.epochHistory().epochAt(offset));
                committedIn.add(now.epoch());
            }
            requireCommittedRecord(node, now, offset);
        }
    }

    private void requireCompleteLeader(int node, ReplicaStatus status) {
        for (long offset = status.logStart();
                offset < writtenIn.size() && committedIn.get((int) offset) < status.epoch();
                offset++) {
            requireCommittedRecord(node, status, offset);
        }
    }

    private void requireCommittedRecord(int node, ReplicaStatus status, long offset) {
        require(
                offset < status.endOffset() && status.epochHistory().epochAt(offset) == writtenIn.get((int) offset),
                () -> "node %d in epoch %d lacks the committed record at offset %d"
                        .formatted(node, status.epoch(), offset));
    }

    void onLogStartAsked(long offset) {
        highestLogStartAsked = Math.max(highestLogStartAsked, offset);
    }

    /** A producer was told, or a reader was shown, that this value is at this offset. */
    void onSeen(long offset, String value) {
        String earlier = seen.putIfAbsent(offset, value);
        require(
                earlier == null || earlier.equals(value),
                () -> "offset %d was %s and is %s".formatted(offset, earlier, value));
        Long other = offsetOf.putIfAbsent(value, offset);
        // A batch that was both corrupted and deleted leaves no producer state, so its retry may be written again.
        require(
                other == null || other == offset || (hasRotted && Math.min(other, offset) < highestLogStartAsked),
                () -> "%s is at both %d and %d".formatted(value, other, offset));
    }

    void assertHeldBy(NavigableMap<Long, String> log, long logStart) {
        log.forEach(this::onSeen);
        assertThat(log).isEqualTo(seen.tailMap(logStart));
    }

    private static void require(boolean holds, Supplier<String> otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise.get());
        }
    }
}
