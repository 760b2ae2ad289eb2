package dev.varve.replication.simulation;

import static dev.varve.storage.simulator.SimulatedDisk.ROOT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.ConfigFreshness;
import dev.varve.replication.replica.DirectoryBinding;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaLoader;
import dev.varve.replication.replica.ReplicaMover;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.replica.driver.ReplicaDriver;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulator.Scheduler;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.Directories;
import dev.varve.replication.state.DiskWorkers;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Moves a partition's only replica between a node's three disks, under load. Moves are cancelled and redirected, the
 * node's reports reach the controller late and twice, fsyncs fail, and the node dies between any two disk operations
 * and may start without a disk. The replica must never open without a record or a term that it had, and in the end
 * must be where it was last asked to be, and nowhere else.
 */
final class DirectoryMoveSimulation {
    private static final long FAULTS_MS = 3000;
    private static final ReplicaId SELF = new ReplicaId(1, 1);
    private static final ReplicaSpec SPEC =
            new ReplicaSpec("orders", SimulatedCluster.partitionId(0), SELF, List.of(SELF));
    private static final ReplicaConfig CONFIG = SimulatedCluster.durable();
    private static final Path FILES = ROOT.resolve(SPEC.name());

    private final RandomGenerator random;
    private final Scheduler scheduler = new Scheduler();
    private final Map<UUID, SimulatedDisk> disks = new LinkedHashMap<>();
    private final NavigableMap<Long, String> acknowledged = new TreeMap<>();
    private DirectoryBinding committed;
    private NodeRun node;
    private boolean faulty = true;
    private int boots;
    private int written;
    private int highestTerm;
    private int moves;
    private int startsWithoutADisk;

    private DirectoryMoveSimulation(long seed) throws IOException {
        random = new SplittableRandom(seed);
        for (int index = 0; index < 3; index++) {
            UUID id = new UUID(0, index);
            disks.put(id, new SimulatedDisk(random));
            DirectoryIdentity identity = DirectoryIdentity.newBuilder()
                    .setDirectoryId(Protos.toProto(id))
                    .build();
            StateLog.create(disks.get(id), ROOT, identity, Runnable::run).close();
        }
        committed = DirectoryBinding.to(anyDirectory());
        node = new NodeRun();
    }

