package dev.varve.replication.simulator;

import static java.util.Objects.requireNonNullElse;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.Envelope;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.PeerMessage;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.driver.ReplicaDriver;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DirectoryWalHost;
import dev.varve.replication.state.DiskBudget;
import dev.varve.replication.state.DiskSpaceGuard;
import dev.varve.replication.state.DiskWorkers;
import dev.varve.replication.state.HistoryLog;
import dev.varve.replication.state.StateLog;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.MeteredDisk;
import dev.varve.storage.segment.Scrub;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.wal.WalLimits;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One simulated node: a process and its disk. A kill cancels all that the process had scheduled. */
public final class SimulatedNode {
    public static final long EPOCH_MS = 1_800_000_000_000L;
    private static final int RESERVE_BYTES = 12_000;

    public final int id;
    final Simulator cluster;
    final Executor loop = this::run;

    /** Why replicas did not open, or stopped. */
    public final List<Throwable> failures = new ArrayList<>();

    public SimulatedDisk disk;
    public LeaderRegistry leaders = new LeaderRegistry();
    CleanerPermit cleanerPermit = new CleanerPermit();
    public HeapBudgets heapBudgets = HeapBudgets.of(1 << 30);
    public GroupOffsetCache groupOffsets = new GroupOffsetCache(this::monotonicMs);
    public ReplicaConfig config;

    /** The longest that one piece of disk work takes. */
    public int diskDelayMs = 4;

    public long clockSkewMs;

    /** The buffers that its replicas have not released. */
    public int buffersHeld;

    /** Stands in for the directory id. */
    public int wipes;

    /** How often a stored byte has been corrupted here. {@link #rotten} says whether any may still be wrong. */
    public int rots;

    public boolean rotten;

    public int walFrames;
    public int walReplays;

    private final Map<Integer, SimulatedPartition> partitions = new TreeMap<>();
    private final Map<Integer, ReplicaConfig> ownConfigs = new TreeMap<>();
    private final ArrayDeque<Runnable> whileFrozen = new ArrayDeque<>();
    private final ArrayDeque<Runnable> whileHung = new ArrayDeque<>();
    private final Set<Runnable> awaitingSettings = new LinkedHashSet<>();
    private @Nullable DataDirectory data;
    private boolean knowsItsSettings = true;
    private int life;
    private int boots;
    private boolean up;
    private boolean frozen;
    private boolean hung;

    SimulatedNode(Simulator cluster, int id, ReplicaConfig config) {
        this.cluster = cluster;
        this.id = id;
        this.config = config;
        this.disk = newDisk();
    }

    private SimulatedDisk newDisk() {
        SimulatedDisk fresh = new SimulatedDisk(cluster.random);
        fresh.clock = this::wallClockMs;
        return fresh;
    }

    public long wallClockMs() {
        return EPOCH_MS + cluster.scheduler.nowMs() + clockSkewMs;
    }

    private long monotonicMs() {
        return cluster.scheduler.nowMs();
    }

    String bootId() {
        return "boot-" + boots;
    }

    public ReplicaConfig configOf(int partition) {
        return ownConfigs.getOrDefault(partition, config);
    }

    /** Tells one run of the process from the next. */
    public int life() {
        return life;
    }

    public void configure(ReplicaConfig newConfig) {
        config = newConfig;
        submitToAll(new ReplicaEvent.Configure(newConfig));
    }

    /** Gives one partition settings of its own, in place of {@link #config}. */
    public void configure(int partition, ReplicaConfig newConfig) {
        ownConfigs.put(partition, newConfig);
        if (up) {
            run(() -> driverOf(partition).ifPresent(driver -> driver.submit(new ReplicaEvent.Configure(newConfig))));
        }
    }

    /** The sizes of partition 0's segments that hold anything, {@code .deleted} ones too, by base offset. */
    public NavigableMap<Long, Long> segmentFiles() {
        return segmentFiles(0);
    }

