package dev.varve.replication.actor;

import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.DirectoryBinding;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaSpec;
import java.util.UUID;

/**
 * A replica that this node is to run, in the data directories that its id is bound to.
 *
 * @param mayBeNew false if a forced election may have lost the events that moved it away, so that it must not be
 *     created empty
 */
public record Assignment(
        ReplicaSpec spec, DirectoryBinding directories, ReplicaConfig config, TargetVoters target, boolean mayBeNew) {
    /** One that does not move between directories. */
    public Assignment(ReplicaSpec spec, UUID directoryId, ReplicaConfig config, TargetVoters target, boolean mayBeNew) {
        this(spec, DirectoryBinding.to(directoryId), config, target, mayBeNew);
    }
}
