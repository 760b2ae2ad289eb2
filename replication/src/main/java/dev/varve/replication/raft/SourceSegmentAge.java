package dev.varve.replication.raft;

/**
 * When the records of a catch-up append first arrived: the first and last arrival in their segment, as times on the
 * leader's clock and as ages. The follower needs this so that copying does not restart retention.
 *
 * @param gaps whether that log was ever compacted, so that offsets may be missing
 */
public record SourceSegmentAge(long firstMs, long lastMs, long firstAgeMs, long lastAgeMs, boolean gaps) {}
