package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ReplicaConfig;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** One seed: random faults under load, then healing, after which the cluster must converge and go idle. */
final class Simulation {
    private static final long FAULTS_MS = 20_000;

    /** What a run amounted to. Two runs of one seed give equal summaries. */
    record Summary(
            long events, int elections, int records, int voterChanges, int lostReplicas, int rots, int rescues) {}

    private final SimulatedCluster cluster;

    private Simulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        int size = List.of(1, 2, 3, 3, 3, 3, 3, 5, 5, 5).get(shape.nextInt(10));
        boolean durable = shape.nextInt(4) > 0;
        int minInSync = shape.nextInt(5) == 0 ? size : 1;
        ReplicaConfig config = durable
                ? SimulatedCluster.config(1, Long.MAX_VALUE, minInSync)
                : SimulatedCluster.config(shape.nextInt(2, 200), shape.nextBoolean() ? 500 : Long.MAX_VALUE, minInSync);
        cluster = new SimulatedCluster(seed, size, shape.nextInt(3), shape.nextInt(1, 3), config);
    }

    static Summary run(long seed) {
        return new Simulation(seed).run();
    }

    private Summary run() {
        List<Clients> clients = IntStream.range(0, cluster.histories.size())
                .mapToObj(index -> new Clients(cluster, index))
                .toList();
        cluster.nodes.forEach(SimulatedNode::start);
        clients.forEach(Clients::start);
        int rescues = new Faults(cluster).rageThenHeal(FAULTS_MS);
        clients.forEach(Clients::stop);
        boolean acknowledged = cluster.scheduler.runUntil(() -> clients.stream().allMatch(Clients::isDone), 20_000);
        cluster.assertNoReplicaFailed();
        assertThat(acknowledged)
                .as(() -> "every write is acknowledged after healing" + cluster.describe())
                .isTrue();
        cluster.runUntilQuiet();
        cluster.scrub();
        cluster.assertConverged();
        cluster.assertNoReplicaFailed();
        return new Summary(
                cluster.scheduler.eventsScheduled(),
                cluster.histories.stream().mapToInt(History::elections).sum(),
                cluster.histories.stream().mapToInt(History::recordsSeen).sum(),
                cluster.controller.changesFinished,
                cluster.dataFaults.gone.size(),
                cluster.nodes.stream().mapToInt(node -> node.rots).sum(),
                rescues);
    }
}
