package dev.varve.replication.replica;

import dev.varve.replication.PartitionId;
import dev.varve.storage.retention.GroupHold;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import java.util.function.LongSupplier;

/**
 * The committed offsets that a node has heard for the groups of {@code retention.groups}. An answer that is not recent counts
 * as none, because a group may have been reset since. Thread-safe.
 */
public final class GroupOffsetCache {
    public static final long VALID_MS = 2000;

    /** A coordinator's answer to a question that was sent at {@code askedAtMs}. */
    public record Answer(long askedAtMs, boolean groupExists, Map<PartitionId, Long> offsets) {}

    private final LongSupplier monotonicMs;
    private final Map<String, Answer> answers = new ConcurrentHashMap<>();

    /** What each replica last went by. */
    private final Map<PartitionId, Map<String, Long>> taken = new ConcurrentHashMap<>();

    public GroupOffsetCache(LongSupplier monotonicMs) {
        this.monotonicMs = monotonicMs;
    }

    public long nowMs() {
        return monotonicMs.getAsLong();
    }

    public void put(String group, Answer answer) {
        answers.merge(group, answer, BinaryOperator.maxBy(Comparator.comparingLong(Answer::askedAtMs)));
    }

    public void retain(Set<String> groups, Set<PartitionId> partitions) {
        answers.keySet().retainAll(groups);
        taken.keySet().retainAll(partitions);
    }

    public Optional<Answer> answerFor(String group) {
        return Optional.ofNullable(answers.get(group)).filter(answer -> nowMs() - answer.askedAtMs() <= VALID_MS);
    }

    /** The offsets for a replica's {@link GroupHold}. */
    public Map<String, Long> take(PartitionId partition, List<String> groups) {
        Map<String, Long> offsets = offsetsIn(partition, groups);
        taken.put(partition, offsets);
        return offsets;
    }

    /** Whether the replica has to be woken, to take them again. */
    public boolean hasNewsFor(PartitionId partition, List<String> groups) {
        return !offsetsIn(partition, groups).equals(taken.get(partition));
    }

    private Map<String, Long> offsetsIn(PartitionId partition, List<String> groups) {
        Map<String, Long> offsets = new TreeMap<>();
        groups.forEach(group -> answerFor(group)
                .ifPresent(
                        answer -> offsets.put(group, answer.offsets().getOrDefault(partition, GroupHold.NO_OFFSET))));
        return offsets;
    }
}
