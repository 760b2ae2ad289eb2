package dev.varve.replication.raft;

/**
 * The settings that the protocol applies.
 *
 * @param durable whether a position counts once it is synced, or already once it is written
 * @param minInSync {@code min.insync.replicas}
 * @param maxLagMs {@code replica.lag.time.max.ms}
 * @param commitNoticeMs how long a new commit offset waits for an append to carry it, before it is sent alone
 */
public record RaftConfig(boolean durable, int minInSync, long maxLagMs, long commitNoticeMs) {}
