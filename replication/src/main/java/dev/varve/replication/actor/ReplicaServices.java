package dev.varve.replication.actor;

import dev.varve.replication.net.EventLoops;
import dev.varve.replication.peer.Leadership;
import dev.varve.replication.peer.ReplicaTransport;
import dev.varve.replication.replica.Activity;
import dev.varve.replication.replica.CleanerTurns;
import dev.varve.replication.replica.HeapBudgets;
import dev.varve.replication.replica.SettingsCheck;
import dev.varve.replication.replica.Throttle;
import dev.varve.replication.state.DataDirectory;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** What a node provides to all of its replicas. */
public record ReplicaServices(
        EventLoops loops,
        Leadership leadership,
        ReplicaTransport transport,
        Map<UUID, DataDirectory> directories,
        LongSupplier wallClock,
        CleanerTurns cleanerTurns,
        SettingsCheck settingsCheck,
        Throttle throttle,
        HeapBudgets heapBudgets,
        Function<String, Activity> activityOfTopic) {}
