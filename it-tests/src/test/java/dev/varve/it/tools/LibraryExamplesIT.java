package dev.varve.it.tools;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Processes;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Compiles and runs each Java example of the manual, and expects the output that the manual shows after it. */
class LibraryExamplesIT {
    private static final Pattern EXAMPLE = Pattern.compile("```java\n(.*?)```.*?```text\n(.*?)```", Pattern.DOTALL);

    @TempDir
    Path directory;

    @ParameterizedTest
    @CsvSource({"0, (varve-storage|kafka-clients|slf4j-api)-.*", "1, (?!picocli|HdrHistogram).*"})
    void anExampleRunsOnJustItsOwnModule(int index, String jars) throws IOException {
        MatchResult example = EXAMPLE.matcher(Files.readString(Processes.ROOT.resolve("docs/library.md")))
                .results()
                .toList()
                .get(index);
        Path target = Processes.ROOT.resolve("cli/target");
        String classPath;
        try (Stream<Path> dependencies = Files.list(target.resolve("deps"))) {
            classPath = dependencies
                    .filter(jar -> jar.getFileName().toString().matches(jars))
                    .map(Path::toString)
                    .collect(joining(File.pathSeparator));
        }
        ProcessBuilder java = Processes.command(
                Path.of(System.getProperty("java.home"), "bin", "java"),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                classPath,
                Files.writeString(directory.resolve("Example.java"), example.group(1)));
        assertThat(Processes.run(java.directory(directory.toFile())).lines())
                .isEqualTo(example.group(2).lines().toList());
    }
}
