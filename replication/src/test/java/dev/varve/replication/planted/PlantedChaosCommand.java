package dev.varve.replication.planted;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/** {@code it-tests/planted-chaos}. For each bug it runs {@code varve chaos}, with the edited classes ahead of the jar. */
public final class PlantedChaosCommand {
    private static final long TIMEOUT_MINUTES = 10;

    private PlantedChaosCommand() {}

    /** The argument is {@code varve.jar}. */
    public static void main(String[] arguments) throws Exception {
        Path scratch = Files.createTempDirectory(Files.createDirectories(Path.of("target/planted-chaos")), "run")
                .toAbsolutePath();
        int missed = 0;
        for (PlantedBug bug : PlantedBug.in(PlantedBug.FOR_CHAOS)) {
            Path directory = Files.createDirectory(scratch.resolve(bug.catcher()));
            bug.compile(arguments[0], directory);
            String expected =
                    "Violation: " + bug.catcher().toLowerCase(Locale.ROOT).replace('_', ' ');
            Optional<String> violation = chaos(directory, arguments[0]).stream()
                    .filter(line -> line.startsWith(expected))
                    .findFirst();
            missed += violation.isPresent() ? 0 : 1;
            System.out.printf("%s%n  %s%n", bug, violation.orElse("MISSED"));
        }
        System.out.printf("%d missed; the runs' output and data are in %s%n", missed, scratch);
        System.exit(missed == 0 ? 0 : 1);
    }

    /** The nodes start from the same jar as the command. This one has only a class path. */
    private static Path jarAhead(Path classes, Path jar) throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Main-Class", "dev.varve.cli.Main");
        manifest.getMainAttributes()
                .putValue("Class-Path", classes.toUri() + " " + jar.normalize().toUri());
        Path planted = classes.resolve("planted.jar");
        new JarOutputStream(Files.newOutputStream(planted), manifest).close();
        return planted;
    }

    /** Lost answers make producers retry. */
    private static List<String> chaos(Path classes, String jar) throws Exception {
        Path output = classes.resolve("output");
        Process chaos = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-Djava.io.tmpdir=" + classes,
                        "-jar",
                        jarAhead(classes, Path.of(jar)).toString(),
                        "chaos",
                        "--seed",
                        "1",
                        "--duration",
                        "10s",
                        "--faults",
                        "drop-answers")
                .directory(classes.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            chaos.waitFor(TIMEOUT_MINUTES, TimeUnit.MINUTES);
        } finally {
            chaos.destroy();
        }
        return Files.readAllLines(output);
    }
}
