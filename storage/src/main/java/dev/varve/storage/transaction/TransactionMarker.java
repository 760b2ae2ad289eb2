package dev.varve.storage.transaction;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchBuilder;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The control batch that ends a producer's transaction in one partition; Kafka's EndTransactionMarker.
 *
 * <pre>
 * key:    0 version (2 bytes)   2 type (2): 0 for ABORT, 1 for COMMIT
 * value:  0 version (2 bytes)   2 coordinator epoch (4)
 * </pre>
 *
 * @param coordinatorEpoch the leader epoch of the coordinator's partition of {@code __transaction_state}
 */
public record TransactionMarker(long producerId, short producerEpoch, boolean commit, int coordinatorEpoch) {
    private static final short ABORT = 0;
    private static final short COMMIT = 1;

    /** Empty for any other batch. If it is a control batch, its records must be in the buffer too. */
    public static Optional<TransactionMarker> in(Batch batch) {
        if (!batch.isControl() || batch.producerId() < 0) {
            return Optional.empty();
        }
        try {
            Records records = new Records(batch);
            return records.next() ? decode(batch, records.key(), records.value()) : Optional.empty();
        } catch (InvalidBatchException malformed) {
            return Optional.empty(); // No client can write a control batch, and `varve verify` reports this one.
        }
    }

    private static Optional<TransactionMarker> decode(
            Batch batch, @Nullable ByteBuffer key, @Nullable ByteBuffer value) {
        if (key == null
                || value == null
                || key.remaining() < 2 * Short.BYTES
                || value.remaining() < Short.BYTES + Integer.BYTES) {
            return Optional.empty();
        }
        short type = key.getShort(Short.BYTES);
        return type == ABORT || type == COMMIT
                ? Optional.of(new TransactionMarker(
                        batch.producerId(), batch.producerEpoch(), type == COMMIT, value.getInt(Short.BYTES)))
                : Optional.empty();
    }

    public Batch toBatch(long timestamp) {
        return BatchBuilder.ofMarker(timestamp, producerId, producerEpoch, commit, coordinatorEpoch);
    }
}
