package dev.varve.replication.simulator;

import static java.util.Objects.requireNonNull;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.peer.Envelope;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaDivergedException;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ConfigFreshness;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.LostReplicaException;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaLoader;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.replica.driver.ReplicaDriver;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.StoredReplica;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Models the Partition and Replica actors for one partition, during one run of a node: it opens, reopens and deletes
 * the replica, and hosts its driver.
 */
final class SimulatedPartition {

    private final SimulatedNode node;
    private final Simulator cluster;
    private final DataDirectory data;
    private final int index;
    private final NamedPartition name;
    private SimulatedMetadata.Plan plan;
    private @Nullable ReplicaSpec spec;
    private @Nullable Host host;
    private boolean busy;
    private boolean lost;
    private boolean closing;

    SimulatedPartition(SimulatedNode node, DataDirectory data, int index) {
        this.node = node;
        this.cluster = node.cluster;
        this.data = data;
        this.index = index;
        this.name = cluster.partitions.get(index);
        this.plan = cluster.metadata().planOf(index);
    }

    ReplicaStatus status() {
        return host == null ? ReplicaStatus.OFFLINE : host.status;
    }

    Optional<ReplicaDriver> driver() {
        return Optional.ofNullable(host).map(running -> running.driver);
    }

    Optional<ReplicaDriver> driverOf(long replicaId) {
        return Optional.ofNullable(host)
                .filter(running -> running.own.self().id() == replicaId)
                .map(running -> running.driver);
    }

    void readMetadata() {
        plan = cluster.metadata().planOf(index);
        driver().ifPresent(running -> running.submit(new ReplicaEvent.SetTargetVoters(plan.target())));
        advance();
    }

    void onViewChanged() {
        driver().ifPresent(running -> running.submit(new ReplicaEvent.ViewChanged()));
        askForReplacement();
    }

    void close() {
        closing = true;
        driver().ifPresent(running -> running.submit(new ReplicaEvent.Stop()));
    }

    private void advance() {
        ReplicaId wanted = plan.replicaOn(node.id).orElse(null);
        if (busy || closing || (spec != null && spec.self().equals(wanted) && (host != null || lost))) {
            return;
        }
        busy = true;
        if (host != null) {
            host.driver.submit(new ReplicaEvent.Stop());
            return;
        }
        lost = false;
        List<Long> stale = data.stateLog().replicas().stream()
                .filter(stored ->
                        stored.partition().equals(name.id()) && (wanted == null || stored.replicaId() != wanted.id()))
                .map(StoredReplica::replicaId)
                .toList();
        if (!stale.isEmpty()) {
            node.onDisk(() -> delete(stale.get(0)));
        } else if (wanted != null) {
            open(new ReplicaSpec(name.topic(), name.id(), wanted, plan.initialVoters()));
        } else {
            spec = null;
            busy = false;
        }
    }

    private void delete(long replicaId) {
        try {
            data.partitionDirectory(name.topic(), name.id().index()).delete();
            var unused = data.stateLog().remove(replicaId).whenComplete((done, failure) -> advanceAfter(0));
        } catch (IOException e) {
            advanceAfter(200);
        }
    }

    private void advanceAfter(long delayMs) {
        node.later(delayMs, () -> {
            busy = false;
            advance();
        });
    }

    private void open(ReplicaSpec wanted) {
        spec = wanted;
        if (cluster.metadata().wipesWhenIssued(wanted.self()) != node.wipes) {
            onEnded(new LostReplicaException("its data directory was emptied"));
            return;
        }
        new ReplicaLoader(
                        data,
                        wanted,
                        node.configOf(index).log(),
                        node::wallClockMs,
                        files -> node.run(() -> {
                            host = new Host(wanted, files);
                            busy = false;
                            host.driver.submit(new ReplicaEvent.Start(plan.target()));
                            advance();
                        }),
                        this::onEnded)
                .start(true);
    }

    private void onEnded(@Nullable Throwable failure) {
        host = null;
        busy = true;
        lost = failure instanceof LostReplicaException || failure instanceof ReplicaDivergedException;
        if (lost) {
            cluster.onLost(requireNonNull(spec).self(), index, requireNonNull(failure));
            askForReplacement();
        } else if (failure != null) {
            node.failures.add(failure);
            node.run(node::watchSpace);
        }
        advanceAfter(failure == null ? 0 : cluster.random.nextInt(Simulator.MIN_REOPEN_PAUSE_MS, 400));
    }

    private void askForReplacement() {
        if (lost && spec != null && node.leaders.leaderOf(spec.partition()).isPresent()) {
            cluster.metadata().replace(index, spec.self());
        }
    }

    private final class Host implements ReplicaHost {
        private final int born = node.life();
        private final TopicCounters counters = new TopicCounters(null);

        @Override
        public HeapBudgets heapBudgets() {
            return node.heapBudgets;
        }

        @Override
        public TopicCounters counters() {
            return counters;
        }

        final ReplicaDriver driver;
        ReplicaStatus status = ReplicaStatus.OFFLINE;
        private final ReplicaSpec own;
        private long wakeUps;

        Host(ReplicaSpec own, ReplicaFiles files) {
            this.own = own;
            this.driver = new ReplicaDriver(own, files, node.configOf(index), this);
        }

        @Override
        public long monotonicMs() {
            return cluster.scheduler.nowMs();
        }

        @Override
        public long wallClockMs() {
            return node.wallClockMs();
        }

        @Override
        public RandomGenerator random() {
            return cluster.random;
        }

        @Override
        public CleanerPermit cleanerPermit() {
            return node.cleanerPermit;
        }

        @Override
        public GroupOffsetCache groupOffsets() {
            return node.groupOffsets;
        }

        @Override
        public ConfigFreshness configFreshness() {
            return (topicId, version, wake) -> node.confirmSettings(wake);
        }

        @Override
        public Throttle throttle() {
            return cluster.throttle;
        }

        @Override
        public void post(ReplicaInput input) {
            node.run(
                    () -> { // A coordinator's answer can come after the process that asked has ended.
                        if (equals(host) && born == node.life()) {
                            driver.submit(input);
                        }
                    });
        }

        @Override
        public Executor loop() {
            return node.loop;
        }

        @Override
        public void wakeAt(long monotonicMs) {
            long wakeUp = ++wakeUps;
            node.later(monotonicMs - monotonicMs(), () -> {
                if (wakeUp == wakeUps) {
                    driver.submit(new ReplicaEvent.Tick());
                }
            });
        }

        @Override
        public ClusterView view() {
            return node.leaders.view(own.partition());
        }

        @Override
        public void send(ReplicaId to, Message message) {
            ReplicaMessage encoded = new Envelope(own.partition(), own.self(), to.id(), message).toProto();
            cluster.network.send(
                    node.id,
                    to.nodeId(),
                    encoded,
                    message.payload()
                            .map(payload -> CountedPayload.copy(payload.bytes()))
                            .orElse(null));
        }

        @Override
        public boolean hasRoomFor(ReplicaId to) {
            return !cluster.network.isCongested();
        }

        @Override
        public Payload allocate(int bytes) {
            return new CountedPayload(node, ByteBuffer.allocate(bytes));
        }

        @Override
        public void publish(ReplicaStatus next) {
            ReplicaStatus before = status;
            if (!next.announcesSameAs(status)) {
                node.leaders.update(own, next);
            }
            status = next;
            cluster.onStatus(node, index, this, before, next);
            if (next.serving()) {
                cluster.metadata().onServing(index, next.epochHistory().last());
            }
        }

        @Override
        public void stopped(@Nullable Throwable failure) {
            onEnded(failure);
        }
    }
}
