package dev.varve.replication.actor;

import dev.varve.replication.net.EventLoops;
import dev.varve.replication.peer.Leadership;
import dev.varve.replication.peer.ReplicaTransport;
import dev.varve.replication.replica.CleanerTurns;
import dev.varve.replication.replica.SettingsCheck;
import dev.varve.replication.state.DataDirectory;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executor;

/**
 * What a node provides to all of its replicas.
 *
 * @param diskOpeners for creating, recovering and deleting replicas and segments, so that thousands of those delay no fsync
 */
public record ReplicaServices(
        EventLoops loops,
        Leadership leadership,
        ReplicaTransport transport,
        Map<UUID, DataDirectory> directories,
        Executor diskWriters,
        Executor diskReaders,
        Executor diskOpeners,
        Executor cleaner,
        CleanerTurns cleanerTurns,
        SettingsCheck settingsCheck) {}
