package dev.varve.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.Defect;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.producer.Written;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.testing.Batches;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class IdempotenceTest extends LogFixture {
    @Test
    void answersARetryOfAnyOfTheLastFiveBatchesWithItsFirstOffset() throws Exception {
        for (int i = 0; i < 7; i++) {
            produce(Batches.idempotent(9, 0, 2 * i, "a", "b"));
        }

        for (int i = 2; i < 7; i++) {
            assertThat(produce(Batches.idempotent(9, 0, 2 * i, "a", "b")).baseOffset())
                    .isEqualTo(2L * i);
        }
        assertRefused(Batches.idempotent(9, 0, 2, "a", "b"), Defect.OUT_OF_SEQUENCE);
        assertThat(log.endOffset()).isEqualTo(14);
    }

    @Test
    void refusesAGapAndAnOldEpoch() throws Exception {
        produce(Batches.idempotent(9, 1, 0, "a"));

        assertRefused(Batches.idempotent(9, 1, 2, "c"), Defect.OUT_OF_SEQUENCE);
        assertRefused(Batches.idempotent(9, 0, 1, "b"), Defect.STALE_PRODUCER_EPOCH);
        assertRefused(Batches.idempotent(9, 2, 1, "b"), Defect.OUT_OF_SEQUENCE);
        assertThat(produce(Batches.idempotent(9, 2, 0, "b")).baseOffset()).isEqualTo(1);
    }

    @Test
    void anUnknownProducerMayStartAnywhereExceptInALogThatNeverHeldARecord() throws Exception {
        assertRefused(Batches.idempotent(9, 0, 5, "second"), Defect.OUT_OF_SEQUENCE);
        fill(1);

        assertThat(produce(Batches.idempotent(9, 0, 5, "second")).baseOffset()).isEqualTo(1);
    }

    @Test
    void sequenceNumbersWrap() throws Exception {
        fill(1);
        produce(Batches.idempotent(9, 0, Integer.MAX_VALUE, "a", "b"));

        assertThat(produce(Batches.idempotent(9, 0, 1, "c")).baseOffset()).isEqualTo(3);
    }

    @Test
    void remembersProducersFromTheCheckpointAndFromTheTail() throws Exception {
        produce(Batches.idempotent(8, 0, 0, "a"));
        log.checkpoint().runHere();
        produce(Batches.idempotent(9, 0, 0, "b"));

        reopen();

        assertThat(produce(Batches.idempotent(8, 0, 0, "a")).baseOffset()).isEqualTo(0);
        assertThat(produce(Batches.idempotent(9, 0, 0, "b")).baseOffset()).isEqualTo(1);
        assertThat(log.endOffset()).isEqualTo(2);
    }

    @Test
    void forgetsWhatATruncationRemoved() throws Exception {
        produce(Batches.idempotent(9, 0, 0, "a"));
        produce(Batches.idempotent(9, 0, 1, "b"));
        log.truncateTo(1, 0);
        fill(3);

        assertThat(produce(Batches.idempotent(9, 0, 1, "b")).baseOffset()).isEqualTo(4);
    }

    @Test
    void aLogThatGoesOnFromAnotherKnowsItsProducers() throws Exception {
        produce(Batches.idempotent(9, 0, 0, "a"));
        produce(Batches.idempotent(9, 0, 1, "b"));

        log = Log.createAt(directory(), config, 1, log.stateBelow(1));
        reopen();

        assertThat(produce(Batches.idempotent(9, 0, 0, "a")).baseOffset()).isEqualTo(0);
        assertThat(log.endOffset()).isEqualTo(1);
        assertThat(produce(Batches.idempotent(9, 0, 1, "b")).endOffset()).isEqualTo(log.endOffset());
    }

    @Test
    void expiresProducersByTheNodesClockAndNotByTheirTimestamps() throws Exception {
        long nowMs = 1_000_000_000;
        log.appendProduced(Batch.first(Batches.idempotent(9, 0, 0, "a")), 0, nowMs);

        assertThat(log.appendProduced(Batch.first(Batches.idempotent(9, 0, 0, "a")), 0, nowMs + 60_000)
                        .baseOffset())
                .isEqualTo(0);
        assertThat(log.appendProduced(Batch.first(Batches.idempotent(9, 0, 0, "a")), 0, nowMs + 60_001)
                        .baseOffset())
                .isEqualTo(1);
    }

    private void assertRefused(ByteBuffer batch, Defect defect) {
        assertThat(catchThrowableOfType(InvalidBatchException.class, () -> produce(batch))
                        .defect())
                .isEqualTo(defect);
    }

    @Test
    void aProducerIsRememberedFromBelowTheLogStartEvenIfTheFirstCheckpointWasTorn() throws Exception {
        Written first = produce(Batches.idempotent(7, 0, 0, "once"));
        log.roll(RollReason.LOG_START);
        log.sync().runHere();
        cut(PATH.resolve(Checkpoint.FILE_NAME), 1);
        logStart = 1;

        reopen();

        assertThat(produce(Batches.idempotent(7, 0, 0, "once"))).isEqualTo(first);
    }
}
