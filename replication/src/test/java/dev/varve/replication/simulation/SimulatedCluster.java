package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import dev.varve.replication.core.Payload;
import dev.varve.replication.core.ReplicaId;
import dev.varve.replication.replica.Outcome;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.LogConfig;
import dev.varve.storage.batch.BatchRules;
import dev.varve.storage.producer.Written;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.Slice;
import dev.varve.storage.testing.Batches;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Nodes that each hold one replica of every partition, and the verbs that tests use on them. */
final class SimulatedCluster {
    /** Tiny segments and indexes, so that rolls, checkpoints and deletions happen all the time. */
    private static final LogConfig LOG = new LogConfig(2048, 96, 150, 86_400_000, RetentionPolicy.KEEP_ALL);

    final Scheduler scheduler = new Scheduler();
    final RandomGenerator random;
    final SimulatedNetwork network;
    final List<SimulatedNode> nodes = new ArrayList<>();
    final List<History> histories = new ArrayList<>();
    final ReplicaConfig config;

    SimulatedCluster(long seed, int size, int partitions, ReplicaConfig config) {
        this.random = new SplittableRandom(seed);
        this.config = config;
        this.network = new SimulatedNetwork(this);
        for (int index = 0; index < partitions; index++) {
            histories.add(new History());
        }
        for (int id = 0; id < size; id++) {
            nodes.add(new SimulatedNode(this, id));
        }
    }

    static ReplicaConfig config(long flushMessages, long flushMs, int minInSync) {
        var rules = new BatchRules(1 << 20, 1 << 20, false, Long.MAX_VALUE, Long.MAX_VALUE, false, null);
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

    /** Durable, under this version of these settings. */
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

    ReplicaSpec spec(int partition, int node) {
        List<ReplicaId> voters = IntStream.range(0, nodes.size())
                .mapToObj(rank -> replicaId(partition, (partition + rank) % nodes.size()))
                .toList();
        return new ReplicaSpec(
                "orders", new PartitionId(new UUID(7, 7), partition), replicaId(partition, node), voters);
    }

    private static ReplicaId replicaId(int partition, int node) {
        return new ReplicaId(node, 100L * partition + node + 1);
    }

    /** The node that serves the highest epoch. */
    Optional<SimulatedNode> leaderOf(int partition) {
        return nodes.stream()
                .filter(node -> node.status(partition).serving())
                .max(Comparator.comparingInt(node -> node.status(partition).epoch()));
    }

    /** Any node that thinks it leads, for clients go by stale metadata too. */
    SimulatedNode anyLeaderOf(int partition) {
        List<SimulatedNode> leaders =
                nodes.stream().filter(node -> node.status(partition).leading()).toList();
        List<SimulatedNode> choices = leaders.isEmpty() ? nodes : leaders;
        return choices.get(random.nextInt(choices.size()));
    }

    void assertNoReplicaFailed() {
        for (SimulatedNode node : nodes) {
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
    Outcome<Written> produce(SimulatedNode node, ByteBuffer batch) {
        return ask(
                node, 0, replyTo -> new Request.Produce(Payload.of(batch), true, 2000, OptionalLong.empty(), replyTo));
    }

    void produceAcknowledged(int batches) {
        for (int i = 0; i < batches; i++) {
            String value = "at-" + scheduler.nowMs() + "-" + i;
            Outcome<Written> outcome = produce(leader(), Batches.of(value));
            assertThat(outcome).isInstanceOf(Outcome.Done.class);
            histories.get(0).onSeen(((Outcome.Done<Written>) outcome).value().baseOffset(), value);
        }
    }

    <T> Outcome<T> ask(SimulatedNode node, int partition, Function<Consumer<Outcome<T>>, Request> request) {
        List<Outcome<T>> answers = new ArrayList<>();
        node.handle(partition, request.apply(answers::add));
        scheduler.runUntil(() -> !answers.isEmpty(), 30_000);
        assertThat(answers).hasSize(1);
        return answers.get(0);
    }

    /** An idle cluster has no timers and sends nothing, so its events run out. */
    void runUntilQuiet() {
        assertThat(scheduler.runUntil(scheduler::isQuiet, 120_000))
                .as("the cluster goes idle")
                .isTrue();
    }

    /** Every replica holds the same bytes, and with them all that any client was told or shown. */
    void assertConverged() {
        runUntilQuiet();
        for (int partition = 0; partition < histories.size(); partition++) {
            SimulatedNode leader = leaderOf(partition).orElseThrow(() -> new AssertionError("no leader after healing"));
            ReplicaStatus expected = leader.status(partition);
            ByteBuffer bytes = readAll(leader, partition);
            assertThat(expected.inSyncNodes()).hasSameSizeAs(nodes);
            histories
                    .get(partition)
                    .assertHeldBy(Batches.values(bytes).tailMap(expected.logStart(), true), expected.logStart());
            for (SimulatedNode node : nodes) {
                assertThat(node.status(partition).endOffset()).isEqualTo(expected.commitOffset());
                assertThat(node.status(partition).logStart()).isEqualTo(expected.logStart());
                assertThat(readAll(node, partition))
                        .as("the log of node %d", node.id)
                        .isEqualTo(bytes);
                node.assertNoBufferIsHeld();
            }
        }
    }

    ByteBuffer readAll(SimulatedNode node, int partition) {
        ReplicaStatus status = node.status(partition);
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        for (long offset = status.logStart(); offset < status.commitOffset(); ) {
            long from = offset;
            Outcome<Slice> outcome = ask(node, partition, replyTo -> new Request.Read(from, 1 << 20, replyTo));
            Slice slice = ((Outcome.Done<Slice>) outcome).value();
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
