package dev.varve.replication.peer;

import dev.varve.replication.PartitionId;

/** Carries replicas' messages to other nodes, and may drop them. */
public interface ReplicaTransport {
    /** Retains the message's payload for as long as it needs it. */
    void send(int nodeId, Envelope envelope);

    /** Whether there is room now for batches that are read from the log to catch a replica up. */
    boolean hasRoom(int nodeId, PartitionId partition);
}
