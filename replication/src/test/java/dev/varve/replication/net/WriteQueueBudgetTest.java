package dev.varve.replication.net;

import static java.util.stream.Collectors.toCollection;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WriteQueueBudgetTest {
    private final WriteQueueBudget budget = new WriteQueueBudget(100);

    @Test
    void aStalledPartitionTakesHalfOfItsDiskAndAStalledDiskNothingOfAnother() {
        assertThat(fill(1, 0)).hasSize(5);
        assertThat(fill(1, 1)).hasSize(3);
        assertThat(fill(1, 2)).hasSize(1);
        assertThat(fill(1, 3)).hasSize(1);
        assertThat(fill(1, 4)).isEmpty();
        assertThat(fill(2, 5)).hasSize(5);
    }

    @Test
    void waitersGetRoomInTurnAndOneThatGaveUpTakesNone() {
        List<Runnable> held = fill(1, 0);
        var gaveUp = budget.reserve(batch(1, 0, new Object()));
        var first = budget.reserve(batch(1, 0, new Object()));
        var second = budget.reserve(batch(1, 0, new Object()));
        gaveUp.cancel(false);

        held.remove(0).run();
        assertThat(first).isCompleted();
        assertThat(second).isNotDone();

        held.forEach(Runnable::run);
        first.join().run();
        second.join().run();
        assertThat(fill(1, 0)).hasSize(5);
    }

    @Test
    void aSharedBufferCountsOnceAndUntilItsLastBatchIsWritten() {
        Object buffer = new Object();
        List<Runnable> held = new ArrayList<>();
        for (int partition = 1; partition <= 20; partition++) {
            held.add(budget.tryReserve(batch(1, partition, buffer)).orElseThrow());
        }
        held.subList(1, held.size()).forEach(Runnable::run);

        assertThat(List.of(fill(1, 0).size(), fill(1, 2).size())).containsExactly(5, 2);
    }

    private List<Runnable> fill(int disk, int partition) {
        return Stream.generate(() -> budget.tryReserve(batch(disk, partition, new Object())))
                .takeWhile(Optional::isPresent)
                .map(Optional::orElseThrow)
                .collect(toCollection(ArrayList::new));
    }

    private static WriteQueueBudget.Batch batch(int disk, int partition, Object buffer) {
        return new WriteQueueBudget.Batch(new UUID(0, disk), new PartitionId(new UUID(1, 1), partition), buffer, 10);
    }
}
