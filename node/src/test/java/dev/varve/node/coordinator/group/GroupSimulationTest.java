package dev.varve.node.coordinator.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.testing.TestSeed;
import org.junit.jupiter.api.Test;

/** A few seeds, from {@link TestSeed} on, so every commit runs new ones. {@code it-tests/simulate} runs thousands. */
class GroupSimulationTest {
    @Test
    void noPartitionHasTwoReadersAndEveryCompactedVariantOfTheLogLoadsAlike() {
        GroupSimulation.SEEDED.run(TestSeed.get(), Integer.getInteger("varve.seeds", 30), passed -> {});
    }

    @Test
    void aSeedReplaysExactly() {
        assertThat(GroupSimulation.SEEDED.run(TestSeed.get())).isEqualTo(GroupSimulation.SEEDED.run(TestSeed.get()));
    }
}
