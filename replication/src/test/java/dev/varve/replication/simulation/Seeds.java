package dev.varve.replication.simulation;

import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.LongStream;

/** {@code -Dvarve.seeds=N} sets how many seeds of each simulation run, and {@code -Dvarve.seed=S} the first. */
final class Seeds {
    private Seeds() {}

    static <T> List<T> run(LongFunction<T> simulation) {
        return run(300, simulation);
    }

    static <T> List<T> run(int byDefault, LongFunction<T> simulation) {
        long first = Long.getLong("varve.seed", 0);
        return LongStream.range(first, first + Integer.getInteger("varve.seeds", byDefault))
                .parallel()
                .mapToObj(seed -> run(simulation, seed))
                .toList();
    }

    static <T> T run(LongFunction<T> simulation, long seed) {
        try {
            return simulation.apply(seed);
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "seed %d failed; replay it with -Dvarve.seed=%d -Dvarve.seeds=1".formatted(seed, seed), e);
        }
    }
}