    public NavigableMap<Long, Long> segmentFiles(int partition) {
        NavigableMap<Long, Long> sizes = new TreeMap<>();
        Path directory = cluster.partitions.get(partition).directory();
        try {
            for (String name : disk.exists(directory) ? disk.list(directory) : List.<String>of()) {
                if ((name.endsWith(".log") || name.endsWith(".log.deleted"))
                        && disk.size(directory.resolve(name)) > 0) {
                    sizes.merge(Long.valueOf(name.substring(0, 20)), disk.size(directory.resolve(name)), Long::sum);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return sizes;
    }

    /** What its disk says of a replica, whether or not it runs. */
    public Optional<StoredReplica> stored(ReplicaId replica) {
        try {
            return disk.exists(SimulatedDisk.ROOT.resolve(StateLog.FILE_NAME))
                    ? StateLog.readReplicas(disk, SimulatedDisk.ROOT).stream()
                            .filter(each -> each.replicaId() == replica.id())
                            .findFirst()
                    : Optional.empty();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public boolean isUp() {
        return up;
    }

    public boolean isResponsive() {
        return up && !frozen;
    }

    public ReplicaStatus status(int partition) {
        SimulatedPartition hosted = partitions.get(partition);
        return hosted == null ? ReplicaStatus.OFFLINE : hosted.status();
    }

    public void start() {
        if (up) {
            return;
        }
        life++; // What was meant for the dead process must not reach this one.
        up = true;
        groupOffsets = new GroupOffsetCache(this::monotonicMs);
        cleanerPermit = new CleanerPermit();
        heapBudgets = HeapBudgets.of(1 << 30);
        leaders = new LeaderRegistry();
        leaders.addListener(new LeaderRegistry.Listener() {
            @Override
            public void onNodesChanged() {
                partitions.values().forEach(partition -> run(partition::onViewChanged));
            }

            @Override
            public void onPeerAnnouncementChanged(PartitionId partition) {
                run(() -> Optional.ofNullable(partitions.get(cluster.indexOf(partition)))
                        .ifPresent(SimulatedPartition::onViewChanged));
            }

            @Override
            public void onOwnAnnouncementChanged(PartitionId partition) {
                run(() -> cluster.network.sendChangedAnnouncements(SimulatedNode.this));
            }
        });
        run(this::openDirectory);
        cluster.network.onProcessStarted(this);
    }

    private void openDirectory() {
        try {
            MeteredDisk meter = new MeteredDisk(this.disk, 1);
            Disk disk = cluster.hasBudgets ? meter : this.disk;
            DiskSpaceGuard space = new DiskSpaceGuard(disk, SimulatedDisk.ROOT, RESERVE_BYTES);
            space.refresh();
            Executor stateWriter = space.withRoomForState(this::onDisk);
            StateLog stateLog = disk.exists(SimulatedDisk.ROOT.resolve(StateLog.FILE_NAME))
                    ? StateLog.open(disk, SimulatedDisk.ROOT, stateWriter)
                    : StateLog.create(
                            disk,
                            SimulatedDisk.ROOT,
                            DirectoryIdentity.newBuilder().setNodeId(id).build(),
                            stateWriter);
            WriteAheadLog wal = openWriteAheadLog(disk, stateLog, space);
            data = new DataDirectory(
                    SimulatedDisk.ROOT,
                    stateLog,
                    // A full cache syncs files, which could hide a missing sync.
                    new FileCache(wal.guardedDisk(), cluster.random.nextInt(4) == 0 ? 5 : 1000),
                    wal,
                    space,
                    new DiskBudget(meter, space),
                    // It would be a large part of the budget simulation's tiny disks.
                    new HistoryLog(
                            disk,
                            SimulatedDisk.ROOT,
                            stateLog,
                            space,
                            cluster.hasBudgets ? task -> {} : this::onDisk,
                            () -> EPOCH_MS + cluster.scheduler.nowMs()),
                    DiskWorkers.allOn(this::onDisk),
                    bootId());
            for (int index = 0; index < cluster.partitions.size(); index++) {
                SimulatedPartition partition = new SimulatedPartition(this, data, index);
                partitions.put(index, partition);
                later(cluster.random.nextInt(30), partition::readMetadata);
            }
            cluster.onDirectoryOpened.accept(this, data);
        } catch (IOException e) {
            failures.add(e);
            later(200, this::openDirectory);
        }
    }

    /** Opens the write-ahead log of a directory on this node's threads and clocks. */
    public WriteAheadLog openWriteAheadLog(Disk on, StateLog stateLog, DiskSpaceGuard space) throws IOException {
        var environment = new DirectoryWalHost.Environment(
                task -> onDisk(() -> {
                    walFrames++;
                    task.run();
                }),
                (delayMs, task) -> later(delayMs, () -> onDisk(task)),
                this::monotonicMs,
                this::wallClockMs,
                cluster.random,
                failures::add);
        if (stateLog.identity().getWriteAheadLogId() != WriteAheadLog.NO_ID) {
            walReplays++;
            space.makeRoomForState();
        }
        WriteAheadLog wal = WriteAheadLog.open(
                on,
                SimulatedDisk.ROOT,
                requireNonNullElse(cluster.walLimits, WalLimits.DEFAULTS),
                new DirectoryWalHost(SimulatedDisk.ROOT, stateLog, space::freeBytes, environment));
        if (cluster.walLimits != null) {
            wal.enable();
        }
        return wal;
    }

    public void readMetadata(int partition) {
        Optional.ofNullable(partitions.get(partition)).ifPresent(SimulatedPartition::readMetadata);
    }

    public void kill() {
        life++;
        up = false;
        frozen = false;
        hung = false;
        buffersHeld = 0;
        data = null;
        whileFrozen.clear();
        whileHung.clear();
        partitions.clear();
        disk.killProcess();
        cluster.network.onProcessEnded(this);
    }

    public void cutPower() {
        kill();
        boots++;
        disk.cutPower();
    }

    public void wipe() {
        kill();
        wipes++;
        rotten = false;
        disk = newDisk();
    }

    /** As on SIGTERM: hands over, closes each replica, and exits. */
    public void stopCleanly() {
        submitToAll(new ReplicaEvent.BeginShutdown());
        later(2000, () -> {
            partitions.values().forEach(SimulatedPartition::close);
            later(500, this::kill);
        });
    }

    public void yieldToPreferred() {
        submitToAll(new ReplicaEvent.YieldToPreferred());
    }

    /** Whether the node can confirm that its settings are current. */
    public void knowSettings(boolean known) {
        knowsItsSettings = known;
        awaitingSettings.forEach(Runnable::run);
        awaitingSettings.clear();
    }

    boolean confirmSettings(Runnable wake) {
        if (!knowsItsSettings) {
            awaitingSettings.add(wake);
        }
        return knowsItsSettings;
    }

    public void freeze() {
        frozen = up;
        cluster.network.resumeHeartbeats();
    }

    public void thaw() {
        frozen = false;
        while (!whileFrozen.isEmpty()) {
            whileFrozen.removeFirst().run();
        }
        cluster.network.resumeHeartbeats();
    }

    /** No work on the disk ends until it is released. The node notices after a while. */
    public void hangDisk(boolean hanging) {
        hung = hanging && up;
        while (!hung && !whileHung.isEmpty()) {
            onDisk(whileHung.removeFirst());
        }
        later(hung ? 1000 : 0, () -> eachDriver(driver -> driver.submit(new ReplicaEvent.DiskChanged(hung))));
    }

    /** Someone else fills the disk, or with {@link Long#MAX_VALUE} frees it. The node notices after a while. */
    public void leaveRoom(long bytes) {
        disk.leaveRoom(bytes);
        later(cluster.random.nextInt(300), this::watchSpace);
    }

    public void watchSpace() {
        try {
            if (data != null) {
                data.space().refresh();
                eachDriver(driver -> driver.submit(new ReplicaEvent.DiskChanged(hung)));
            }
        } catch (IOException e) {
            failures.add(e);
        }
    }

    /** One pass of the background scrub. */
    public void scrub(int partition) {
        handle(partition, new Request.ListScrubs(outcome -> {
            for (Scrub scrub :
                    outcome instanceof ReplicaResult.Done<List<Scrub>> done ? done.value() : List.<Scrub>of()) {
                onDisk(() -> {
                    try {
                        scrub.verify(bytes -> {});
                    } catch (IOException e) {
                        handle(partition, new Request.VerifySegment(scrub.baseOffset(), answer -> {}));
                    }
                });
            }
        }));
    }

    public void handle(int partition, Request request) {
        run(() -> driverOf(partition)
                .ifPresentOrElse(driver -> driver.submit(request), () -> request.refuse(ReplicaError.NOT_LEADER)));
    }

    void receive(int fromNode, ReplicaMessage message, @Nullable ByteBuffer batches) {
        run(() -> Optional.ofNullable(partitions.get(cluster.indexOf(Protos.fromProto(message.getPartition()))))
                .flatMap(partition -> partition.driverOf(message.getToReplicaId()))
                .ifPresent(driver -> {
                    Envelope envelope = Envelope.fromProto(
                            fromNode, message, batches == null ? null : CountedPayload.copyOf(this, batches));
                    driver.submit(new PeerMessage(envelope.from(), envelope.message()));
                }));
    }

    public Optional<ReplicaDriver> driverOf(int partition) {
        return Optional.ofNullable(partitions.get(partition)).flatMap(SimulatedPartition::driver);
    }

    public void submitToAll(ReplicaEvent event) {
        eachDriver(driver -> driver.submit(event));
    }

    public void eachDriver(Consumer<ReplicaDriver> action) {
        partitions.keySet().forEach(index -> run(() -> driverOf(index).ifPresent(action)));
    }

    /** Runs something in this process, after what it already has to do. */
    public void run(Runnable task) {
        later(0, task);
    }

    public void onDisk(Runnable task) {
        later(cluster.random.nextInt(diskDelayMs + 1), () -> {
            if (hung) {
                whileHung.addLast(task);
            } else {
                task.run();
            }
        });
    }

    public void later(long delayMs, Runnable task) {
        int born = life;
        cluster.scheduler.after(delayMs, () -> runInLife(born, task));
    }

    private void runInLife(int born, Runnable task) {
        if (!up || life != born) {
            return;
        }
        if (frozen) {
            whileFrozen.addLast(() -> runInLife(born, task));
            return;
        }
        try {
            task.run();
        } catch (SimulatedDisk.Crash crash) {
            cluster.crash(this);
        }
    }
}
