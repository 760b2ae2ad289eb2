package dev.varve.node.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.coordinator.CounterShard.Add;
import dev.varve.node.coordinator.CounterShard.AddAt;
import dev.varve.node.coordinator.CounterShard.AddThenThrow;
import dev.varve.node.coordinator.CounterShard.Get;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** The runtime's rules, with a shard that only counts. */
class CoordinatorRuntimeTest {
    private final List<CounterShard> open = new ArrayList<>();
    private final FakeCoordinatorHost<CounterShard> host =
            new FakeCoordinatorHost<>(() -> new CounterShard.Builder(open));

    private void lead() throws Exception {
        host.elect();
        host.finishLoad();
    }

    private static void assertRefused(CompletableFuture<?> reply, Errors error) {
        assertThat(reply).isCompletedExceptionally();
        assertThat(reply.handle((value, refusal) -> Errors.forException(refusal)))
                .isCompletedWithValue(error);
    }

    @Test
    void onlyALeaderThatHasLoadedServes() throws Exception {
        assertRefused(host.submit(new Get()), Errors.NOT_COORDINATOR);
        host.elect();
        assertRefused(host.submit(new Get()), Errors.COORDINATOR_LOAD_IN_PROGRESS);
        host.finishLoad();
        assertThat(host.submit(new Get())).isCompletedWithValue(0);
    }

    @Test
    void anAnswerWaitsForEveryWriteBeforeItAndForNoLaterOne() throws Exception {
        lead();
        var first = host.submit(Add.ONE);
        var read = host.submit(new Get());
        var second = host.submit(Add.ONE);
        assertThat(List.of(first, read, second)).noneMatch(CompletableFuture::isDone);

        host.commit();
        assertThat(first).isCompletedWithValue(1);
        assertThat(read).isCompletedWithValue(1);
        assertThat(second).isNotDone();

        host.commit();
        assertThat(second).isCompletedWithValue(2);
    }

    @Test
    void aRefusalWaitsForCommitTooAndKeepsTheShard() throws Exception {
        lead();
        var refused = host.submit(new AddThenThrow(Errors.ILLEGAL_GENERATION.exception()));
        assertThat(refused).isNotDone();

        host.commit();
        assertRefused(refused, Errors.ILLEGAL_GENERATION);
        assertThat(host.submit(new Get())).isCompletedWithValue(1);
    }

    @Test
    void aTimeoutWritesAndAnswersLikeARequest() throws Exception {
        lead();
        var delayed = host.submit(new AddAt(1000));
        host.advance(999);
        assertThat(host.uncommittedWrites()).isZero();

        host.advance(1);
        assertThat(delayed).isNotDone();
        host.commit();
        assertThat(delayed).isCompletedWithValue(1);
    }

    @Test
    void losingLeadershipFailsAllThatWaitsAndTheNextLoadHasOnlyWhatCommitted() throws Exception {
        lead();
        var kept = host.submit(Add.ONE);
        host.commit();
        var held = host.submit(Add.ONE);
        var delayed = host.submit(new AddAt(1000));

        host.depose();
        assertThat(kept).isCompletedWithValue(1);
        assertRefused(held, Errors.NOT_COORDINATOR);
        assertRefused(delayed, Errors.NOT_COORDINATOR);
        assertThat(open).isEmpty();

        host.truncate();
        lead();
        host.advance(1000);
        assertThat(host.submit(new Get())).isCompletedWithValue(1);
    }

    @Test
    void aNewEpochReloadsEvenIfTheLossOfLeadershipWasNotSeen() throws Exception {
        lead();
        host.elect();
        assertThat(open).isEmpty();
        assertRefused(host.submit(new Get()), Errors.COORDINATOR_LOAD_IN_PROGRESS);
    }

    @Test
    void afterAFailedWriteTheReloadWaitsForWhatMayStillCommit() throws Exception {
        lead();
        var failed = host.submit(Add.ONE);
        var behind = host.submit(Add.ONE);

        host.timeOutWrite();
        assertRefused(failed, Errors.COORDINATOR_NOT_AVAILABLE);
        assertRefused(behind, Errors.COORDINATOR_NOT_AVAILABLE);
        host.advance(CoordinatorRuntime.RELOAD_PAUSE_MS);
        host.commit();
        assertThat(host.loads).isEmpty();

        host.commit();
        host.finishLoad();
        assertThat(host.submit(new Get())).isCompletedWithValue(2);
    }

    @Test
    void aShardThatThrowsWritesNothingAndIsLoadedAgain() throws Exception {
        lead();
        var waiting = host.submit(new AddAt(60_000));
        assertRefused(
                host.submit(new AddThenThrow(new IllegalStateException("a bug"))), Errors.COORDINATOR_NOT_AVAILABLE);
        assertRefused(waiting, Errors.COORDINATOR_NOT_AVAILABLE);
        assertThat(host.uncommittedWrites()).isZero();

        host.advance(CoordinatorRuntime.RELOAD_PAUSE_MS);
        host.finishLoad();
        assertThat(host.submit(new Get())).isCompletedWithValue(0);
        assertThat(open).hasSize(1);
    }

    @Test
    void aFailedLoadIsTriedAgainAfterAPause() throws Exception {
        host.elect();
        host.runtime.onLoadFailed(host.loads.removeFirst(), new IOException("Input/output error"));
        host.advance(CoordinatorRuntime.RELOAD_PAUSE_MS - 1);
        assertThat(host.loads).isEmpty();

        host.advance(1);
        host.finishLoad();
        assertThat(host.submit(new Get())).isCompletedWithValue(0);
    }

    @Test
    void aLoadOfAnEarlierEpochIsIgnored() throws Exception {
        host.elect();
        host.depose();
        host.elect();

        host.finishLoad();
        assertThat(open).isEmpty();
        host.finishLoad();
        assertThat(open).hasSize(1);
    }

    @Test
    void aLargeChangeIsSplitIntoBatchesAndAnsweredAfterTheLast() throws Exception {
        lead();
        var large = host.submit(new Add(5, CoordinatorRuntime.BATCH_BYTES / 4));
        assertThat(host.uncommittedWrites()).isEqualTo(2);

        host.commit();
        assertThat(large).isNotDone();
        host.commit();
        assertThat(large).isCompletedWithValue(5);
    }

    @Test
    void closingAnswersAllThatWaits() throws Exception {
        lead();
        var held = host.submit(Add.ONE);
        host.runtime.close();
        assertRefused(held, Errors.NOT_COORDINATOR);
        assertThat(open).isEmpty();
    }
}
