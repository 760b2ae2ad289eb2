package dev.varve.cli.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.Table;
import dev.varve.cli.scenario.Replay;
import dev.varve.cli.scenario.ScenarioException;
import dev.varve.cli.scenario.ScenarioParser;
import dev.varve.cli.scenario.ScenarioRunner;
import dev.varve.node.config.NameSuggester;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "sim",
        description = "Play a scenario of writes and faults on a simulated cluster. Without one, list the lessons.",
        footer = "%nExample: varve sim lost-acks-1 --html replay.html")
public final class SimCommand implements Callable<Integer> {
    @Parameters(arity = "0..1", paramLabel = "FILE", description = "A scenario's file, or the name of a lesson.")
    private @Nullable String file;

    @Option(names = "--seed", paramLabel = "N", description = "Decides the timing of disks and messages (default: 1).")
    private long seed = 1;

    @Option(names = "--html", paramLabel = "FILE", description = "Also write a page that steps through the run.")
    private @Nullable Path page;

    @Option(names = "--source", description = "Print the scenario's text instead, to copy and change a lesson.")
    private boolean source;

    @Mixin
    private final Output output = new Output();

    record Lesson(String name, String title) {}

    record Source(String text) {}

    @Override
    public Integer call() throws IOException {
        if (file == null) {
            if (page != null || source) {
                throw new CommandException("name a scenario's file or a lesson; 'varve sim' lists the lessons");
            }
            listLessons();
            return 0;
        }
        String text = read(file);
        if (source) {
            output.print(new Source(text), () -> text.lines().map(Text::oneLine).forEach(System.out::println));
            return 0;
        }
        Replay replay;
        try {
            replay = ScenarioRunner.run(ScenarioParser.parse(text), seed);
        } catch (ScenarioException e) {
            throw new CommandException(file + ", " + e.getMessage());
        }
        if (page != null) {
            write(page, Path.of(file), replay);
        }
        output.print(replay, () -> System.out.print(ReplayPrinter.text(replay)));
        return replay.failed() == 0 ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    private void listLessons() throws IOException {
        List<Lesson> lessons = new ArrayList<>();
        for (String name : Lessons.NAMES) {
            lessons.add(
                    new Lesson(name, ScenarioParser.parse(Lessons.text(name)).title()));
        }
        Table table = new Table("LESSON", "SHOWS");
        lessons.forEach(lesson -> table.add(lesson.name(), lesson.title()));
        output.print(lessons, table::print);
    }

    /** A file wins over a lesson of the same name. */
    private static String read(String name) throws IOException {
        Path path = Path.of(name);
        if (Lessons.NAMES.contains(name) && !Files.isRegularFile(path)) {
            return Lessons.text(name);
        }
        if (!Files.exists(path) || Files.isDirectory(path)) {
            throw new CommandException("%s is neither a file nor a lesson; %s"
                    .formatted(
                            Text.quote(name),
                            NameSuggester.closest(name, Lessons.NAMES)
                                    .map(nearest -> "the nearest lesson is " + nearest)
                                    .orElse("'varve sim' lists the lessons")));
        }
        try (InputStream input = Files.newInputStream(path)) {
            byte[] bytes = input.readNBytes(ScenarioParser.MAX_FILE_BYTES + 1);
            if (bytes.length > ScenarioParser.MAX_FILE_BYTES) {
                throw new CommandException("%s is too long: a scenario has at most %s"
                        .formatted(name, HumanFormat.size(ScenarioParser.MAX_FILE_BYTES)));
            }
            return new String(bytes, UTF_8);
        }
    }

    private static void write(Path page, Path scenario, Replay replay) throws IOException {
        if (Files.exists(page) && Files.exists(scenario) && Files.isSameFile(page, scenario)) {
            throw new CommandException("--html would overwrite the scenario itself; name another file");
        }
        String html = ReplayPage.html(replay);
        try {
            Files.writeString(page, html);
        } catch (IOException e) {
            throw new CommandException("the page cannot be written: " + Failures.describe(e));
        }
    }
}
