package dev.varve.cli.sim;

import dev.varve.cli.inspect.StoryPrinter;
import dev.varve.cli.scenario.Replay;
import dev.varve.node.report.history.Story;
import dev.varve.node.util.HumanFormat;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.commons.text.WordUtils;

/** Prints a replay: each line of the scenario, and below it what it did and what the replicas recorded. */
final class ReplayPrinter {

    private static final int NOTE_WIDTH = 100;

    /** Of one topic's rolls, deletions and compactions in one step. */
    private static final int MAX_ROUTINE = 6;

    private ReplayPrinter() {}

    static String text(Replay replay) {
        List<String> lines = new ArrayList<>();
        if (!replay.title().isEmpty()) {
            lines.add(replay.title());
        }
        for (Replay.Step step : replay.steps()) {
            if (!step.note().isEmpty()) {
                lines.add("");
                WordUtils.wrap(step.note(), NOTE_WIDTH, "\n", false).lines().forEach(line -> lines.add("# " + line));
            }
            String verdict = step.held() == null ? "" : step.held() ? "  ok" : "  FAILED (line " + step.line() + ")";
            step.text().lines().forEach(line -> lines.add("> " + line + verdict));
            step.results().forEach(result -> lines.add("  " + result));
            step.history().forEach(story -> tell(story, step.partitions().size() > 1, replay.startMs(), lines));
        }
        lines.add("");
        lines.add("%s, in %s of simulated time with seed %d."
                .formatted(
                        replay.failed() == 0
                                ? HumanFormat.count(replay.expectations(), "expectation") + " held"
                                : "%d of %s FAILED"
                                        .formatted(
                                                replay.failed(),
                                                HumanFormat.count(replay.expectations(), "expectation")),
                        HumanFormat.duration(
                                replay.steps().get(replay.steps().size() - 1).endMs() - replay.startMs()),
                        replay.seed()));
        return String.join("\n", lines) + "\n";
    }

    private static void tell(Story story, boolean nameTopic, long startMs, List<String> lines) {
        List<Story.Entry> routine = story.entries().stream()
                .filter(entry -> entry.kind().isRoutine())
                .toList();
        Set<Story.Entry> hidden = Set.copyOf(routine.subList(0, Math.max(0, routine.size() - MAX_ROUTINE)));
        if (!hidden.isEmpty()) {
            lines.add("  (earlier rolls, deletions and compactions of " + story.topic() + " are left out)");
        }
        StoryPrinter.lines(story.keeping(entry -> !hidden.contains(entry)), nameTopic, atMs -> clock(atMs - startMs))
                .forEach(line -> lines.add("  " + line));
    }

    /** The time since the start, as 00:00:01.250 or 3d 00:00:01.250. */
    private static String clock(long ms) {
        Duration since = Duration.ofMillis(ms);
        return String.format(
                Locale.ROOT,
                "%s%02d:%02d:%02d.%03d",
                since.toDays() == 0 ? "" : since.toDays() + "d ",
                since.toHoursPart(),
                since.toMinutesPart(),
                since.toSecondsPart(),
                since.toMillisPart());
    }
}
