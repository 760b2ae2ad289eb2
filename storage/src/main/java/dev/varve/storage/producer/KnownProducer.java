package dev.varve.storage.producer;

/** An idempotent producer, as of its last batch in a log. */
public record KnownProducer(long id, short epoch, int lastSequence, long lastTimestamp) {}
