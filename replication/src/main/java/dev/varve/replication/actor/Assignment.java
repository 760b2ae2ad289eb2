package dev.varve.replication.actor;

import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaSpec;
import java.util.UUID;

/**
 * A replica that this node is to run, in the data directory that its id is bound to.
 *
 * @param mayBeNew false if it may have existed and been deleted, by events that the metadata has lost
 */
public record Assignment(
        ReplicaSpec spec, UUID directoryId, ReplicaConfig config, TargetVoters target, boolean mayBeNew) {}
