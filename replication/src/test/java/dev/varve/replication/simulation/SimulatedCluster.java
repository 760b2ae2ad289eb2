package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaDivergedException;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.NamedPartition;
import dev.varve.replication.simulator.SimulatedMetadata;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.simulator.Simulator;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.wal.WalLimits;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Simulated nodes with their network and controller, and the operations that tests run on them. The first nodes begin
 * with one replica of every partition, and the rest are spares.
 */
final class SimulatedCluster extends Simulator {
    /** Tiny segments and indexes, so that rolls, checkpoints and deletions happen all the time. */
    private static final LogConfig LOG = new LogConfig(2048, 96, 150, 86_400_000, RetentionPolicy.KEEP_ALL);

    final List<History> histories = new ArrayList<>();
    final ReplicaConfig config;
    final SimulatedController controller;
    final DataFaults dataFaults;
    boolean forced;

    SimulatedReplicas.StatusListener statusListener = (node, partition, status) -> {};

    SimulatedCluster(long seed, int size, int partitions, ReplicaConfig config) {
        this(seed, size, 0, partitions, config);
    }

    SimulatedCluster(long seed, int voters, int spares, int partitions, ReplicaConfig config) {
        super(
                seed,
                0,
                voters + spares,
                IntStream.range(0, partitions).mapToObj(SimulatedCluster::named).toList(),
                config);
        this.config = config;

        for (int index = 0; index < partitions; index++) {
            histories.add(new History());
        }

        controller = new SimulatedController(this, voters);
        dataFaults = new DataFaults(this);
        IntStream.range(0, partitions)
                .forEach(partition -> histories.get(partition).onOpenedWithoutDoubt =
                        node -> dataFaults.onOpenedWithoutDoubt(nodes.get(node), partition));
    }

    /** Gives most seeds a tiny write-ahead log, which fills, grows and wraps. Call it before a node starts. */
    void useWriteAheadLogAtRandom() {
        if (random.nextInt(4) > 0) {
            walLimits = new WalLimits(
                    1024,
                    900,
                    2048,
                    4096,
                    random.nextBoolean() ? 4096 : 16_384,
                    random.nextInt(50, 2000),
                    50,
                    random.nextInt(4) > 0);
        }
    }

    static ReplicaConfig config(long flushMessages, long flushMs, int minInSync) {
        var rules = new BatchValidator(1 << 20, 1 << 20, false, Long.MAX_VALUE, Long.MAX_VALUE, false, null);
        return new ReplicaConfig(
                LOG,
                rules,
                flushMessages,
                flushMs,
                minInSync,
                3000,
                ReplicaConfig.RELAXED_COMMIT_NOTICE_MS,
                0,
                Map.of());
    }

    /** A topic that fsyncs every write, with this retention policy and this version of its settings. */
    static ReplicaConfig with(RetentionPolicy policy, int segmentBytes, long version) {
        return new ReplicaConfig(
                new LogConfig(segmentBytes, 1024, 150, 86_400_000, policy),
                durable().rules(),
                1,
                Long.MAX_VALUE,
                1,
                3000,
                ReplicaConfig.RELAXED_COMMIT_NOTICE_MS,
                version,
                Map.of());
    }

    static ReplicaConfig durable() {
        return config(1, Long.MAX_VALUE, 1);
    }

    /** One partition, with a leader and all replicas in sync. */
    static SimulatedCluster started(int size, ReplicaConfig config) {
        SimulatedCluster cluster = new SimulatedCluster(41, size, 1, config);
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.runUntilQuiet();
        return cluster;
    }

    static PartitionId partitionId(int index) {
        return new PartitionId(new UUID(7, 7), index);
    }

    private static NamedPartition named(int index) {
        return new NamedPartition("orders", partitionId(index));
    }

    static Path directoryOf(int partition) {
        return named(partition).directory();
    }

    /** For a partition that does not go by its node's settings. */
    void useConfig(int partition, ReplicaConfig own) {
        nodes.forEach(node -> node.configure(partition, own));
    }

    @Override
    protected SimulatedMetadata metadata() {
        return controller;
    }

    @Override
    protected void onStatus(SimulatedNode node, int partition, Object life, ReplicaStatus before, ReplicaStatus now) {
        histories.get(partition).onStatus(node.id, life, before, now);
        statusListener.onStatus(node.id, partition, now);
    }

    boolean isDurable() {
        return config.flushMessages() == 1;
    }

    /** Kills a process, or half of the time cuts its power if the bound allows. */
    @Override
    protected void crash(SimulatedNode node) {
        if (random.nextBoolean() && (isDurable() || dataFaults.toleratesDataLossOn(node))) {
            dataFaults.cutPower(node);
        } else {
            node.kill();
        }
    }

    /** A replica may only be lost to a fault that destroyed it, to a forced election, or while it is still a learner. */
    @Override
    protected void onLost(ReplicaId replica, int partition, Throwable cause) {
        SimulatedNode node = nodes.get(replica.nodeId());
        boolean learner = cause instanceof ReplicaDivergedException
                && leaderOf(partition)
                        .filter(leader -> leader.status(partition)
                                .epochHistory()
                                .last()
                                .voters()
                                .contains(replica))
                        .isEmpty();
        if (dataFaults.lostReplicas.add(replica)
                && controller.wipesWhenIssued(replica) == node.wipes
                && !forced
                && !learner) {
            node.failures.add(new IllegalStateException(replica + " is lost for no reason", cause));
        }
    }

