package dev.varve.storage.transaction;

/** A transaction that has records in a log, and no marker yet. */
public record OpenTransaction(long producerId, short producerEpoch, long firstOffset) {}
