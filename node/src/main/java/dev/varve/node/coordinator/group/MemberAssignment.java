package dev.varve.node.coordinator.group;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.util.KafkaIds;
import dev.varve.replication.PartitionId;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * The partitions that a member of a {@link ConsumerGroup} may be reading, and the rule by which it moves to its target;
 * Kafka's CurrentAssignmentBuilder. A member first gives up partitions, in its old epoch. Then it takes the target's
 * epoch, and gets each new partition once no other member has it.
 *
 * @param previousEpoch what the member still has if it has missed the last response
 * @param assigned with the member epoch in which each was assigned (KIP-1251)
 * @param revoking those that it has been told to give up, and has not reported as given up
 */
record MemberAssignment(
        int epoch,
        int previousEpoch,
        State state,
        Map<PartitionId, Integer> assigned,
        Map<PartitionId, Integer> revoking) {
    /** The epoch of a static member that has left, and whose partitions wait for its return. */
    static final int AWAY = -2;

    static final MemberAssignment NONE = new MemberAssignment(0, -1, State.STABLE, Map.of(), Map.of());

    enum State {
        STABLE(0),
        /** It must give up partitions. */
        UNREVOKED(1),
        /** It waits for others to give up theirs. */
        UNRELEASED(2);

        private final byte code;

        State(int code) {
            this.code = (byte) code;
        }

        /** As it is stored. */
        byte code() {
            return code;
        }

        static State of(byte code) {
            return Arrays.stream(values())
                    .filter(state -> state.code == code)
                    .findFirst()
                    .orElseThrow();
        }
    }

    /**
     * The next step towards a target.
     *
     * @param owned what the member says that it has, or null if it has not said
     * @param takenByAnother whether another member may still be reading a partition
     */
    MemberAssignment reconcile(
            int targetEpoch,
            Set<PartitionId> target,
            @Nullable Set<PartitionId> owned,
            Predicate<PartitionId> takenByAnother) {
        if ((state == State.STABLE && epoch == targetEpoch)
                || (state == State.UNREVOKED && mayOwnAny(revoking, owned))) {
            return this;
        }
        Map<PartitionId, Integer> kept = new HashMap<>();
        Map<PartitionId, Integer> surplus = new HashMap<>();
        assigned.forEach((partition, since) -> (target.contains(partition) ? kept : surplus).put(partition, since));
        if (mayOwnAny(surplus, owned)) {
            return new MemberAssignment(epoch, epoch, State.UNREVOKED, kept, surplus);
        }
        target.stream().filter(takenByAnother.negate()).forEach(partition -> kept.putIfAbsent(partition, targetEpoch));
        State next = kept.size() < target.size() ? State.UNRELEASED : State.STABLE;
        return next == state && epoch == targetEpoch && kept.equals(assigned)
                ? this
                : new MemberAssignment(targetEpoch, epoch, next, kept, Map.of());
    }

    private static boolean mayOwnAny(Map<PartitionId, Integer> partitions, @Nullable Set<PartitionId> owned) {
        return !partitions.isEmpty() && (owned == null || !Collections.disjoint(owned, partitions.keySet()));
    }

    /** Whether a heartbeat in this epoch is from the present member, which may have missed one response. */
    boolean accepts(int memberEpoch, @Nullable Set<PartitionId> owned) {
        return memberEpoch == epoch
                || (memberEpoch == previousEpoch
                        && memberEpoch < epoch
                        && owned != null
                        && assigned.keySet().containsAll(owned));
    }

    /** A commit can cross the heartbeat that raises the epoch. That is harmless for a partition that the member has had since. */
    boolean mayCommit(int memberEpoch, Stream<PartitionId> partitions) {
        return memberEpoch == epoch
                || (memberEpoch < epoch
                        && partitions.allMatch(partition ->
                                assigned.getOrDefault(partition, revoking.getOrDefault(partition, Integer.MAX_VALUE))
                                        <= memberEpoch));
    }

    /** For a static member that leaves or returns. It reads nothing meanwhile, so it has nothing to give up. */
    MemberAssignment restartedIn(int newEpoch) {
        Map<PartitionId, Integer> kept = new HashMap<>(assigned);
        kept.replaceAll((partition, since) -> 0);
        return new MemberAssignment(newEpoch, 0, State.STABLE, kept, Map.of());
    }

    Stream<PartitionId> held() {
        return Stream.concat(assigned.keySet().stream(), revoking.keySet().stream());
    }

    /** As the protocol and the records list partitions. */
    static SortedMap<Uuid, List<Integer>> byTopic(Set<PartitionId> partitions) {
        return partitions.stream()
                .sorted(comparingInt(PartitionId::index))
                .collect(groupingBy(
                        partition -> KafkaIds.toKafka(partition.topicId()),
                        TreeMap::new,
                        Collectors.mapping(PartitionId::index, toList())));
    }
}
