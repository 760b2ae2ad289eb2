package dev.varve.replication.raft;

/**
 * Where the records of a catch-up append were read: their segment's range of arrivals, both on the leader's clock and
 * as ages.
 *
 * @param gaps whether that log was ever compacted, so that offsets may be missing
 */
public record SourceSegmentAge(long firstMs, long lastMs, long firstAgeMs, long lastAgeMs, boolean gaps) {}