    /** Any node that thinks it leads, because clients act on stale metadata too. */
    SimulatedNode anyLeaderOf(int partition) {
        List<SimulatedNode> leaders =
                nodes.stream().filter(node -> node.status(partition).leading()).toList();
        List<SimulatedNode> choices = leaders.isEmpty() ? nodes : leaders;
        return choices.get(random.nextInt(choices.size()));
    }

    void assertNoReplicaFailed() {
        for (SimulatedNode node : nodes) {
            node.failures.removeIf(failure -> Faults.isInjected(failure, node));
            if (!node.failures.isEmpty()) {
                throw new AssertionError("a replica on node " + node.id + " failed", node.failures.get(0));
            }
        }
    }

    SimulatedNode leader() {
        assertThat(scheduler.runUntil(() -> leaderOf(0).isPresent(), 30_000))
                .as("a leader is elected")
                .isTrue();
        return leaderOf(0).orElseThrow();
    }

    List<SimulatedNode> followers() {
        SimulatedNode leader = leader();
        return nodes.stream().filter(node -> node != leader).toList();
    }

    /** Writes to partition 0 with {@code acks=all}, and runs until the answer. */
    ReplicaResult<AppendInfo> produce(SimulatedNode node, ByteBuffer batch) {
        return ask(
                node, 0, replyTo -> new Request.Produce(Payload.of(batch), true, 2000, OptionalLong.empty(), replyTo));
    }

    void produceAcknowledged(int batches) {
        for (int i = 0; i < batches; i++) {
            String value = "at-" + scheduler.nowMs() + "-" + i;
            ReplicaResult<AppendInfo> outcome = produce(leader(), Batches.of(value));
            assertThat(outcome).isInstanceOf(ReplicaResult.Done.class);
            histories
                    .get(0)
                    .onSeen(((ReplicaResult.Done<AppendInfo>) outcome).value().baseOffset(), value);
        }
    }

    <T> ReplicaResult<T> ask(SimulatedNode node, int partition, Function<Consumer<ReplicaResult<T>>, Request> request) {
        List<ReplicaResult<T>> answers = answersTo(node, partition, 30_000, request);
        assertThat(answers).hasSize(1);
        return answers.get(0);
    }

    /** An idle cluster has no timers and sends nothing, so its events run out. */
    void runUntilQuiet() {
        assertThat(scheduler.runUntil(scheduler::isQuiet, 120_000))
                .as(() -> "the cluster goes idle" + describe())
                .isTrue();
    }

    String describe() {
        StringBuilder text = new StringBuilder();
        for (int partition = 0; partition < histories.size(); partition++) {
            text.append("\n").append(controller.planOf(partition));
            for (SimulatedNode node : holders(partition)) {
                ReplicaStatus status = node.status(partition);
                text.append("%nnode %d: epoch %d, offsets %d, %d and %d, in sync %s, doubt %s, holes %s, %s"
                        .formatted(
                                node.id,
                                status.epoch(),
                                status.logStart(),
                                status.commitOffset(),
                                status.endOffset(),
                                status.inSyncNodes(),
                                status.inDoubt(),
                                status.holes(),
                                status.epochHistory().last()));
            }
        }
        return text.toString();
    }

    /** Every replica holds the same bytes, and with them all that any client was told or shown. */
    void assertConverged() {
        runUntilQuiet();
        for (int partition = 0; partition < histories.size(); partition++) {
            SimulatedNode leader = leaderOf(partition).orElseThrow(() -> new AssertionError("no leader after healing"));
            ReplicaStatus expected = leader.status(partition);
            ByteBuffer bytes = readAll(leader, partition);
            assertThat(controller.planOf(partition).pending())
                    .as("a voter change is under way")
                    .isFalse();
            assertThat(expected.epochHistory().last().voters())
                    .isEqualTo(controller.planOf(partition).target().voters());
            assertThat(expected.inSyncNodes()).hasSameSizeAs(holders(partition));
            histories
                    .get(partition)
                    .assertHeldBy(Batches.values(bytes).tailMap(expected.logStart(), true), expected.logStart());
            for (SimulatedNode node : holders(partition)) {
                assertThat(node.status(partition).endOffset()).isEqualTo(expected.commitOffset());
                assertThat(node.status(partition).logStart()).isEqualTo(expected.logStart());
                assertThat(Batches.values(readAll(node, partition)))
                        .as("the records of node %d", node.id)
                        .isEqualTo(Batches.values(bytes));
                assertThat(readAll(node, partition))
                        .as("the log of node %d", node.id)
                        .isEqualTo(bytes);
                assertThat(node.buffersHeld)
                        .as("buffers that node %d has not released", node.id)
                        .isZero();
            }
        }
    }

    ByteBuffer readAll(SimulatedNode node, int partition) {
        ReplicaStatus status = node.status(partition);
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        for (long offset = status.logStart(); offset < status.commitOffset(); ) {
            long from = offset;
            ReplicaResult<FileSlice> outcome =
                    ask(node, partition, replyTo -> new Request.Read(from, 1 << 20, replyTo));
            FileSlice slice = ((ReplicaResult.Done<FileSlice>) outcome).value();
            byte[] bytes = new byte[slice.sizeInBytes()];
            try {
                slice.copyTo(ByteBuffer.wrap(bytes));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            all.writeBytes(bytes);
            offset = slice.endOffset();
        }
        return ByteBuffer.wrap(all.toByteArray());
    }
}
