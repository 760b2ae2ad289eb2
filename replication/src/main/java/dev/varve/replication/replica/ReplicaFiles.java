package dev.varve.replication.replica;

import dev.varve.replication.raft.DurableState;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.RetentionHistory;

/**
 * A replica's log and stored state, as a {@link ReplicaLoader} has checked them against each other.
 *
 * @param isNew whether it was just made, so that its state is not stored yet
 */
public record ReplicaFiles(
        LogDirectory directory,
        DataDirectory data,
        Log log,
        DurableState state,
        RetentionHistory retentionHistory,
        boolean isNew) {}
