package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SimulationTest {
    @Test
    void everySeedKeepsThePromisesAndRecovers() {
        // The rate of rescues lies close under its bound, so judge a small excess with -Dvarve.seeds=20000.
        List<Simulation.Summary> runs = Seeds.run(1000, Simulation::run);

        long elections = sum(runs, Simulation.Summary::elections);
        long records = sum(runs, Simulation.Summary::records);
        long changes = sum(runs, Simulation.Summary::voterChanges);
        long lost = sum(runs, Simulation.Summary::lostReplicas);
        long rots = sum(runs, Simulation.Summary::rots);
        long rescues = sum(runs, Simulation.Summary::rescues);
        System.out.printf(
                "%d seeds, %d leader epochs, %d records, %d voter changes, %d replicas lost, %d files damaged, %d rescues%n",
                runs.size(), elections, records, changes, lost, rots, rescues);
        assertThat(List.of(changes, lost, rots))
                .as("each kind of harm happens")
                .allMatch(count -> count >= runs.size() / 4);
        assertThat(rescues).as("an operator is seldom needed").isLessThanOrEqualTo(1 + runs.size() / 20);
        assertThat(elections).as("the faults bite").isGreaterThanOrEqualTo(3L * runs.size() - 2);
        assertThat(records).as("the clients get through").isGreaterThan(50L * (runs.size() - 1));
    }

    @Test
    void retentionIsNeverEarlyNorLateAndHappensWhenItWasForetold() {
        List<RetentionSimulation.Summary> runs = Seeds.run(RetentionSimulation::run);

        long deleted = sum(runs, RetentionSimulation.Summary::deletedRecords);
        long forecasts = sum(runs, RetentionSimulation.Summary::forecasts);
        long restarts = sum(runs, RetentionSimulation.Summary::restartsAtLogStart);
        System.out.printf(
                "%d seeds, %d records deleted, %d foretold, %d restarts at the log start%n",
                runs.size(), deleted, forecasts, restarts);
        assertThat(deleted).isGreaterThanOrEqualTo(100L * (runs.size() - 1));
        assertThat(forecasts).isGreaterThanOrEqualTo(10L * (runs.size() - 10));
        assertThat(restarts).isGreaterThanOrEqualTo(runs.size() / 10);
    }

    @Test
    void compactionLeavesEachKeysLatestValueAndBringsNoneBack() {
        List<CompactionSimulation.Summary> runs = Seeds.run(CompactionSimulation::run);

        long deletedKeys = sum(runs, CompactionSimulation.Summary::deletedKeys);
        System.out.printf(
                "%d seeds, %d records compacted to %d, %d keys deleted%n",
                runs.size(),
                sum(runs, CompactionSimulation.Summary::written),
                sum(runs, CompactionSimulation.Summary::left),
                deletedKeys);
        assertThat(deletedKeys).isGreaterThanOrEqualTo(5L * (runs.size() - 1));
    }

    @ParameterizedTest
    @ValueSource(longs = {405, 1768, 3058, 3735, 21_351, 24_063, 64_645})
    void aSeedThatOnceFailedPasses(long seed) {
        assertThat(Seeds.run(Simulation::run, seed).records()).isPositive();
    }

    @ParameterizedTest
    @ValueSource(longs = 5235)
    void aCompactionSeedThatOnceFailedPasses(long seed) {
        assertThat(Seeds.run(CompactionSimulation::run, seed).written()).isPositive();
    }

    @Test
    void aSeedReplaysExactly() {
        for (long seed = 0; seed < 10; seed++) {
            assertThat(Simulation.run(seed)).isEqualTo(Simulation.run(seed)).isNotEqualTo(Simulation.run(seed + 1));
        }
    }

    private static <T> long sum(List<T> runs, ToLongFunction<T> figure) {
        return runs.stream().mapToLong(figure).sum();
    }
}
