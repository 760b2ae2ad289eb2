package dev.varve.replication.simulation;

import dev.varve.storage.testing.TestSeed;
import org.junit.jupiter.api.Test;

/** Takes its seeds as {@link SimulationTest} does. */
class DirectoryMoveTest {
    @Test
    void aReplicaMovesBetweenDisksWithoutLossOrLeftovers() {
        Simulation.DIRECTORIES.run(TestSeed.get(), Integer.getInteger("varve.seeds", 100), passed -> {});
    }
}
