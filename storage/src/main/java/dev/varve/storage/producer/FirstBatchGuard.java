package dev.varve.storage.producer;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import org.jspecify.annotations.Nullable;

/**
 * Decides which batch may be the first that a log ever holds.
 *
 * <p>A new partition often refuses a producer's first batch because it has no leader yet. If it then took the second,
 * which is already on its way, the first could never be written. But a sequence above 0 is also what a producer sends
 * whose topic was deleted and made again. So such a batch is refused once: producers retry in order, and if the same
 * batch comes back with none before it, there is none. The refusal must be a plainly retriable error. librdkafka takes
 * both OUT_OF_ORDER_SEQUENCE_NUMBER and, for a batch that has met any other error, UNKNOWN_PRODUCER_ID as fatal.
 */
public final class FirstBatchGuard {
    /**
     * How long to wait for one producer's retry before tracking another. One is enough: any accepted batch ends the
     * check for all.
     */
    private static final long AWAIT_RETRY_MS = 5000;

    /** Under another leader epoch, the producer's earlier batch may have been refused once more. */
    private record Sender(long producerId, short producerEpoch, int leaderEpoch) {}

    private @Nullable Sender awaited;
    private int lowestSequence;
    private long refusedAtMs;

    /** For a log that has never held a record. */
    public void check(Batch batch, int leaderEpoch, long nowMs) throws InvalidBatchException {
        Sender sender = new Sender(batch.producerId(), batch.producerEpoch(), leaderEpoch);
        boolean known = sender.equals(awaited);
        if (batch.producerId() < 0 || batch.baseSequence() == 0 || (known && batch.baseSequence() == lowestSequence)) {
            return;
        }
        if (known
                ? batch.baseSequence() < lowestSequence
                : awaited == null || Math.abs(nowMs - refusedAtMs) >= AWAIT_RETRY_MS) {
            awaited = sender;
            lowestSequence = batch.baseSequence();
            refusedAtMs = nowMs;
        }
        throw new InvalidBatchException(
                BatchError.EARLIER_BATCH_MISSING,
                "producer %d sent sequence %d to a partition that has never held a record; it is taken if it is sent again with none before it"
                        .formatted(batch.producerId(), batch.baseSequence()));
    }
}
