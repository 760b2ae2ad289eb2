package dev.varve.replication.simulation;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.Failures;
import dev.varve.replication.simulator.SimulatedNetwork;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.simulator.SimulatedDisk;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;

/** Injects random faults into the processes, the network, the disks, the stored data and the sets of voters. */
final class Faults {
    private static final String BUG = "a simulated bug";

    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final DataFaults dataFaults;

    Faults(SimulatedCluster cluster) {
        this.cluster = cluster;
        this.random = cluster.random;
        this.dataFaults = cluster.dataFaults;
    }

    /** Whether a failure is one that these faults cause on purpose. */
    static boolean isInjected(Throwable failure, SimulatedNode node) {
        String message = Failures.describe(failure);
        return message.equals(BUG)
                || message.endsWith("Input/output error")
                || message.endsWith("No space left on device")
                || (node.rotten && failure instanceof NoSuchFileException);
    }

    /** Injects faults until a time, then ends them all, starts every node and scrubs. */
    void injectThenHeal(long untilMs) {
        int maxPauseMs = random.nextInt(100, 1500);
        int kinds = random.nextInt(4) == 0 ? 21 : 33;
        cluster.controller.maxLagMs = random.nextBoolean() ? 20 : 3000;
        while (cluster.scheduler.nowMs() < untilMs) {
            awaitNextFault(maxPauseMs);
            injectFault(random.nextInt(kinds));
            cluster.assertNoReplicaFailed();
        }

        cluster.network.lossRate = 0;
        cluster.network.maxDelayMs = 2;
        cluster.network.dropIf = message -> false;
        cluster.network.heal();
        cluster.controller.maxLagMs = 20;
        for (SimulatedNode node : cluster.nodes) {
            node.disk.crashAfter(Long.MAX_VALUE);
            node.disk.failSyncs(false);
            node.hangDisk(false);
            node.leaveRoom(Long.MAX_VALUE);
        }
        cluster.nodes.forEach(SimulatedNode::thaw);
        cluster.scheduler.advance(3000); // Clean stops run to their end.
        cluster.nodes.forEach(node -> node.diskDelayMs = 4);
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.scheduler.advance(500);
        cluster.scrub();
    }

    /** Bugs hide in transitions, so half of the faults wait for a new leader or its first commit. */
    private void awaitNextFault(int maxPauseMs) {
        History history = cluster.histories.get(0);
        int elections = history.elections();
        if (random.nextBoolean()) {
            cluster.scheduler.advance(random.nextInt(maxPauseMs));
        } else if (cluster.scheduler.runUntil(() -> history.elections() > elections, maxPauseMs)
                && random.nextBoolean()) {
            long commit = highestCommit();
            cluster.scheduler.runUntil(() -> highestCommit() > commit, 300);
        }
    }

    private long highestCommit() {
        return cluster.nodes.stream()
                .mapToLong(node -> node.status(0).commitOffset())
                .max()
                .orElseThrow();
    }

