package dev.varve.cli.scenario;

import dev.varve.node.config.ConfigException;
import dev.varve.node.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Parses a scenario's file: its comments, its nodes and topics, and with {@link ActionParser} its steps. */
public final class ScenarioParser {
    public static final int MAX_FILE_BYTES = 64 << 10;

    private static final int MAX_STEPS = 200;
    private static final int MAX_NODES = 7;
    private static final int MAX_TOPICS = 4;

    private final List<Scenario.Topic> topics = new ArrayList<>();
    private final List<Scenario.Step> steps = new ArrayList<>();
    private final List<String> head = new ArrayList<>();
    private final List<String> comments = new ArrayList<>();
    private final List<String> introduction = new ArrayList<>();
    private int nodes = 3;
    private @Nullable ActionParser actions;

    private ScenarioParser() {}

    /** Throws {@link ScenarioException} at the first mistake. */
    public static Scenario parse(String text) {
        ScenarioParser parser = new ScenarioParser();
        List<String> lines = text.replaceFirst("^\uFEFF", "")
                .replace('\u00A0', ' ')
                .replace('\t', ' ')
                .lines()
                .toList();
        for (int index = 0; index < lines.size(); index++) {
            try {
                parser.parseLine(index + 1, lines.get(index).strip());
            } catch (ConfigException e) {
                throw new ScenarioException(index + 1, String.valueOf(e.getMessage()));
            }
        }
        return parser.finish();
    }

    private void parseLine(int number, String typed) {
        if (typed.indexOf('\uFFFD') >= 0 || typed.indexOf('\0') >= 0) {
            throw new ScenarioException(number, "this is not UTF-8 text; save the file as UTF-8");
        } else if (typed.startsWith("#")) {
            comments.add(Text.oneLine(typed.substring(1).strip()));
        } else if (!typed.isEmpty()) {
            Line line = new Line(number, typed.replace('\u201C', '"').replace('\u201D', '"'));
            String verb = line.oneOf(
                    "a step",
                    Stream.concat(ActionParser.VERBS.stream(), Stream.of("nodes", "topic"))
                            .toList());
            if (verb.equals("nodes") || verb.equals("topic")) {
                parseHead(verb, line);
            } else {
                parseStep(verb, line);
            }
            line.requireAllTaken();
            comments.clear();
        }
    }

    private void parseHead(String verb, Line line) {
        if (!steps.isEmpty() || (verb.equals("nodes") && !head.isEmpty())) {
            throw line.mistake("a scenario begins with at most one 'nodes', then has its topics, and then its steps");
        }
        head.add(Text.oneLine(line.text));
        introduction.addAll(comments);
        if (verb.equals("nodes")) {
            nodes = (int) line.number("the number of nodes", line.word("a number"), 1, MAX_NODES);
        } else if (topics.size() == MAX_TOPICS) {
            throw line.mistake("a scenario has at most " + MAX_TOPICS + " topics");
        } else {
            String name = line.word("a name");
            int replicas = line.option("replicas")
                    .map(typed -> (int) line.number("replicas", typed, 1, nodes))
                    .orElse(Math.min(3, nodes));
            topics.add(new Scenario.Topic(line.number, name, replicas, line.settings()));
        }
    }

    private void parseStep(String verb, Line line) {
        if (topics.isEmpty()) {
            throw line.mistake("there is no topic yet; begin with a line such as 'topic orders'");
        }
        if (steps.size() == MAX_STEPS) {
            throw line.mistake("a scenario has at most " + MAX_STEPS + " steps");
        }
        if (actions == null) {
            actions = new ActionParser(nodes);
        }
        List<Integer> chosen =
                line.option("topic").map(name -> List.of(indexOf(name, line))).orElseGet(this::allTopics);
        steps.add(new Scenario.Step(
                line.number, Text.oneLine(line.text), paragraph(comments), chosen, actions.parse(verb, line)));
    }

    private int indexOf(String topic, Line line) {
        List<String> names = topics.stream().map(Scenario.Topic::name).toList();
        if (!names.contains(topic)) {
            throw line.mistake("there is no topic %s, only %s"
                    .formatted(Text.quote(topic), Text.oneLine(String.join(", ", names))));
        }
        return names.indexOf(topic);
    }

    private List<Integer> allTopics() {
        return IntStream.range(0, topics.size()).boxed().toList();
    }

    private static String paragraph(List<String> lines) {
        return lines.stream().filter(line -> !line.isEmpty()).collect(Collectors.joining(" "));
    }

    private Scenario finish() {
        if (topics.isEmpty()) {
            throw new ScenarioException(1, "there is no topic; begin with a line such as 'topic orders'");
        }
        String title = introduction.isEmpty() ? "" : introduction.remove(0);
        steps.add(
                0,
                new Scenario.Step(
                        topics.get(0).line(),
                        String.join("\n", head),
                        paragraph(introduction),
                        allTopics(),
                        new Action.Begin()));
        return new Scenario(title, nodes, topics, steps);
    }
}
