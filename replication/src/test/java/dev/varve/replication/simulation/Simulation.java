package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.replica.ReplicaConfig;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** One seed: random faults under load, then healing, after which the cluster must converge and go idle. */
final class Simulation {
    private static final long FAULTS_MS = 20_000;

    /** What a run amounted to. Two runs of one seed give equal summaries. */
    record Summary(long events, int elections, int records) {}

    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final boolean durable;

    private Simulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        int size = List.of(1, 2, 3, 3, 3, 3, 3, 5, 5, 5).get(shape.nextInt(10));
        durable = shape.nextInt(4) > 0;
        int minInSync = shape.nextInt(5) == 0 ? size : 1;
        ReplicaConfig config = durable
                ? SimulatedCluster.config(1, Long.MAX_VALUE, minInSync)
                : SimulatedCluster.config(shape.nextInt(2, 200), shape.nextBoolean() ? 500 : Long.MAX_VALUE, minInSync);
        cluster = new SimulatedCluster(seed, size, shape.nextInt(1, 3), config);
        random = cluster.random;
    }

    static Summary run(long seed) {
        try {
            return new Simulation(seed).run();
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "seed %d failed; replay it with -Dvarve.seed=%d -Dvarve.seeds=1".formatted(seed, seed), e);
        }
    }

    private Summary run() {
        List<Clients> clients = IntStream.range(0, cluster.histories.size())
                .mapToObj(index -> new Clients(cluster, index))
                .toList();
        cluster.nodes.forEach(SimulatedNode::start);
        clients.forEach(Clients::start);
        int calmMs = random.nextInt(100, 1500);
        while (cluster.scheduler.nowMs() < FAULTS_MS) {
            awaitTheMoment(calmMs);
            injectFault();
            assertNoReplicaFailed();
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
        clients.forEach(Clients::stop);
        boolean acknowledged = cluster.scheduler.runUntil(() -> clients.stream().allMatch(Clients::isDone), 20_000);
        assertNoReplicaFailed();
        assertThat(acknowledged).as("every write is acknowledged after healing").isTrue();
        cluster.assertConverged();
        assertNoReplicaFailed();
        return new Summary(
                cluster.scheduler.eventsScheduled(),
                cluster.histories.stream().mapToInt(History::elections).sum(),
                cluster.histories.stream().mapToInt(History::recordsSeen).sum());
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
        switch (random.nextInt(20)) {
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

    private void assertNoReplicaFailed() {
        for (SimulatedNode node : cluster.nodes) {
            if (!node.failures.isEmpty()) {
                throw new AssertionError("a replica on node " + node.id + " failed", node.failures.get(0));
            }
        }
    }
}
