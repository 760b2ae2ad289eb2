package dev.varve.replication.simulation;

import java.util.Locale;
import java.util.Map;

/** The random simulations of replicas alone. */
enum Simulation implements SeededSimulation {
    REPLICATION,
    RETENTION,
    DIRECTORIES,
    COMPACTION,
    MIRROR,
    BUDGET,
    HOLDS;

    @Override
    public Map<Coverage.Event, Number> simulate(long seed) {
        return switch (this) {
            case REPLICATION -> ReplicationSimulation.run(seed);
            case RETENTION -> RetentionSimulation.run(seed);
            case DIRECTORIES -> DirectoryMoveSimulation.run(seed);
            case COMPACTION -> CompactionSimulation.run(seed);
            case BUDGET -> BudgetSimulation.run(seed);
            case HOLDS -> HoldSimulation.run(seed);
            case MIRROR -> MirrorSimulation.run(seed);
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
