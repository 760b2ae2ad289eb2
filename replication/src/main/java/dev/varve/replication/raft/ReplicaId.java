package dev.varve.replication.raft;

/** A replica, and the node that it lives on. An id is issued once and is never 0. */
public record ReplicaId(int nodeId, long id) {}
