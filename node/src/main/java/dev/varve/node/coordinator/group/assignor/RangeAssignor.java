package dev.varve.node.coordinator.group.assignor;

import static java.util.Comparator.comparing;

import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Cuts each topic into one range for each subscriber. Topics with the same subscribers and size are cut alike, so a join
 * of their partitions stays within one member.
 */
final class RangeAssignor {
    private RangeAssignor() {}

    static List<Set<PartitionId>> assign(List<Subscriber> members, Map<UUID, Integer> partitions) {
        List<Set<PartitionId>> result = Stream.<Set<PartitionId>>generate(HashSet::new)
                .limit(members.size())
                .toList();
        Map<UUID, List<Set<PartitionId>>> subscribers = new HashMap<>();
        IntStream.range(0, members.size())
                .boxed()
                .sorted(comparing(index -> members.get(index).name()))
                .forEach(index -> members.get(index)
                        .topics()
                        .forEach(topic -> subscribers
                                .computeIfAbsent(topic, none -> new ArrayList<>())
                                .add(result.get(index))));
        subscribers.forEach((topic, sharers) -> {
            int count = partitions.getOrDefault(topic, 0);
            int next = 0;
            for (int rank = 0; next < count; rank++) {
                for (int left = count / sharers.size() + (rank < count % sharers.size() ? 1 : 0); left > 0; left--) {
                    sharers.get(rank).add(new PartitionId(topic, next++));
                }
            }
        });
        return result;
    }
}
