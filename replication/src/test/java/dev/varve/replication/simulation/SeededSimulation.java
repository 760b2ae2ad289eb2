package dev.varve.replication.simulation;

import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** A random simulation, and the way to run it over a range of seeds. {@code toString} gives its name in commands. */
public interface SeededSimulation {
    /** Returns what happened. Two runs of one seed return equal counts. */
    Map<Coverage.Event, Number> simulate(long seed);

    /** The same, with a failure that says how to replay it. */
    default Map<Coverage.Event, Number> run(long seed) {
        try {
            return simulate(seed);
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "seed %d failed; replay it with: it-tests/simulate 1 %d %s".formatted(seed, seed, this), e);
        }
    }

    /**
     * Runs seeds on all cores, and prints their coverage. It starts no seed once one has failed.
     *
     * @param progress gets the number of seeds that have passed so far, on any thread
     */
    default void run(long firstSeed, int seeds, IntConsumer progress) {
        Coverage coverage = new Coverage();
        AtomicInteger next = new AtomicInteger();
        AtomicInteger passed = new AtomicInteger();
        ConcurrentSkipListMap<Long, AssertionError> failures = new ConcurrentSkipListMap<>();
        IntStream.range(0, Runtime.getRuntime().availableProcessors())
                .parallel()
                .forEach(core -> {
                    for (int index; failures.isEmpty() && (index = next.getAndIncrement()) < seeds; ) {
                        try {
                            coverage.add(run(firstSeed + index));
                            progress.accept(passed.incrementAndGet());
                        } catch (AssertionError e) {
                            failures.put(firstSeed + index, e);
                        }
                    }
                });
        if (!failures.isEmpty()) {
            throw failures.firstEntry().getValue();
        }
        System.out.printf("%s: %d seeds from %d on passed%n%s%n", this, seeds, firstSeed, coverage);
        coverage.assertSufficient();
    }
}
