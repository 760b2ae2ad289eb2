package dev.varve.storage.testing;

import dev.varve.storage.simulator.SimulatedDisk;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.RandomDistribution;

/** jqwik generators. Its own favour small numbers, which would seldom crash an operation near its end. */
public final class Generators {
    private Generators() {}

    /** From one number up to, and not including, another. */
    public static Arbitrary<Integer> uniform(int from, int to) {
        return Arbitraries.integers().between(from, to - 1).withDistribution(RandomDistribution.uniform());
    }

    /** For a {@link SimulatedDisk}'s choice of what survives a power cut. A smaller seed is no simpler, so none shrinks. */
    public static Arbitrary<Long> seeds() {
        return Arbitraries.longs()
                .withDistribution(RandomDistribution.uniform())
                .withoutEdgeCases()
                .dontShrink();
    }
}
