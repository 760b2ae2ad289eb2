package dev.varve.replication.replica.transaction;

import dev.varve.storage.transaction.OpenTransaction;
import java.util.Optional;

/**
 * What a partition knows of one producer, as far as transactions depend on it. Each field is -1 if there is none.
 *
 * @param epoch the highest in its batches and markers
 * @param coordinatorEpoch that of its last marker
 * @param openEpoch with {@code openOffset}, the epoch and first offset of its open transaction
 */
public record ProducerFence(short epoch, int coordinatorEpoch, short openEpoch, long openOffset) {
    public static final ProducerFence UNKNOWN = new ProducerFence((short) -1, -1, (short) -1, -1);

    public boolean isOpen() {
        return openOffset >= 0;
    }

    public ProducerFence with(Optional<OpenTransaction> open) {
        return open.map(found -> new ProducerFence(epoch, coordinatorEpoch, found.producerEpoch(), found.firstOffset()))
                .orElse(this);
    }
}
