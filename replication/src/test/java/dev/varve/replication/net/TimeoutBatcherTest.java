package dev.varve.replication.net;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TimeoutBatcherTest {
    @Test
    void manyTimeoutsPassInOrderAndAFewInEachTurnOfTheLoop() {
        EmbeddedChannel channel = new EmbeddedChannel();
        channel.freezeTime();
        TimeoutBatcher timeoutBatcher = new TimeoutBatcher(channel.eventLoop());
        List<Integer> passed = new ArrayList<>();
        List<Integer> all =
                IntStream.range(0, 3 * TimeoutBatcher.AT_A_TIME).boxed().toList();
        all.forEach(number -> timeoutBatcher.admit(() -> passed.add(number)));

        for (int turn = 1; turn <= 3; turn++) {
            channel.runPendingTasks();
            assertThat(passed).isEqualTo(all.subList(0, turn * TimeoutBatcher.AT_A_TIME));
            channel.advanceTimeBy(1, MILLISECONDS);
        }
    }
}
