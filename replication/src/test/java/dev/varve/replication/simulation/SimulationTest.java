package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.testing.TestSeed;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A few hundred seeds, from {@link TestSeed} on, so every commit runs new ones. {@code -Dvarve.seeds=N} sets how many,
 * and {@code it-tests/simulate} runs thousands.
 */
class SimulationTest {
    @Test
    void noAcknowledgedRecordIsLostAndTheClusterRecovers() {
        run(Simulation.REPLICATION, 70);
    }

    @Test
    void retentionIsNeverEarlyNorLateAndMatchesItsForecast() {
        run(Simulation.RETENTION, 50);
    }

    @Test
    void compactionLeavesEachKeysLatestValueAndBringsNoneBack() {
        run(Simulation.COMPACTION, 25);
    }

    @Test
    void aCopyKeepsItsSourcesOffsetsAndNoCopiedBatchFollowsOrHidesAClients() {
        run(Simulation.MIRROR, 30);
    }

    @Test
    void aDiskStaysWithinItsBudgetAndNothingGoesWithoutConsent() {
        run(Simulation.BUDGET, 6);
    }

    @Test
    void recordsWaitForTheirGroupsAndNoLonger() {
        run(Simulation.HOLDS, 30);
    }

    @ParameterizedTest
    @EnumSource
    void aSeedReplaysExactly(Simulation simulation) {
        for (long seed = TestSeed.get(); seed < TestSeed.get() + 2; seed++) {
            assertThat(simulation.run(seed)).as("seed %d", seed).isEqualTo(simulation.run(seed));
        }
    }

    @Test
    void differentSeedsGiveDifferentRuns() {
        assertThat(Simulation.REPLICATION.run(0)).isNotEqualTo(Simulation.REPLICATION.run(1));
    }

    private static void run(Simulation simulation, int defaultSeeds) {
        simulation.run(TestSeed.get(), Integer.getInteger("varve.seeds", defaultSeeds), passed -> {});
    }
}
