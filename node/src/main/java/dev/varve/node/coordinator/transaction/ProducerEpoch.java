package dev.varve.node.coordinator.transaction;

/** One incarnation of a transactional producer; Kafka's ProducerIdAndEpoch. */
public record ProducerEpoch(long producerId, short epoch) {
    public static final ProducerEpoch NONE = new ProducerEpoch(-1, (short) -1);

    ProducerEpoch bumped() {
        return new ProducerEpoch(producerId, (short) (epoch + 1));
    }

    /** The last epoch is never given to a client, so that a marker can always fence the one before. */
    boolean isExhausted() {
        return epoch == Short.MAX_VALUE;
    }
}
