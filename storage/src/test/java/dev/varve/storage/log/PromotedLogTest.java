package dev.varve.storage.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.producer.KnownProducer;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** A log whose first batches were copied from another cluster, which counts producer ids from 0 too. */
class PromotedLogTest extends LogFixture {

    private void mark(long producerId, int epoch, int coordinatorEpoch) throws IOException {
        log.appendUnchecked(new TransactionMarker(producerId, (short) epoch, true, coordinatorEpoch).toBatch(1), 0, 0);
    }

    private void promoteAt(long offset) {
        config = config.withCopiedBelow(offset);
        log.configure(config);
    }

    @Test
    void aNewProducerWithACopiedIdIsNeitherARetryNorFencedAndItsOwnRetriesAreRecognised() throws Exception {
        produce(Batches.idempotent(0, 0, 0, "copied"));
        produce(Batches.idempotent(1, 9, 0, "copied at a high epoch"));
        promoteAt(2);

        assertThat(produce(Batches.idempotent(0, 0, 0, "new")).baseOffset()).isEqualTo(2);
        log.sync().runHere();
        reopen();

        assertThat(produce(Batches.idempotent(0, 0, 0, "new")).baseOffset()).isEqualTo(2);
        assertThat(produce(Batches.idempotent(1, 0, 0, "new too")).baseOffset()).isEqualTo(3);
    }

    /** As on a follower whose metadata is behind. */
    @Test
    void aPromotionThatIsLearntLateLeavesOnlyWhatFollowedIt() throws Exception {
        produce(Batches.transactional(4, 8, 0, "copied"));
        mark(4, 9, 70);
        mark(5, 9, 70);
        mark(4, 1, 2);
        log.checkpoint().runHere();
        reopen();

        promoteAt(3);

        assertThat(log.producers().describe(OpenTransactions.NONE))
                .extracting(KnownProducer::id, KnownProducer::epoch, KnownProducer::coordinatorEpoch)
                .containsExactly(tuple(4L, (short) 1, 2));
    }

    /** As on a replica that is added later. */
    @Test
    void aPromotionThatIsLearntBeforeTheCopiedBatchesArriveCountsToo() throws Exception {
        promoteAt(1);
        log.appendUnchecked(Batch.first(Batches.idempotent(0, 0, 0, "copied")), 0, 0);

        assertThat(produce(Batches.idempotent(0, 0, 0, "new")).baseOffset()).isEqualTo(1);
    }
}
