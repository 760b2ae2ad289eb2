package dev.varve.testkit.driver;

import dev.varve.cli.dev.DevNode;
import dev.varve.cli.inspect.StoryPrinter;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.report.history.Story;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.InspectRequest;
import dev.varve.proto.history.NodeHistory;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Tells each topic's story as {@code varve history} does. The faults are the kit's own record, which outlives a wiped node. */
record HistoryReport(ClusterView view, List<Faults.Action> actions) {
    private static final int ANSWER_MS = 10_000;
    private static final int MAX_TOPICS = 20;
    private static final int MAX_LINES = 200;

    /** It names what it could not find out, and does not throw, because it runs when a test has already failed. */
    String text() {
        List<String> lines = new ArrayList<>();
        List<String> topics = List.of();
        try {
            topics = topics();
        } catch (IOException e) {
            lines.add("Note: the topics are not known: " + Failures.describe(e));
        }
        if (topics.isEmpty()) {
            lines.addAll(lines(new Story("", List.of(), List.of(), List.of())));
        }
        for (String topic : topics.subList(0, Math.min(topics.size(), MAX_TOPICS))) {
            lines.addAll(lines(Story.of(topic, accountsOf(topic))));
            lines.add("");
        }
        if (topics.size() > MAX_TOPICS) {
            lines.add("Note: %s left out.".formatted(HumanFormat.count(topics.size() - MAX_TOPICS, "more topic")));
        }
        return String.join("\n", lines).stripTrailing() + "\n";
    }

    /** The application's come first. A node that is cut off may not know them all, so each is asked. */
    private List<String> topics() throws IOException {
        Set<String> topics =
                new TreeSet<>(Comparator.comparing(TopicNames::isReserved).thenComparing(Comparator.naturalOrder()));
        IOException problem = new IOException("no node is running");
        boolean answered = false;
        for (DevNode node : view.awake()) {
            try {
                topics.addAll(new KafkaCalls(node.address()).topics().keySet());
                answered = true;
            } catch (IOException e) {
                problem = e;
            }
        }
        if (!answered) {
            throw problem;
        }
        return List.copyOf(topics);
    }

    /** One node answers for all that it can reach, and the others are asked directly. */
    private List<NodeHistory> accountsOf(String topic) {
        Map<Integer, NodeHistory> accounts = new TreeMap<>();
        AdminRequest request = AdminRequest.newBuilder()
                .setHistory(InspectRequest.newBuilder().setTopic(topic))
                .build();
        for (DevNode node : view.awake()) {
            try {
                if (!accounts.containsKey(node.id())) {
                    AdminProtocol.ask(node.address(), request, ANSWER_MS).getHistory().getNodesList().stream()
                            .filter(account -> account.getProblem().isEmpty())
                            .forEach(account -> accounts.putIfAbsent(account.getNodeId(), account));
                }
            } catch (IOException e) {
                // The story says whose part is missing.
            }
        }
        return view.nodes().stream()
                .map(node -> accounts.getOrDefault(
                        node.id(),
                        NodeHistory.newBuilder()
                                .setNodeId(node.id())
                                .setProblem("did not answer")
                                .build()))
                .toList();
    }

    private List<String> lines(Story told) {
        List<Story.Entry> all = Stream.concat(
                        actions.stream()
                                .map(action -> new Story.Entry(
                                        action.atMs(),
                                        null,
                                        List.of(),
                                        Story.Kind.FAULT,
                                        action.text(),
                                        null,
                                        null,
                                        null)),
                        told.entries().stream().filter(entry -> entry.kind() != Story.Kind.FAULT))
                .sorted(Comparator.comparingLong(Story.Entry::atMs))
                .toList();
        int skipped = Math.max(0, all.size() - MAX_LINES);
        Story shown = new Story(told.topic(), all.subList(skipped, all.size()), told.silentNodes(), told.notes());
        List<String> lines = new ArrayList<>(StoryPrinter.lines(shown, true, StoryPrinter::inUtc));
        if (skipped > 0) {
            lines.add(0, "Note: %s left out.".formatted(HumanFormat.count(skipped, "earlier line")));
        }
        told.notes().forEach(note -> lines.add("Note: " + note));
        return lines;
    }
}
