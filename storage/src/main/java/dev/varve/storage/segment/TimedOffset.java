package dev.varve.storage.segment;

/** A record that a search by time found. */
public record TimedOffset(long offset, long timestamp, int leaderEpoch) {}
