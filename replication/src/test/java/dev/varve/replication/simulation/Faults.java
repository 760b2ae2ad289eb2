package dev.varve.replication.simulation;

import dev.varve.proto.peer.ReplicaMessage;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;

/** Random faults of every kind. */
final class Faults {
    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final boolean durable;

    Faults(SimulatedCluster cluster, boolean durable) {
        this.cluster = cluster;
        this.random = cluster.random;
        this.durable = durable;
    }

    void rageThenHeal(long untilMs) {
        int calmMs = random.nextInt(100, 1500);
        while (cluster.scheduler.nowMs() < untilMs) {
            awaitTheMoment(calmMs);
            injectFault();
            cluster.assertNoReplicaFailed();
        }

        cluster.network.lossRate = 0;
        cluster.network.maxDelayMs = 2;
        cluster.network.dropIf = message -> false;
        cluster.network.heal();
        cluster.nodes.forEach(node -> node.disk.crashAfter(Long.MAX_VALUE));
        cluster.nodes.forEach(SimulatedNode::thaw);
        cluster.scheduler.advance(3000); // Clean stops run to their end.
        cluster.nodes.forEach(node -> node.diskDelayMs = 4);
        cluster.nodes.forEach(SimulatedNode::start);
    }

    /** Protocols break in the middle of things, so half of the faults wait for a new leader or its first commit. */
    private void awaitTheMoment(int calmMs) {
        History history = cluster.histories.get(0);
        int elections = history.elections();
        if (random.nextBoolean()) {
            cluster.scheduler.advance(random.nextInt(calmMs));
        } else if (cluster.scheduler.runUntil(() -> history.elections() > elections, calmMs) && random.nextBoolean()) {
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

    private void injectFault() {
        SimulatedNode victim = pickVictim();
        SimulatedNode other = cluster.nodes.get(random.nextInt(cluster.nodes.size()));
        SimulatedNetwork network = cluster.network;
        switch (random.nextInt(21)) {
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
            default -> cluster.nodes.forEach(SimulatedNode::start);
        }
    }

    private Predicate<ReplicaMessage> pickKindToDrop() {
        return switch (random.nextInt(6)) {
            case 0 -> message -> message.getAppend().hasMarker() && random.nextInt(4) > 0;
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
        // A buffered topic does not promise to survive a power cut.
        if (durable && random.nextBoolean()) {
            node.cutPower();
        } else {
            node.kill();
        }
        cluster.scheduler.after(random.nextInt(1500), node::start);
    }
}
