package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulator.SimulatedNode;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/**
 * One seed of the replication protocol. It injects random faults under load, with {@link History} checking safety
 * throughout. Then it ends the faults, and the cluster must acknowledge every write, converge and go idle.
 */
final class ReplicationSimulation {
    private static final long FAULTS_MS = 20_000;

    private final SimulatedCluster cluster;

    private ReplicationSimulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        int size = List.of(1, 2, 3, 3, 3, 3, 3, 5, 5, 5).get(shape.nextInt(10));
        boolean durable = shape.nextInt(4) > 0;
        int minInSync = shape.nextInt(5) == 0 ? size : 1;
        ReplicaConfig config = durable
                ? SimulatedCluster.config(1, Long.MAX_VALUE, minInSync)
                : SimulatedCluster.config(shape.nextInt(2, 200), shape.nextBoolean() ? 500 : Long.MAX_VALUE, minInSync);
        cluster = new SimulatedCluster(seed, size, shape.nextInt(3), shape.nextInt(1, 3), config);
        cluster.useWriteAheadLogAtRandom();
    }

    static Map<Event, Number> run(long seed) {
        return new ReplicationSimulation(seed).run();
    }

    private Map<Event, Number> run() {
        List<Clients> clients = IntStream.range(0, cluster.histories.size())
                .mapToObj(index -> new Clients(cluster, index))
                .toList();
        cluster.nodes.forEach(SimulatedNode::start);
        clients.forEach(Clients::start);
        new Faults(cluster).injectThenHeal(FAULTS_MS);
        Operator operator = new Operator(cluster);
        operator.restoreLeaders();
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
        Map<Event, Number> counts = new EnumMap<>(Map.of(
                Event.SCHEDULED_TASK,
                cluster.scheduler.eventsScheduled(),
                Event.LEADER_EPOCH,
                cluster.histories.stream().mapToInt(History::elections).sum(),
                Event.RECORD,
                cluster.histories.stream().mapToInt(History::recordsSeen).sum(),
                Event.VOTER_CHANGE,
                cluster.controller.changesFinished,
                Event.LOST_REPLICA,
                cluster.dataFaults.lostReplicas.size(),
                Event.CORRUPTED_FILE,
                cluster.nodes.stream().mapToInt(node -> node.rots).sum(),
                Event.FORCED_PAST_DOUBT,
                operator.forcedPastDoubt,
                Event.FORCED_PAST_LOSSES,
                operator.forcedPastLosses,
                Event.SKIPPED_HOLE,
                operator.skippedHoles));
        counts.put(
                Event.WAL_FRAME,
                cluster.nodes.stream().mapToInt(node -> node.walFrames).sum());
        counts.put(
                Event.WAL_REPLAY,
                cluster.nodes.stream().mapToInt(node -> node.walReplays).sum());
        return counts;
    }
}
