package dev.varve.storage.producer;

/**
 * An idempotent or transactional producer, as of its last batch or marker in a log.
 *
 * @param lastSequence -1 if it has written nothing under this epoch
 * @param coordinatorEpoch that of its last marker, or -1
 * @param transactionStart the first offset of its open transaction, or -1
 */
public record KnownProducer(
        long id, short epoch, int lastSequence, long lastTimestamp, int coordinatorEpoch, long transactionStart) {}
