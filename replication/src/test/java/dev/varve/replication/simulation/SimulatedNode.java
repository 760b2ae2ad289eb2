package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.core.ClusterView;
import dev.varve.replication.core.Message;
import dev.varve.replication.core.Payload;
import dev.varve.replication.core.ReplicaId;
import dev.varve.replication.peer.Envelope;
import dev.varve.replication.peer.Leadership;
import dev.varve.replication.replica.CleanerTurns;
import dev.varve.replication.replica.Refusal;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaDriver;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.SettingsCheck;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.testing.SimulatedDisk;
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
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** A process and its disk. Whatever it had scheduled dies with it. */
final class SimulatedNode {
    static final long EPOCH_MS = 1_800_000_000_000L;

    final int id;
    final SimulatedDisk disk;

    /** Why replicas did not open, or stopped. */
    final List<Throwable> failures = new ArrayList<>();

    Leadership leadership = new Leadership();

    /** The longest that one piece of disk work takes. */
    int diskDelayMs = 4;

    long clockSkewMs;

    private final SimulatedCluster cluster;
    private ReplicaConfig config;
    private CleanerTurns cleanerTurns = new CleanerTurns();
    private final Map<Integer, Host> replicas = new TreeMap<>();
    private final ArrayDeque<Runnable> whileFrozen = new ArrayDeque<>();
    private final Set<Runnable> awaitingSettings = new LinkedHashSet<>();
    private boolean knowsItsSettings = true;
    private int life;
    private boolean up;
    private boolean frozen;
    private int buffersHeld;

    SimulatedNode(SimulatedCluster cluster, int id) {
        this.cluster = cluster;
        this.id = id;
        this.disk = new SimulatedDisk(cluster.random);
        this.config = cluster.config;
        disk.clock = this::wallClockMs;
    }

    long wallClockMs() {
        return EPOCH_MS + cluster.scheduler.nowMs() + clockSkewMs;
    }

    void configure(ReplicaConfig newConfig) {
        config = newConfig;
        replicas.values().forEach(host -> run(() -> host.driver.configure(newConfig)));
    }

    /** The sizes of partition 0's segments that hold anything, {@code .deleted} ones too, by base offset. */
    NavigableMap<Long, Long> segmentFiles() {
        NavigableMap<Long, Long> sizes = new TreeMap<>();
        Path directory = SimulatedDisk.ROOT.resolve("orders-0");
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

    boolean isUp() {
        return up;
    }

    boolean isResponsive() {
        return up && !frozen;
    }

    ReplicaStatus status(int partition) {
        return replicas.containsKey(partition) ? replicas.get(partition).status : ReplicaStatus.OFFLINE;
    }

    void start() {
        if (up) {
            return;
        }
        life++; // What was meant for the dead process must not reach this one.
        up = true;
        cleanerTurns = new CleanerTurns();
        leadership = new Leadership();
        leadership.addListener(new Leadership.Listener() {
            @Override
            public void onNodesChanged() {
                replicas.values().forEach(host -> run(host.driver::viewChanged));
            }

            @Override
            public void onPeerClaimChanged(PartitionId partition) {
                withReplica(partition.index(), ReplicaDriver::viewChanged, () -> {});
            }

            @Override
            public void onOwnClaimChanged(PartitionId partition) {
                run(() -> cluster.network.broadcast(id, leadership.takeChanges()));
            }
        });
        run(this::openDirectory);
        cluster.network.reconsider();
    }

    private void openDirectory() {
        try {
            StateLog stateLog = disk.exists(SimulatedDisk.ROOT.resolve(StateLog.FILE_NAME))
                    ? StateLog.open(disk, SimulatedDisk.ROOT, this::onDisk)
                    : StateLog.create(
                            disk,
                            SimulatedDisk.ROOT,
                            DirectoryIdentity.newBuilder().setNodeId(id).build(),
                            this::onDisk);
            DataDirectory data = new DataDirectory(SimulatedDisk.ROOT, stateLog, new FileCache(disk, 5));
            for (int partition = 0; partition < cluster.histories.size(); partition++) {
                ReplicaSpec spec = cluster.spec(partition, id);
                later(cluster.random.nextInt(30), () -> openReplica(data, spec));
            }
        } catch (IOException e) {
            failures.add(e);
        }
    }

    private void openReplica(DataDirectory data, ReplicaSpec spec) {
        try {
            Host host = new Host(spec, ReplicaFiles.open(data, spec, config.log(), wallClockMs()));
            replicas.put(spec.partition().index(), host);
            host.driver.start();
        } catch (IOException e) {
            failures.add(e);
        }
    }

    void kill() {
        life++;
        up = false;
        frozen = false;
        buffersHeld = 0;
        whileFrozen.clear();
        replicas.clear();
        disk.killProcess();
        cluster.network.onProcessEnded(id);
    }

    void cutPower() {
        kill();
        disk.cutPower();
    }

    /** As on SIGTERM: hands over, closes each replica, and exits. */
    void stopCleanly() {
        replicas.values().forEach(host -> run(host.driver::retire));
        later(2000, () -> {
            replicas.values().forEach(host -> host.driver.stop());
            later(500, this::kill);
        });
    }

    void yieldToPreferred() {
        replicas.values().forEach(host -> run(host.driver::yieldToPreferred));
    }

    /** Whether the node can confirm that its settings are current. */
    void knowSettings(boolean known) {
        knowsItsSettings = known;
        awaitingSettings.forEach(Runnable::run);
        awaitingSettings.clear();
    }

    void freeze() {
        frozen = up;
        cluster.network.reconsider();
    }

    void thaw() {
        frozen = false;
        while (!whileFrozen.isEmpty()) {
            whileFrozen.removeFirst().run();
        }
        cluster.network.reconsider();
    }

    void handle(int partition, Request request) {
        withReplica(partition, driver -> driver.handle(request), () -> request.refuse(Refusal.NOT_LEADER));
    }

    void receive(int fromNode, ReplicaMessage message, @Nullable ByteBuffer batches) {
        withReplica(
                message.getPartition().getIndex(),
                driver -> {
                    Envelope envelope = Envelope.fromProto(
                            fromNode, message, batches == null ? null : new CountedPayload(copy(batches)));
                    driver.receive(envelope.from(), envelope.message());
                },
                () -> {});
    }

    void assertNoBufferIsHeld() {
        assertThat(buffersHeld).as("buffers that node %d has not released", id).isZero();
    }

    private void withReplica(int partition, Consumer<ReplicaDriver> action, Runnable otherwise) {
        run(() -> Optional.ofNullable(replicas.get(partition))
                .map(host -> host.driver)
                .ifPresentOrElse(action, otherwise));
    }

    /** Runs something in this process, after what it already has to do. */
    void run(Runnable task) {
        later(0, task);
    }

    private void onDisk(Runnable task) {
        later(cluster.random.nextInt(diskDelayMs + 1), task);
    }

    private void later(long delayMs, Runnable task) {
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
            if (cluster.config.flushMessages() == 1 && cluster.random.nextBoolean()) {
                cutPower();
            } else {
                kill();
            }
        }
    }

