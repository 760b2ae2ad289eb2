package dev.varve.replication.journal;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.typesafe.config.ConfigFactory;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.journal.JournalRecord;
import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.Assignment;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.LoopDispatcher;
import dev.varve.replication.actor.Partitions;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.actor.ReplicaServices;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.peer.ClusterBootstrap;
import dev.varve.replication.peer.FirstContacts;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.peer.PeerLimits;
import dev.varve.replication.peer.PeerNetwork;
import dev.varve.replication.peer.PeerTls;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaMover;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.replica.budget.TopicBudget;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.Directories;
import dev.varve.replication.state.DiskWorkers;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.pekko.actor.typed.ActorSystem;

/** A journal over a real partition with one voter: real actors, event loop and files. */
final class SoloPartition implements AutoCloseable {
    final ReplicaHandle replica;
    final Journal journal;

    /** How many of the next reads of a file are to fail. */
    final AtomicInteger readsToFail = new AtomicInteger();

    /** Held, it stops the creating, checkpointing and deleting that have not yet begun. */
    final ReentrantLock housekeeping = new ReentrantLock();

    private final EventLoops loops = new EventLoops(1);
    private final ExecutorService disk = Executors.newCachedThreadPool();
    private final ExecutorService journalThread = Executors.newSingleThreadExecutor();
    private final StateLog stateLog;
    private final ActorSystem<Partitions.Command> system;

    SoloPartition(Path directory) throws IOException {
        this(directory, ReplicaConfig.METADATA);
    }

    SoloPartition(Path directory, ReplicaConfig config) throws IOException {
        Disk files = failingReads(Disk.class, new LocalDisk());
        stateLog = files.exists(directory.resolve(StateLog.FILE_NAME))
                ? StateLog.open(files, directory, disk)
                : StateLog.create(files, directory, DirectoryIdentity.getDefaultInstance(), disk);
        DataDirectory data = Directories.plain(
                directory,
                stateLog,
                new FileCache(files, 16),
                new DiskWorkers(disk, disk, this::runInBackground, disk, disk),
                "boot");
        ReplicaId self = new ReplicaId(1, 1);
        Assignment assignment = new Assignment(
                new ReplicaSpec("journal", PartitionId.METADATA, self, List.of(self)),
                data.id(),
                config,
                TargetVoters.UNKNOWN,
                true);
        LeaderRegistry leaders = new LeaderRegistry();
        LocalReplicas replicas = new LocalReplicas();
        PeerNetwork nobody = new PeerNetwork(
                loops,
                PeerTls.NONE,
                new ClusterBootstrap(
                        NodeInfo.getDefaultInstance(),
                        new FirstContacts(List.of(), true, 0),
                        Optional.empty(),
                        bootstrap -> completedFuture(null)),
                leaders,
                replicas::deliver,
                CompletableFuture::completedFuture,
                PeerLimits.UNREPORTED);
        ReplicaServices services = new ReplicaServices(
                loops,
                leaders,
                nobody,
                Map.of(data.id(), data),
                System::currentTimeMillis,
                new CleanerPermit(),
                (topicId, version, wake) -> true,
                new GroupOffsetCache(() -> 0),
                Throttle.NONE,
                new ReplicaMover.Resources(Runnable::run, Throttle.NONE, 1),
                new HeapBudgets(new TopicBudget(2), new TopicBudget(100_000)),
                topic -> new TopicCounters(null));
        system = ActorSystem.create(
                Partitions.create(services, replicas), "solo", LoopDispatcher.setUp(loops, ConfigFactory.load()));
        replica = replicas.handleFor(assignment);
        system.tell(new Partitions.Assign(List.of(assignment), id -> false));

        CompletableFuture<Void> current = new CompletableFuture<>();
        journal = new Journal(replica, journalThread, new Journal.Listener() {
            @Override
            public void onEvents(List<JournalRecord> events) {}

            @Override
            public void onCurrent(long offset) {
                current.complete(null);
            }

            @Override
            public void onFailure(Throwable cause) {
                current.completeExceptionally(cause);
            }
        });
        journal.start();
        current.orTimeout(60, SECONDS).join();
    }

    private void runInBackground(Runnable job) {
        disk.execute(() -> {
            housekeeping.lock();
            try {
                job.run();
            } finally {
                housekeeping.unlock();
            }
        });
    }

    private <T> T failingReads(Class<T> type, T real) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
                    if (method.getName().equals("read")
                            && readsToFail.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
                        throw new IOException("Input/output error");
                    }
                    try {
                        Object result = method.invoke(real, arguments);
                        return result instanceof DiskFile file ? failingReads(DiskFile.class, file) : result;
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                }));
    }

    @Override
    public void close() throws IOException {
        system.tell(new Partitions.Stop(new CompletableFuture<>()));
        system.getWhenTerminated().toCompletableFuture().join();
        loops.close();
        stateLog.close();
        disk.shutdown();
        journalThread.shutdown();
    }
}
