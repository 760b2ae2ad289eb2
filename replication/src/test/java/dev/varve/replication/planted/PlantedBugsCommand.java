package dev.varve.replication.planted;

import dev.varve.storage.testing.TestSeed;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * {@code it-tests/planted-bugs}. For each bug it compiles the one edited file, puts that ahead of the built classes, and
 * runs tests in a new JVM until one fails. At the end it runs those tests without any bug, since one that fails anyway
 * proves nothing.
 */
public final class PlantedBugsCommand {
    private static final Path SCRATCH = Path.of("target/planted-bugs");
    private static final String CLASS_PATH = System.getProperty("java.class.path");
    private static final long TIMEOUT_MINUTES = 10;

    /** Those that need no socket and no working directory of their own. */
    private static final Pattern IN_PROCESS_TEST = Pattern.compile(
            "dev\\.varve\\.(storage\\.\\w+|replication\\.(raft|state|replica[.a-z]*|simulation))\\.(?!KafkaDirectories)\\w+Test");

    private PlantedBugsCommand() {}

    /** With arguments, it plants only the bugs whose names contain one of them. */
    public static void main(String[] words) throws Exception {
        List<PlantedBug> bugs = PlantedBug.in(PlantedBug.FOR_TESTS).stream()
                .filter(bug -> words.length == 0 || Stream.of(words).anyMatch(bug.name()::contains))
                .toList();
        if (bugs.isEmpty()) {
            throw new IllegalArgumentException("no planted bug has any of these in its name: " + List.of(words));
        }
        Path scratch = Files.createTempDirectory(Files.createDirectories(SCRATCH), "run");
        for (int i = 0; i < bugs.size(); i++) {
            bugs.get(i).compile(CLASS_PATH, Files.createDirectory(scratch.resolve("bug-" + i)));
        }
        Set<String> catchers = new LinkedHashSet<>();
        int missed = 0;
        for (int i = 0; i < bugs.size(); i++) {
            Optional<String> failed = firstFailure(scratch.resolve("bug-" + i), testsFor(bugs.get(i)));
            failed.ifPresent(catchers::add);
            missed += failed.isPresent() ? 0 : 1;
            System.out.printf(
                    "%s: %s%n",
                    bugs.get(i),
                    failed.map(test ->
                                    "caught by " + test.replaceAll("\\(.*", "").replaceAll(".*\\.", ""))
                            .orElse("MISSED"));
        }
        Optional<String> broken = firstFailure(Files.createDirectory(scratch.resolve("no-bug")), catchers);
        broken.ifPresent(test -> System.out.println(test + " fails with no bug planted too"));
        System.out.printf(
                "%d of %d caught; the tests' output is in %s%n",
                bugs.size() - missed, bugs.size(), scratch.toAbsolutePath());
        System.exit(missed == 0 && broken.isEmpty() ? 0 : 1);
    }

    /** The bug's own test first, and the random simulations last. */
    private static List<String> testsFor(PlantedBug bug) throws IOException {
        Stream<String> others = PlantedBug.sources().stream()
                .map(PlantedBug::className)
                .filter(IN_PROCESS_TEST.asMatchPredicate())
                .sorted(Comparator.comparing(test -> test.endsWith(".SimulationTest")));
        return Stream.concat(Stream.of(bug.catcher()), others).distinct().toList();
    }

    /** Runs tests with the classes of a directory in place of the built ones, and returns the first that fails. */
    private static Optional<String> firstFailure(Path classes, Collection<String> tests) throws Exception {
        Path report = classes.resolve("failed-test");
        Path output = classes.resolve("output");
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-ea",
                "-Xmx1g",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Dvarve.seed=" + TestSeed.get(),
                "-Djqwik.shrinking.default=OFF",
                "-cp",
                classes + File.pathSeparator + CLASS_PATH,
                FailFastRunner.class.getName(),
                report.toString()));
        command.addAll(tests);
        Process runner = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            if (!runner.waitFor(TIMEOUT_MINUTES, TimeUnit.MINUTES)
                    || (runner.exitValue() != 0 && !Files.exists(report))) {
                throw new IllegalStateException("the tests hung or broke down; see " + output.toAbsolutePath());
            }
        } finally {
            runner.destroyForcibly();
        }
        return Files.exists(report) ? Optional.of(Files.readString(report)) : Optional.empty();
    }
}
