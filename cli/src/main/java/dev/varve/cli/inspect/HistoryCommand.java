package dev.varve.cli.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.TopicOption;
import dev.varve.cli.output.ExitStatus;
import dev.varve.node.config.Units;
import dev.varve.node.report.history.Story;
import dev.varve.node.util.Json;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.history.NodeHistory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve history}: prints a topic's {@link Story}. */
@Command(
        name = "history",
        description = {
            "Tells what a topic's replicas did and why: elections, truncations, repairs, rolls, deletions, and the faults beside them.",
            "Exits with 3 if a node could not be asked."
        },
        footer = "%nExample: varve history orders --partition 0 --since 10m")
public final class HistoryCommand implements Callable<Integer> {
    private static final long FOLLOW_MS = 1000;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final TopicOption topic = new TopicOption();

    @Option(names = "--partition", paramLabel = "P", description = "Only this partition.")
    private @Nullable Integer partition;

    @Option(
            names = "--since",
            paramLabel = "TIME",
            description = "Only from then on: 10m, '2h ago' or 2026-03-01T12:00:00Z.")
    private @Nullable String since;

    @Option(names = "--brief", description = "Leave out rolls, deletions and compactions.")
    private boolean brief;

    @Option(names = "--follow", description = "Go on printing what happens, until Ctrl-C.")
    private boolean follow;

    @Option(names = "--json", description = "Print JSON. With --follow, one entry on each line.")
    private boolean json;

    @Override
    public Integer call() throws InterruptedException {
        long nowMs = System.currentTimeMillis();
        long sinceMs = since == null
                ? Long.MIN_VALUE
                : Units.time(
                        "--since",
                        since.strip().matches("[0-9.]+ ?[a-z]+([0-9. ]+[a-z]+)*")
                                        && !since.strip().endsWith("ago")
                                ? since + " ago"
                                : since,
                        nowMs);
        Predicate<Story.Entry> wanted = entry -> entry.atMs() >= sinceMs
                && !(brief && entry.kind().isRoutine())
                && (partition == null || entry.partition() == null || partition.equals(entry.partition()));
        EveryNode nodes = new EveryNode(cluster, topic.required(), partition);
        List<NodeHistory> histories = nodes.histories();
        if (follow) {
            follow(nodes, histories, wanted);
        }
        Story story = Story.of(topic.required(), histories).keeping(wanted);
        if (json) {
            Json.print(story);
        } else {
            print(story);
            if (story.entries().isEmpty()) {
                System.out.println("Nothing has happened" + (since == null ? "." : " since then."));
            }
            story.notes().forEach(note -> System.out.println("Note: " + note));
        }
        return story.silentNodes().isEmpty() ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    /** It outlasts the node that it asks, since that is often the one which is being killed. It ends when its output is closed. */
    private void follow(EveryNode nodes, List<NodeHistory> first, Predicate<Story.Entry> wanted)
            throws InterruptedException {
        Map<Integer, Set<HistoryEvent>> seen = new HashMap<>();
        List<String> notes = List.of();
        for (List<NodeHistory> histories = first; !System.out.checkError(); ) {
            Story news = Story.of(
                            topic.required(),
                            histories,
                            (node, event) -> !seen.getOrDefault(node, Set.of()).contains(event))
                    .keeping(wanted);
            histories.stream()
                    .filter(node -> node.getProblem().isEmpty())
                    .forEach(node -> seen.put(node.getNodeId(), Set.copyOf(node.getEventsList())));
            if (json) {
                news.entries().forEach(entry -> System.out.println(new String(Json.line(entry), UTF_8).strip()));
            } else {
                print(news);
            }
            List<String> problems = news.notes();
            Thread.sleep(FOLLOW_MS);
            try {
                histories = nodes.histories();
            } catch (CommandException e) {
                histories = List.of();
                problems = List.of(e.getMessage() + ".");
            }
            if (!problems.equals(notes)) {
                problems.forEach(note -> System.err.println("Note: " + note));
            }
            notes = problems;
        }
    }

    private void print(Story story) {
        StoryPrinter.lines(story, partition == null, StoryPrinter::inUtc).forEach(System.out::println);
    }
}
