package dev.varve.cli.inspect;

import dev.varve.node.report.history.Story;
import dev.varve.node.util.HumanFormat;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.function.LongFunction;

/** Prints a {@link Story} with columns of fixed width, so that the lines of {@code --follow} stay in line. */
public final class StoryPrinter {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private StoryPrinter() {}

    /** {@code time} says how to show a moment. */
    public static List<String> lines(Story story, boolean namePartitions, LongFunction<String> time) {
        return story.entries().stream()
                .map(entry -> "%s  %s%-13s  %s"
                        .formatted(
                                time.apply(entry.atMs()),
                                namePartitions
                                        ? pad(
                                                entry.partition() == null
                                                        ? "-"
                                                        : story.topic() + "-" + entry.partition(),
                                                story.topic().length() + 5)
                                        : "",
                                entry.kind() == Story.Kind.FAULT ? "fault" : HumanFormat.nodes(entry.nodes()),
                                entry.text()))
                .toList();
    }

    public static String inUtc(long atMs) {
        return TIME.format(Instant.ofEpochMilli(atMs));
    }

    private static String pad(String text, int width) {
        return text + " ".repeat(Math.max(2, width - text.length()));
    }
}