    static Map<Event, Number> run(long seed) {
        try {
            return new DirectoryMoveSimulation(seed).run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Map<Event, Number> run() throws IOException {
        while (scheduler.nowMs() < FAULTS_MS) {
            node.post(0, node::produce);
            if (random.nextInt(4) == 0) {
                disturb();
            }
            scheduler.advance(random.nextInt(30));
        }
        faulty = false;
        restart();
        scheduler.advance(10_000);

        assertThat(committed.isMoving()).as("the move has ended").isFalse();
        assertThat(node.status.serving()).as("the replica serves").isTrue();
        for (DataDirectory directory : node.directories.values()) {
            boolean home = directory.id().equals(committed.wanted());
            assertThat(directory.files().disk().exists(FILES)).isEqualTo(home);
            assertThat(directory.stateLog().replicas()).hasSize(home ? 1 : 0);
        }
        assertThat(recordsOn(disks.get(committed.wanted())).entrySet()).containsAll(acknowledged.entrySet());
        return Map.of(
                Event.SCHEDULED_TASK,
                scheduler.eventsScheduled(),
                Event.ACKNOWLEDGED_WRITE,
                acknowledged.size(),
                Event.DIRECTORY_MOVE,
                moves,
                Event.START_WITHOUT_A_DISK,
                startsWithoutADisk);
    }

    private void disturb() {
        SimulatedDisk disk = disks.get(anyDirectory());
        switch (random.nextInt(8)) {
            case 0 -> restart();
            case 1, 2 -> disk.crashAfter(random.nextInt(40));
            case 3 -> {
                disk.failSyncs(true);
                scheduler.after(random.nextInt(50), () -> disk.failSyncs(false));
            }
            default -> commit(committed.request(anyDirectory()));
        }
    }

    private UUID anyDirectory() {
        return new UUID(0, random.nextInt(disks.size()));
    }

    private void commit(DirectoryBinding next) {
        moves += next.source().equals(committed.source()) ? 0 : 1;
        committed = next;
        NodeRun told = node;
        told.post(random.nextInt(50), () -> told.mover.rebind(committed));
    }

    private void restart() {
        boolean powerCut = random.nextBoolean();
        boots += powerCut ? 1 : 0;
        for (SimulatedDisk disk : disks.values()) {
            disk.failSyncs(false);
            if (powerCut) {
                disk.cutPower();
            } else {
                disk.killProcess();
            }
        }
        node = new NodeRun();
    }

    private static Map<Long, String> recordsOn(SimulatedDisk disk) throws IOException {
        Map<Long, String> records = new TreeMap<>();
        for (String name : disk.list(FILES)) {
            if (name.endsWith(".log")) {
                records.putAll(Batches.values(disk.readAll(FILES.resolve(name))));
            }
        }
        return records;
    }

    /** One run of the node's process. It models the Partition actor. */
    private final class NodeRun implements ReplicaMover.Host {
        final Map<UUID, DataDirectory> directories = new LinkedHashMap<>();
        final ReplicaMover mover;
        ReplicaStatus status = ReplicaStatus.OFFLINE;

        private final Executor threads = task -> post(random.nextInt(4), task);
        private @Nullable ReplicaRun replica;

        NodeRun() {
            UUID missing = faulty && random.nextInt(3) == 0 ? anyDirectory() : null;
            startsWithoutADisk += missing == null ? 0 : 1;
            disks.forEach((id, disk) -> {
                if (!id.equals(missing)) {
                    directories.put(id, mount(disk));
                }
            });
            long stepBytes = random.nextBoolean() ? 1 << 20 : 400 << 10;
            mover = new ReplicaMover(
                    SPEC, committed, directories, new ReplicaMover.Resources(threads, Throttle.NONE, stepBytes), this);
            scheduler.after(0, () -> post(0, this::open));
        }

        private DataDirectory mount(SimulatedDisk disk) {
            try {
                return Directories.plain(
                        ROOT,
                        StateLog.open(disk, ROOT, Runnable::run),
                        new FileCache(disk, 1000),
                        DiskWorkers.allOn(threads),
                        "boot-" + boots);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private void open() {
            mover.locate(
                    data -> new ReplicaLoader(data, SPEC, CONFIG.log(), () -> 0, this::onOpened, this::openLater)
                            .start(true),
                    this::openLater);
        }

        private void openLater(Throwable cause) {
            post(50, this::open);
        }

        private void onOpened(ReplicaFiles files) {
            assertThat(files.log().endOffset())
                    .as("the end of the log that was opened")
                    .isGreaterThan(acknowledged.isEmpty() ? -1 : acknowledged.lastKey());
            assertThat(files.state().term()).as("the term that was opened").isGreaterThanOrEqualTo(highestTerm);
            replica = new ReplicaRun(this, files);
            tell(new ReplicaEvent.Start(TargetVoters.UNKNOWN));
            mover.onOpened(files.data());
        }

        void onClosed(@Nullable Throwable failure) {
            replica = null;
            status = ReplicaStatus.OFFLINE;
            post(0, () -> mover.onClosed(failure == null, () -> post(failure == null ? 0 : 20, this::open)));
        }

        void produce() {
            String value = "value-" + written++;
            if (replica != null) {
                replica.post(new Request.Produce(
                        Payload.of(Batches.of(value)),
                        true,
                        1000,
                        OptionalLong.empty(),
                        result -> {
                            if (result instanceof ReplicaResult.Done<AppendInfo> done) {
                                assertThat(acknowledged.put(done.value().baseOffset(), value))
                                        .isNull();
                            }
                        },
                        () -> {}));
            }
        }

        @Override
        public void post(long delayMs, Runnable task) {
            scheduler.after(delayMs, () -> {
                try {
                    if (equals(node)) {
                        task.run();
                    }
                } catch (SimulatedDisk.Crash crash) {
                    restart();
                }
            });
        }

        @Override
        public ReplicaStatus status() {
            return status;
        }

        @Override
        public void tell(ReplicaEvent event) {
            if (replica != null) {
                replica.post(event);
            }
        }

        /** The report outlives the process. */
        @Override
        public void settled(DirectoryBinding.Settled report) {
            for (int delayMs : List.of(random.nextInt(100), random.nextInt(1000))) {
                scheduler.after(delayMs, () -> commit(committed.settle(report)));
            }
        }

        @Override
        public void stalled(@Nullable String problem) {}
    }

    /** The replica, from when it is opened until it closes. */
    private final class ReplicaRun implements ReplicaHost {
        private final TopicCounters counters = new TopicCounters(null);
        private final HeapBudgets heapBudgets = HeapBudgets.of(1 << 30);
        private final CleanerPermit cleanerPermit = new CleanerPermit();
        private final NodeRun owner;
        private final ReplicaDriver driver;

        ReplicaRun(NodeRun owner, ReplicaFiles files) {
            this.owner = owner;
            driver = new ReplicaDriver(SPEC, files, CONFIG, this);
        }

        private void submitAfter(long delayMs, ReplicaInput input) {
            owner.post(delayMs, () -> {
                if (equals(owner.replica)) {
                    driver.submit(input);
                }
            });
        }

        @Override
        public void post(ReplicaInput input) {
            submitAfter(0, input);
        }

        @Override
        public Executor loop() {
            return owner.threads;
        }

        @Override
        public void wakeAt(long monotonicMs) {
            submitAfter(monotonicMs - monotonicMs(), new ReplicaEvent.Tick());
        }

        @Override
        public void publish(ReplicaStatus status) {
            owner.status = status;
            highestTerm = status.serving() ? status.epoch() : highestTerm;
        }

        @Override
        public void stopped(@Nullable Throwable failure) {
            owner.onClosed(failure);
        }

        @Override
        public long monotonicMs() {
            return scheduler.nowMs();
        }

        @Override
        public long wallClockMs() {
            return 0;
        }

        @Override
        public RandomGenerator random() {
            return random;
        }

        @Override
        public ClusterView view() {
            return ClusterView.ALONE;
        }

        @Override
        public TopicCounters counters() {
            return counters;
        }

        @Override
        public HeapBudgets heapBudgets() {
            return heapBudgets;
        }

        @Override
        public CleanerPermit cleanerPermit() {
            return cleanerPermit;
        }

        @Override
        public GroupOffsetCache groupOffsets() {
            return new GroupOffsetCache(this::monotonicMs);
        }

        @Override
        public ConfigFreshness configFreshness() {
            return (topicId, version, wake) -> true;
        }

        @Override
        public Throttle throttle() {
            return Throttle.NONE;
        }

        @Override
        public void send(ReplicaId to, Message message) {
            throw new AssertionError("the only replica sent " + message);
        }

        @Override
        public boolean hasRoomFor(ReplicaId to) {
            return true;
        }

        @Override
        public Payload allocate(int bytes) {
            return Payload.of(ByteBuffer.allocate(bytes));
        }
    }
}
