package dev.varve.replication.simulation;

import dev.varve.replication.simulator.SimulatedNode;
import java.util.random.RandomGenerator;

/** The faults of the retention simulations: one node or all are away for a while, and then everything is healed. */
record Outages(SimulatedCluster cluster, StringBuilder log) {
    /** For nodes to start, connect and catch up. It delays the checks, and adds nothing to their bounds. */
    private static final long REJOIN_MS = 3000;

    Outages(SimulatedCluster cluster) {
        this(cluster, new StringBuilder());
    }

    SimulatedNode anyNode() {
        return cluster.nodes.get(cluster.random.nextInt(cluster.nodes.size()));
    }

    /** Returns whether a node has lost its disk. */
    boolean inject(boolean mayWipe) {
        RandomGenerator random = cluster.random;
        SimulatedNode victim = random.nextBoolean() ? cluster.leader() : anyNode();
        int fault = random.nextInt(mayWipe && cluster.dataFaults.toleratesDataLossOn(victim) ? 8 : 6);
        log.append("fault %d for node %d at %d, ".formatted(fault, victim.id, cluster.scheduler.nowMs()));
        switch (fault) {
            case 0, 1 -> victim.kill();
            case 2 -> victim.cutPower();
            case 3 -> cluster.nodes.forEach(SimulatedNode::cutPower);
            case 4 -> cluster.network.isolate(victim);
            case 6, 7 -> victim.wipe();
            default -> {
                victim.stopCleanly();
                cluster.scheduler.advance(2600);
            }
        }
        cluster.scheduler.advance(random.nextInt(random.nextBoolean() ? 300 : 30_000));
        return fault >= 6;
    }

    void heal() {
        log.append("healed at %d; ".formatted(cluster.scheduler.nowMs()));
        cluster.network.heal();
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.scheduler.advance(REJOIN_MS);
    }
}
