package dev.varve.replication.actor;

import dev.varve.replication.net.EventLoops;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.peer.ReplicaTransport;
import dev.varve.replication.replica.ConfigFreshness;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaMover;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.state.DataDirectory;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** What a node provides to all of its replicas. */
public record ReplicaServices(
        EventLoops loops,
        LeaderRegistry leaders,
        ReplicaTransport transport,
        Map<UUID, DataDirectory> directories,
        LongSupplier wallClock,
        CleanerPermit cleanerPermit,
        ConfigFreshness configFreshness,
        GroupOffsetCache groupOffsets,
        Throttle throttle,
        ReplicaMover.Resources moves,
        HeapBudgets heapBudgets,
        Function<String, TopicCounters> activityOfTopic) {}
