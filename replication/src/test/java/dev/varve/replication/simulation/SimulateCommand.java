package dev.varve.replication.simulation;

import dev.varve.storage.testing.TestSeed;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** {@code it-tests/simulate}: runs many seeds of the simulations, and shows its progress. */
public final class SimulateCommand {
    private static final String USAGE =
            "usage: it-tests/simulate [SEEDS [FIRST [replication|retention|directories|compaction|mirror|budget|holds|transactions|groups ...]]]";
    private static final int DEFAULT_SEEDS = 2000;
    private static final int SEEDS_PER_LINE = 250;

    private record Arguments(int seeds, long firstSeed, List<SeededSimulation> simulations) {
        Arguments {
            if (seeds < 1) {
                throw new IllegalArgumentException("SEEDS must be 1 or more");
            }
        }

        static Arguments parse(String[] words, List<SeededSimulation> all) {
            return new Arguments(
                    words.length > 0 ? Integer.parseInt(words[0]) : DEFAULT_SEEDS,
                    words.length > 1 ? Long.parseLong(words[1]) : TestSeed.get(),
                    words.length > 2
                            ? Arrays.stream(words, 2, words.length)
                                    .map(name -> all.stream()
                                            .filter(each -> each.toString().equals(name))
                                            .findFirst()
                                            .orElseThrow(() -> new IllegalArgumentException(
                                                    "there is no simulation called " + name)))
                                    .toList()
                            : all);
        }
    }

    private SimulateCommand() {}

    /** Runs this module's simulations, and those that the node's tests add. */
    public static void run(String[] words, List<SeededSimulation> more) {
        try {
            run(Arguments.parse(
                    words,
                    Stream.concat(Stream.of(Simulation.values()), more.stream()).toList()));
        } catch (IllegalArgumentException e) {
            System.err.printf("simulate: %s%n%s%n", e.getMessage(), USAGE);
            System.exit(2);
        }
    }

    private static void run(Arguments arguments) {
        for (SeededSimulation simulation : arguments.simulations()) {
            long startNanos = System.nanoTime();
            simulation.run(arguments.firstSeed(), arguments.seeds(), passed -> {
                if (passed % SEEDS_PER_LINE == 0) {
                    Duration spent = Duration.ofNanos(System.nanoTime() - startNanos);
                    Duration left = spent.dividedBy(passed).multipliedBy((long) arguments.seeds() - passed);
                    System.out.printf(
                            "%s: %d of %d seeds in %d s, about %d s to go%n",
                            simulation, passed, arguments.seeds(), spent.toSeconds(), left.toSeconds());
                }
            });
        }
    }
}
