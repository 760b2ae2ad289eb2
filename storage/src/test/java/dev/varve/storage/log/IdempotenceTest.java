package dev.varve.storage.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.producer.ProducerStateTable;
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
        assertRefused(Batches.idempotent(9, 0, 2, "a", "b"), BatchError.OUT_OF_SEQUENCE);
        assertThat(log.endOffset()).isEqualTo(14);
    }

    @Test
    void knowsWhatWasInFlightAtTheTwoLeadersBeforeHoweverMuchHasFollowed() throws Exception {
        for (int sequence = 0; sequence < 80; sequence++) {
            log.appendProduced(Batch.first(Batches.idempotent(9, 0, sequence, "a")), sequence / 20, 0);
            if (sequence == 57) {
                log.checkpoint().runHere();
                reopen();
            }
        }

        for (int sequence = 0; sequence < 80; sequence++) {
            ByteBuffer retry = Batches.idempotent(9, 0, sequence, "a");
            if (sequence >= 20 && sequence % 20 >= 15) {
                assertThat(produce(retry).baseOffset()).isEqualTo(sequence);
            } else {
                assertRefused(retry, BatchError.OUT_OF_SEQUENCE);
            }
        }
        assertThat(log.endOffset()).isEqualTo(80);
    }

    @Test
    void aSequenceNumberThatComesRoundAgainIsNoRetryOfAnEarlierEpochsBatch() throws Exception {
        ProducerStateTable table = new ProducerStateTable();
        table.add(placed(0, 0, 0), 0);
        for (long offset = Integer.MAX_VALUE - 4; offset <= Integer.MAX_VALUE; offset++) {
            table.add(placed((int) offset, offset, 1), 0);
        }

        assertThat(table.check(Batch.first(Batches.idempotent(9, 0, 0, "new")))).isEmpty();
    }

    private static Batch placed(int sequence, long offset, int leaderEpoch) throws InvalidBatchException {
        Batch batch = Batch.first(Batches.idempotent(9, 0, sequence, "a"));
        batch.place(offset, leaderEpoch);
        return batch;
    }

    @Test
    void refusesAProducerTableOfAnotherVersion() {
        ByteBuffer table = new FileFormat(0x56505244, 1).wrap(ByteBuffer.allocate(0));

        assertThatThrownBy(() -> ProducerStateTable.decode(table))
                .hasMessage("a producer table has format version 1, and this release of Varve reads version 3");
    }

    @Test
    void refusesAGapAndAnOldEpoch() throws Exception {
        produce(Batches.idempotent(9, 1, 0, "a"));

        assertRefused(Batches.idempotent(9, 1, 2, "c"), BatchError.OUT_OF_SEQUENCE);
        assertRefused(Batches.idempotent(9, 0, 1, "b"), BatchError.STALE_PRODUCER_EPOCH);
        assertRefused(Batches.idempotent(9, 2, 1, "b"), BatchError.OUT_OF_SEQUENCE);
        assertThat(produce(Batches.idempotent(9, 2, 0, "b")).baseOffset()).isEqualTo(1);
    }

    @Test
    void aNewProducersLaterBatchesDoNotOvertakeItsFirstInALogThatNeverHeldARecord() throws Exception {
        assertRefused(Batches.idempotent(9, 0, 1, "second"), BatchError.EARLIER_BATCH_MISSING);
        assertRefused(Batches.idempotent(9, 0, 2, "third"), BatchError.EARLIER_BATCH_MISSING);
        assertRefused(Batches.idempotent(9, 0, 2, "third"), BatchError.EARLIER_BATCH_MISSING);

        produce(Batches.idempotent(9, 0, 0, "first"));
        produce(Batches.idempotent(9, 0, 1, "second"));
        assertThat(values().values()).containsExactly("first", "second");
    }

    @Test
    void producersOfADeletedTopicGoOnInItsSuccessorOnceOneHasRetriedItsLowestBatch() throws Exception {
        assertRefused(Batches.idempotent(9, 0, 4, "b"), BatchError.EARLIER_BATCH_MISSING);
        assertRefused(Batches.idempotent(9, 0, 3, "a"), BatchError.EARLIER_BATCH_MISSING);
        assertRefused(Batches.idempotent(8, 0, 7, "other"), BatchError.EARLIER_BATCH_MISSING);

        produce(Batches.idempotent(9, 0, 3, "a"));
        produce(Batches.idempotent(9, 0, 4, "b"));
        produce(Batches.idempotent(8, 0, 7, "other"));
        assertThat(values().values()).containsExactly("a", "b", "other");
    }

    @Test
    void aProducerThatNeverRetriesHoldsTheOthersUpForSecondsOnly() throws Exception {
        assertRefused(Batches.idempotent(9, 0, 3, "gone"), BatchError.EARLIER_BATCH_MISSING);
        nowMs += 5000;
        assertRefused(Batches.idempotent(8, 0, 7, "other"), BatchError.EARLIER_BATCH_MISSING);

        assertThat(produce(Batches.idempotent(8, 0, 7, "other")).baseOffset()).isZero();
    }

    @Test
    void anUnknownProducerMayStartAnywhereInALogThatHasHeldARecord() throws Exception {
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

    private void assertRefused(ByteBuffer batch, BatchError error) {
        assertThat(catchThrowableOfType(InvalidBatchException.class, () -> produce(batch))
                        .error())
                .isEqualTo(error);
    }

    @Test
    void aProducerIsRememberedFromBelowTheLogStartEvenIfTheFirstCheckpointWasTorn() throws Exception {
        AppendInfo first = produce(Batches.idempotent(7, 0, 0, "once"));
        log.roll(RollReason.LOG_START);
        log.sync().runHere();
        cut(PATH.resolve(Checkpoint.FILE_NAME), 1);
        logStart = 1;

        reopen();

        assertThat(produce(Batches.idempotent(7, 0, 0, "once"))).isEqualTo(first);
    }
}
