package dev.varve.node.coordinator.group.assignor;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Evens out the number of partitions that members have, and moves as few as it can. Members keep what they had, the
 * least loaded take what is left, and then the most loaded give to the least loaded.
 *
 * <p>It works on pools of topics that have the same subscribers. If all members subscribe to the same topics there is
 * one pool, and the result is the best possible. Otherwise no single move could improve it.
 */
final class UniformAssignor {
    /** Moves in one pool can unbalance another. This bounds the time for subscriptions that form long chains. */
    private static final int MAX_ROUNDS = 100;

    /** So that the partitions which a member gives away are of different topics. */
    private static final Comparator<PartitionId> ACROSS_TOPICS =
            comparingInt(PartitionId::index).thenComparing(PartitionId::topicId);

    private final List<Subscriber> members;
    private final int[] load;
    private final Comparator<Integer> byLoad;

    /** Topics with the same subscribers, and which of their partitions each subscriber has. */
    private record Pool(List<UUID> topics, Map<Integer, NavigableSet<PartitionId>> held) {
        NavigableSet<PartitionId> of(int member) {
            return requireNonNull(held.get(member));
        }
    }

    private UniformAssignor(List<Subscriber> members) {
        this.members = members;
        load = new int[members.size()];
        byLoad = Comparator.<Integer>comparingInt(member -> load[member]).thenComparingInt(member -> member);
    }

    static List<Set<PartitionId>> assign(List<Subscriber> members, Map<UUID, Integer> partitions) {
        return new UniformAssignor(members).assign(partitions);
    }

    private List<Set<PartitionId>> assign(Map<UUID, Integer> partitions) {
        List<Pool> pools = pools();
        Set<PartitionId> kept = keepPrevious(pools, partitions);
        pools.forEach(pool -> handOut(pool, partitions, kept));
        boolean moved = true;
        for (int round = 0; moved && round < MAX_ROUNDS; round++) {
            moved = false;
            for (Pool pool : pools) {
                moved |= balance(pool);
            }
        }
        List<Set<PartitionId>> result = Stream.<Set<PartitionId>>generate(HashSet::new)
                .limit(members.size())
                .toList();
        pools.forEach(
                pool -> pool.held().forEach((member, held) -> result.get(member).addAll(held)));
        return result;
    }

    /** Those with the fewest subscribers come first, because they leave the least choice. */
    private List<Pool> pools() {
        Map<UUID, BitSet> subscribers = new TreeMap<>();
        for (int member = 0; member < members.size(); member++) {
            for (UUID topic : members.get(member).topics()) {
                subscribers.computeIfAbsent(topic, none -> new BitSet()).set(member);
            }
        }
        Map<BitSet, Pool> pools = new LinkedHashMap<>();
        subscribers.forEach((topic, its) -> pools.computeIfAbsent(
                        its,
                        none -> new Pool(
                                new ArrayList<>(),
                                its.stream()
                                        .boxed()
                                        .collect(toMap(member -> member, member -> new TreeSet<>(ACROSS_TOPICS)))))
                .topics()
                .add(topic));
        return pools.values().stream()
                .sorted(comparingInt(pool -> pool.held().size()))
                .toList();
    }

    private Set<PartitionId> keepPrevious(List<Pool> pools, Map<UUID, Integer> partitions) {
        Map<UUID, Pool> poolOf = new HashMap<>();
        pools.forEach(pool -> pool.topics().forEach(topic -> poolOf.put(topic, pool)));
        Set<PartitionId> kept = new HashSet<>();
        for (int member = 0; member < members.size(); member++) {
            for (PartitionId partition : members.get(member).previous()) {
                if (members.get(member).topics().contains(partition.topicId())
                        && partition.index() < partitions.getOrDefault(partition.topicId(), 0)
                        && kept.add(partition)) {
                    requireNonNull(poolOf.get(partition.topicId())).of(member).add(partition);
                    load[member]++;
                }
            }
        }
        return kept;
    }

    private void handOut(Pool pool, Map<UUID, Integer> partitions, Set<PartitionId> kept) {
        PriorityQueue<Integer> takers = new PriorityQueue<>(byLoad);
        takers.addAll(pool.held().keySet());
        for (UUID topic : pool.topics()) {
            for (int index = 0; index < partitions.getOrDefault(topic, 0); index++) {
                PartitionId partition = new PartitionId(topic, index);
                if (!kept.contains(partition)) {
                    int taker = takers.remove();
                    pool.of(taker).add(partition);
                    load[taker]++;
                    takers.add(taker);
                }
            }
        }
    }

    /** Returns whether anything has moved. */
    private boolean balance(Pool pool) {
        NavigableSet<Integer> ranked = new TreeSet<>(byLoad);
        ranked.addAll(pool.held().keySet());
        boolean moved = false;
        while (load[ranked.last()] - load[ranked.first()] > 1) {
            int giver = requireNonNull(ranked.pollLast());
            PartitionId partition = pool.of(giver).pollLast();
            // A member whose load is all in other pools drops out.
            if (partition != null) {
                int taker = requireNonNull(ranked.pollFirst());
                pool.of(taker).add(partition);
                load[giver]--;
                load[taker]++;
                ranked.addAll(List.of(giver, taker));
                moved = true;
            }
        }
        return moved;
    }
}
