package dev.varve.replication.raft;

/** What a replica's disk can still take. */
public enum DiskSpaceLevel {
    OK,
    /** Only the reserve is left. It takes the records that a new leader needs to serve reads, and no others. */
    RESERVE_ONLY,
    FULL
}
