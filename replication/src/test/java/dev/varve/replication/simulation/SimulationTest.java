package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** {@code -Dvarve.seeds=N} sets how many seeds run, and {@code -Dvarve.seed=S} the first. */
class SimulationTest {
    @Test
    void everySeedKeepsThePromisesAndRecovers() {
        long first = Long.getLong("varve.seed", 0);
        int seeds = Integer.getInteger("varve.seeds", 300);

        List<Simulation.Summary> runs = LongStream.range(first, first + seeds)
                .parallel()
                .mapToObj(Simulation::run)
                .toList();

        long elections = runs.stream().mapToLong(Simulation.Summary::elections).sum();
        long records = runs.stream().mapToLong(Simulation.Summary::records).sum();
        System.out.printf("%d seeds, %d leader epochs, %d records%n", seeds, elections, records);
        assertThat(elections).as("the faults bite").isGreaterThanOrEqualTo(seeds + 2L * (seeds - 1));
        assertThat(records).as("the clients get through").isGreaterThan(50L * (seeds - 1));
    }

    @Test
    void aSeedReplaysExactly() {
        for (long seed = 0; seed < 10; seed++) {
            assertThat(Simulation.run(seed)).isEqualTo(Simulation.run(seed)).isNotEqualTo(Simulation.run(seed + 1));
        }
    }
}