    private void injectFault(int kind) {
        SimulatedNode victim = pickVictim();
        SimulatedNode other = cluster.nodes.get(random.nextInt(cluster.nodes.size()));
        SimulatedNetwork network = cluster.network;
        int partition = random.nextInt(cluster.histories.size());
        switch (kind) {
            case 0, 1, 2 -> crash(victim);
            case 3 -> cluster.nodes.forEach(this::crash);
            case 4, 5 -> victim.disk.crashAfter(random.nextInt(25));
            case 6 -> victim.stopCleanly();
            case 7 -> {
                victim.freeze();
                cluster.scheduler.after(random.nextInt(3000), victim::thaw);
            }
            case 8 -> network.isolate(victim);
            case 9 -> network.cut(victim, other);
            case 10 -> network.block(victim.id, other.id);
            case 11 -> {
                network.lossRate = random.nextBoolean() ? 0 : random.nextDouble(0.3);
                // Never 0: time would stand still while a leader resends what a fault keeps dropping.
                network.maxDelayMs = random.nextBoolean() ? 2 : random.nextInt(1, 80);
            }
            case 12 -> victim.diskDelayMs = random.nextBoolean() ? 4 : random.nextInt(150);
            case 13, 14 -> network.dropIf = pickKindToDrop();
            case 15, 16 -> network.heal();
            case 17 -> victim.yieldToPreferred();
            case 18, 19, 20 -> cluster.nodes.forEach(SimulatedNode::start);
            case 21 -> {
                if (dataFaults.mayLose(victim)) {
                    victim.wipe();
                    restartSoon(victim);
                }
            }
            case 22 -> {
                if (dataFaults.mayLose(victim)) {
                    dataFaults.loseDirectory(victim, partition);
                    restartSoon(victim);
                }
            }
            case 23, 24 -> {
                if (dataFaults.toleratesDataLossOn(victim)) {
                    dataFaults.rot(victim, partition);
                }
            }
            case 25 -> cluster.scrub();
            case 26, 27 -> reassign(partition);
            case 28 -> failSyncs(victim);
            case 29 -> {
                victim.hangDisk(true);
                cluster.scheduler.after(random.nextInt(4000), () -> victim.hangDisk(false));
            }
            case 30 -> (random.nextBoolean() ? List.of(victim) : cluster.nodes).forEach(this::fill);
            case 31 -> victim.eachDriver(driver -> driver.fail(new IllegalStateException(BUG)));
            default -> {
                if (random.nextBoolean()) {
                    victim.clockSkewMs = random.nextLong(-30_000, 30_000);
                } else {
                    flap(victim, other, random.nextInt(2, 8));
                }
            }
        }
    }

    private void reassign(int partition) {
        List<Integer> nodes =
                new ArrayList<>(cluster.nodes.stream().map(node -> node.id).toList());
        int count = Math.max(cluster.config.minInSync(), nodes.size() >= 5 && random.nextBoolean() ? 5 : 3);
        if (nodes.size() >= count && dataFaults.mayReassign()) {
            Collections.shuffle(nodes, new Random(random.nextLong()));
            cluster.controller.reassign(partition, nodes.subList(0, count));
        }
    }

    private void failSyncs(SimulatedNode node) {
        SimulatedDisk disk = node.disk;
        disk.failSyncs(true);
        cluster.scheduler.after(random.nextInt(1500), () -> disk.failSyncs(false));
    }

    private void fill(SimulatedNode node) {
        node.leaveRoom(random.nextInt(500));
        cluster.scheduler.after(random.nextInt(3000), () -> node.leaveRoom(Long.MAX_VALUE));
    }

    private void flap(SimulatedNode one, SimulatedNode other, int times) {
        for (int time = 0; time < times; time++) {
            cluster.network.cut(one, other);
            cluster.scheduler.advance(random.nextInt(1500));
            cluster.network.heal();
            cluster.scheduler.advance(random.nextInt(200));
        }
    }

    private Predicate<ReplicaMessage> pickKindToDrop() {
        return switch (random.nextInt(6)) {
            case 0 -> message -> message.getAppend().hasLeaderChange() && random.nextInt(4) > 0;
            case 1 ->
                message -> message.getAppend().getEndOffset()
                        > message.getAppend().getPrevious().getOffset();
            case 2 -> ReplicaMessage::hasAck;
            default -> message -> false;
        };
    }

    private SimulatedNode pickVictim() {
        SimulatedNode any = cluster.nodes.get(random.nextInt(cluster.nodes.size()));
        return random.nextInt(3) == 0
                ? any
                : cluster.nodes.stream()
                        .filter(node -> node.status(0).leading())
                        .findFirst()
                        .orElse(any);
    }

    private void crash(SimulatedNode node) {
        cluster.crash(node);
        restartSoon(node);
    }

    private void restartSoon(SimulatedNode node) {
        cluster.scheduler.after(random.nextInt(1500), node::start);
    }
}
