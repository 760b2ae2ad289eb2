package dev.varve.cli.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.cli.scenario.Replay;
import dev.varve.cli.scenario.ScenarioParser;
import dev.varve.cli.scenario.ScenarioRunner;
import dev.varve.storage.testing.TestSeed;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each lesson is a regression test. {@code -Dvarve.seeds=N} tries more seeds than the commit's. */
class LessonsTest {
    private static final Path MANUAL = Path.of("../docs/scenarios.md");

    static List<String> names() {
        return Lessons.NAMES;
    }

    private static Replay run(String name, long seed) throws IOException {
        return ScenarioRunner.run(ScenarioParser.parse(Lessons.text(name)), seed);
    }

    @ParameterizedTest
    @MethodSource("names")
    void itsExpectationsHoldWhateverTheSeed(String name) throws IOException {
        for (long seed = TestSeed.get(); seed < TestSeed.get() + Integer.getInteger("varve.seeds", 1); seed++) {
            Replay replay = run(name, seed);
            assertThat(replay.expectations()).isGreaterThan(1);
            assertThat(replay.failed()).as(() -> ReplayPrinter.text(replay)).isZero();
        }
    }

    @Test
    void theSeedDecidesThePage() throws IOException {
        assertThat(ReplayPage.html(run("rebuilt-replica", 5))).isEqualTo(ReplayPage.html(run("rebuilt-replica", 5)));
        assertThat(run("rebuilt-replica", 5).steps())
                .isNotEqualTo(run("rebuilt-replica", 6).steps());
    }

    @Test
    void everyFileIsListedAndInTheManual() throws IOException {
        try (Stream<Path> files = Files.list(Path.of("src/main/resources/dev/varve/cli/sim/lessons"))) {
            assertThat(files.map(file -> file.getFileName().toString().replace(".sim", "")))
                    .containsExactlyInAnyOrderElementsOf(Lessons.NAMES);
        }
        for (String name : Lessons.NAMES) {
            assertThat(Files.readString(MANUAL))
                    .contains("| `%s` | %s |"
                            .formatted(
                                    name,
                                    ScenarioParser.parse(Lessons.text(name)).title()));
        }
    }
}