    private static ByteBuffer copy(ByteBuffer bytes) {
        return ByteBuffer.allocate(bytes.remaining()).put(bytes.duplicate()).flip();
    }

    /** Stands in for a pooled buffer, and notices a leak or a use after release. */
    private final class CountedPayload implements Payload {
        private final ByteBuffer bytes;
        private int references = 1;

        CountedPayload(ByteBuffer bytes) {
            this.bytes = bytes;
            buffersHeld++;
        }

        @Override
        public ByteBuffer bytes() {
            requireHeld();
            return bytes.slice();
        }

        @Override
        public int sizeInBytes() {
            return bytes.remaining();
        }

        @Override
        public void retain() {
            requireHeld();
            references++;
        }

        @Override
        public void release() {
            requireHeld();
            buffersHeld -= --references == 0 ? 1 : 0;
        }

        private void requireHeld() {
            if (references == 0) {
                throw new AssertionError("a buffer was used after its release");
            }
        }
    }

    private final class Host implements ReplicaHost {
        final ReplicaSpec spec;
        final ReplicaDriver driver;
        ReplicaStatus status = ReplicaStatus.OFFLINE;
        private long wakeUps;

        Host(ReplicaSpec spec, ReplicaFiles files) {
            this.spec = spec;
            this.driver = new ReplicaDriver(spec, files, config, this);
        }

        @Override
        public long monotonicMs() {
            return cluster.scheduler.nowMs();
        }

        @Override
        public long wallClockMs() {
            return SimulatedNode.this.wallClockMs();
        }

        @Override
        public RandomGenerator random() {
            return cluster.random;
        }

        @Override
        public Executor diskWriters() {
            return SimulatedNode.this::onDisk;
        }

        @Override
        public Executor diskReaders() {
            return SimulatedNode.this::onDisk;
        }

        @Override
        public Executor housekeepers() {
            return SimulatedNode.this::onDisk;
        }

        @Override
        public Executor cleaner() {
            return SimulatedNode.this::onDisk;
        }

        @Override
        public CleanerTurns cleanerTurns() {
            return cleanerTurns;
        }

        @Override
        public SettingsCheck settingsCheck() {
            return (topicId, version, wake) -> {
                if (knowsItsSettings) {
                    return true;
                }
                awaitingSettings.add(wake);
                return false;
            };
        }

        @Override
        public void resume(Runnable task) {
            run(task);
        }

        @Override
        public void wakeAt(long monotonicMs) {
            long wakeUp = ++wakeUps;
            later(monotonicMs - monotonicMs(), () -> {
                if (wakeUp == wakeUps) {
                    driver.tick();
                }
            });
        }

        @Override
        public ClusterView view() {
            return leadership.view(spec.partition());
        }

        @Override
        public void send(ReplicaId to, Message message) {
            ReplicaMessage encoded = new Envelope(spec.partition(), spec.self(), to.id(), message).toProto();
            cluster.network.send(
                    id,
                    to.nodeId(),
                    encoded,
                    message.payload().map(payload -> copy(payload.bytes())).orElse(null));
        }

        @Override
        public boolean hasRoomFor(ReplicaId to) {
            return !cluster.network.isCongested();
        }

        @Override
        public Payload allocate(int bytes) {
            return new CountedPayload(ByteBuffer.allocate(bytes));
        }

        @Override
        public void publish(ReplicaStatus next) {
            cluster.histories.get(spec.partition().index()).onStatus(id, status, next);
            if (!next.claimsSameAs(status)) {
                leadership.update(spec, next);
            }
            status = next;
        }

        @Override
        public void stopped(@Nullable Throwable failure) {
            replicas.remove(spec.partition().index());
            if (failure != null) {
                failures.add(failure);
            }
        }
    }
}
