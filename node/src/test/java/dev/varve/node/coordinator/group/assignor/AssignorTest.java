package dev.varve.node.coordinator.group.assignor;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import dev.varve.storage.testing.TestSeed;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AssignorTest {
    private static final int RUNS = 300;

    private final RandomGenerator random = new SplittableRandom(TestSeed.get());

    @ParameterizedTest
    @EnumSource
    void everyPartitionGoesToExactlyOneOfItsSubscribers(Assignor assignor) {
        for (int run = 0; run < RUNS; run++) {
            Map<UUID, Integer> sizes = topics();
            List<Subscriber> members = members(sizes, false);

            List<Set<PartitionId>> result = assignor.assign(members, sizes);

            assertThat(result.stream().flatMap(Set::stream))
                    .containsExactlyInAnyOrderElementsOf(members.stream()
                            .flatMap(member -> member.topics().stream())
                            .distinct()
                            .flatMap(topic -> IntStream.range(0, sizes.get(topic))
                                    .mapToObj(index -> new PartitionId(topic, index)))
                            .toList());
            IntStream.range(0, members.size())
                    .forEach(index -> assertThat(result.get(index))
                            .allMatch(partition -> members.get(index).topics().contains(partition.topicId())));
        }
    }

    @Test
    void underUniformNoSingleMoveWouldEvenTheLoadOutAndAskingAgainMovesNothing() {
        for (int run = 0; run < RUNS; run++) {
            Map<UUID, Integer> sizes = topics();
            List<Subscriber> members = members(sizes, false);

            List<Set<PartitionId>> result = Assignor.UNIFORM.assign(members, sizes);

            for (Set<PartitionId> giver : result) {
                for (int taker = 0; taker < members.size(); taker++) {
                    if (giver.size() > result.get(taker).size() + 1) {
                        assertThat(giver)
                                .map(PartitionId::topicId)
                                .noneMatch(members.get(taker).topics()::contains);
                    }
                }
            }
            assertThat(Assignor.UNIFORM.assign(after(members, result), sizes)).isEqualTo(result);
        }
    }

    @Test
    void underUniformAJoinMovesOnlyTheNewMembersShareAndALeaveOnlyWhatItHad() {
        for (int run = 0; run < RUNS; run++) {
            Map<UUID, Integer> sizes = topics();
            List<Subscriber> start = members(sizes, true);
            List<Subscriber> settled = after(start, Assignor.UNIFORM.assign(start, sizes));
            List<Subscriber> more = Stream.concat(
                            Stream.of(new Subscriber("new", sizes.keySet(), Set.of())), settled.stream())
                    .toList();
            List<Subscriber> fewer = settled.subList(1, settled.size());

            List<Set<PartitionId>> afterJoin = Assignor.UNIFORM.assign(more, sizes);
            List<Set<PartitionId>> afterLeave = Assignor.UNIFORM.assign(fewer, sizes);

            assertThat(afterJoin.get(0))
                    .hasSize(sizes.values().stream().mapToInt(size -> size).sum() / more.size());
            IntStream.range(1, more.size())
                    .forEach(index -> assertThat(afterJoin.get(index))
                            .isSubsetOf(more.get(index).previous()));
            IntStream.range(0, fewer.size())
                    .forEach(index -> assertThat(fewer.get(index).previous()).isSubsetOf(afterLeave.get(index)));
        }
    }

    @Test
    void rangeKeepsEqualPartitionNumbersTogetherWhateverTheOrderOfJoins() {
        Map<UUID, Integer> sizes = Map.of(new UUID(0, 1), 5, new UUID(0, 2), 5);

        List<Set<PartitionId>> result = Assignor.RANGE.assign(
                Stream.of("c", "a", "b")
                        .map(name -> new Subscriber(name, sizes.keySet(), Set.of()))
                        .toList(),
                sizes);

        assertThat(result)
                .map(partitions ->
                        partitions.stream().map(PartitionId::index).sorted().toList())
                .containsExactly(List.of(4, 4), List.of(0, 0, 1, 1), List.of(2, 2, 3, 3));
    }

    private Map<UUID, Integer> topics() {
        return IntStream.range(0, random.nextInt(1, 6))
                .boxed()
                .collect(toMap(index -> new UUID(0, index), index -> random.nextInt(1, 20)));
    }

    /** Their previous targets overlap, and name partitions that do not exist. */
    private List<Subscriber> members(Map<UUID, Integer> sizes, boolean alike) {
        return IntStream.range(0, random.nextInt(1, 9))
                .mapToObj(index -> new Subscriber(
                        "m" + index,
                        sizes.keySet().stream()
                                .filter(topic -> alike || random.nextBoolean())
                                .collect(toSet()),
                        Stream.generate(() -> new PartitionId(new UUID(0, random.nextInt(6)), random.nextInt(20)))
                                .limit(random.nextInt(30))
                                .collect(toSet())))
                .toList();
    }

    private static List<Subscriber> after(List<Subscriber> members, List<Set<PartitionId>> result) {
        return IntStream.range(0, members.size())
                .mapToObj(index -> new Subscriber(
                        members.get(index).name(), members.get(index).topics(), result.get(index)))
                .toList();
    }
}
