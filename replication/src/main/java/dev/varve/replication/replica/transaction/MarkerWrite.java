package dev.varve.replication.replica.transaction;

import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.Optional;

/**
 * A request to end a producer's transaction in one partition; an entry of Kafka's WriteTxnMarkers. It may arrive late,
 * or twice, and must never end a later transaction.
 *
 * <p>Under the older protocol one epoch spans many transactions, so a marker does not say which it is for. The leader
 * then answers with its log's end, and the coordinator repeats the request with that position if it is still ending the
 * same transaction. No later transaction can have begun below it.
 *
 * @param bumpsEpoch whether the marker has a higher epoch than the transaction that it ends
 * @param seenEnd from a {@link MarkerResult.Confirm} for this transaction, or {@link OffsetAndEpoch#NONE}
 */
public record MarkerWrite(TransactionMarker marker, boolean bumpsEpoch, OffsetAndEpoch seenEnd) {
    public MarkerWrite confirming(OffsetAndEpoch logEnd) {
        return new MarkerWrite(marker, bumpsEpoch, logEnd);
    }

    int lastEpochEnded() {
        return marker.producerEpoch() - (bumpsEpoch ? 1 : 0);
    }

    /**
     * Why the marker must not be appended now, if there is a reason. With no transaction open, it is appended even if it
     * is a repeat: its commit proves that this leader's log is the partition's.
     */
    public Optional<MarkerResult> objection(ProducerFence fence, OffsetAndEpoch logEnd) {
        if (marker.coordinatorEpoch() < fence.coordinatorEpoch()
                || (fence.isOpen() && fence.openEpoch() > lastEpochEnded())) {
            return Optional.of(new MarkerResult.Fenced());
        }
        boolean mayBeLater = fence.isOpen()
                && fence.openEpoch() == marker.producerEpoch()
                && !(seenEnd.epoch() == logEnd.epoch() && fence.openOffset() < seenEnd.offset());
        return mayBeLater ? Optional.of(new MarkerResult.Confirm(logEnd)) : Optional.empty();
    }
}
