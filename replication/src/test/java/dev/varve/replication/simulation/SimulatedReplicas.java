package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** A simulated cluster with all its faults, for the simulations that other modules build on top of replicas. */
public final class SimulatedReplicas {
    @FunctionalInterface
    public interface StatusListener {
        void onStatus(int node, int partition, ReplicaStatus status);
    }

    private final SimulatedCluster cluster;

    /** The faults aim at partition 0's leader. They take every acknowledged record for synced. */
    public SimulatedReplicas(
            long seed, int voters, int spares, List<ReplicaConfig> partitions, StatusListener listener) {
        cluster = new SimulatedCluster(seed, voters, spares, partitions.size(), SimulatedCluster.durable());
        cluster.useWriteAheadLogAtRandom();
        IntStream.range(0, partitions.size()).forEach(index -> cluster.useConfig(index, partitions.get(index)));
        cluster.statusListener = listener;
    }

    public static ReplicaConfig durable(RetentionPolicy policy, int segmentBytes) {
        return SimulatedCluster.with(policy, segmentBytes, 0);
    }

    public static ReplicaConfig buffered() {
        return SimulatedCluster.config(1000, Long.MAX_VALUE, 1);
    }

    public static PartitionId idOf(int partition) {
        return SimulatedCluster.partitionId(partition);
    }

    public void start() {
        cluster.nodes.forEach(SimulatedNode::start);
    }

    /** Injects faults until a time, ends them, and does an operator's work where a partition needs it. */
    public void injectFaultsThenHeal(long untilMs) {
        new Faults(cluster).injectThenHeal(untilMs);
        new Operator(cluster).restoreLeaders();
    }

    public void cutAllPower() {
        cluster.nodes.forEach(SimulatedNode::cutPower);
    }

    public void scrub() {
        cluster.scrub();
    }

    public RandomGenerator random() {
        return cluster.random;
    }

    public long nowMs() {
        return cluster.scheduler.nowMs();
    }

    public long eventsScheduled() {
        return cluster.scheduler.eventsScheduled();
    }

    /** Runs something outside any node. */
    public void after(long delayMs, Runnable task) {
        cluster.scheduler.after(delayMs, task);
    }

    /** Runs something in a node's present process, unless that ends first. */
    public void onNode(int node, long delayMs, Runnable task) {
        cluster.nodes.get(node).later(delayMs, task);
    }

    public void advance(long durationMs) {
        cluster.scheduler.advance(durationMs);
    }

    /** Fails unless the condition comes true within two simulated minutes. */
    public void await(String what, BooleanSupplier condition) {
        for (long endMs = nowMs() + 120_000; !condition.getAsBoolean() && nowMs() < endMs; ) {
            advance(100);
        }
        cluster.assertNoReplicaFailed();
        assertThat(condition.getAsBoolean()).as(() -> what + cluster.describe()).isTrue();
    }

    public int size() {
        return cluster.nodes.size();
    }

    public int lifeOf(int node) {
        return cluster.nodes.get(node).life();
    }

    public long wallClockMs(int node) {
        return cluster.nodes.get(node).wallClockMs();
    }

    /** How often a stored byte has been corrupted on a node. */
    public int corruptionsOn(int node) {
        return cluster.nodes.get(node).rots;
    }

    public boolean wasCorrupted(int partition) {
        return cluster.histories.get(partition).hasRotted;
    }

    public ReplicaStatus status(int node, int partition) {
        return cluster.nodes.get(node).status(partition);
    }

    public List<Integer> holdersOf(int partition) {
        return cluster.holders(partition).stream().map(node -> node.id).toList();
    }

    /** Any node that thinks it leads, or else any node. */
    public int anyLeaderOf(int partition) {
        return cluster.anyLeaderOf(partition).id;
    }

    public void send(int node, int partition, Request request) {
        cluster.nodes.get(node).handle(partition, request);
    }

    /** Runs the cluster until the answer. */
    public <T> ReplicaResult<T> ask(int node, int partition, Function<Consumer<ReplicaResult<T>>, Request> request) {
        return cluster.ask(cluster.nodes.get(node), partition, request);
    }

    public void deleteRecordsBelow(int partition, long offset) {
        cluster.histories.get(partition).onLogStartAsked(offset);
        send(anyLeaderOf(partition), partition, new Request.RaiseLogStart(offset, 800, outcome -> {}));
    }
}
