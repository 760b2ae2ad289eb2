package dev.varve.cli.scenario;

import dev.varve.cli.scenario.Action.Comparison;
import dev.varve.cli.scenario.Action.Figure;
import dev.varve.cli.scenario.Action.Item;
import dev.varve.cli.scenario.Action.NodeFault;
import dev.varve.cli.scenario.NodeChoice.Role;
import dev.varve.node.config.Units;
import dev.varve.node.report.history.Story;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Parses the steps of one scenario, in order. Its limits keep a run short and its simulated disks small. */
final class ActionParser {
    static final List<String> VERBS = List.of(
            "write",
            "load",
            "commit",
            "abort",
            "set",
            "reassign",
            "wait",
            "read",
            "show",
            "explain",
            "expect",
            "cut",
            "drop",
            "heal",
            "kill",
            "stop",
            "start",
            "pause",
            "resume",
            "power-cut",
            "wipe",
            "corrupt",
            "scrub",
            "skew");

    private static final List<String> SUBJECTS = Stream.concat(
                    Stream.of("records", "lost", "leader", "doubt", "acknowledged", "unacknowledged", "history"),
                    Stream.of(Figure.values()).map(Figure::word))
            .toList();

    private static final int MAX_RECORDS = 2000;
    private static final int MAX_BYTES = 1 << 20;
    private static final long MAX_SPAN_MS = 3650 * 86_400_000L;

    private final int nodes;

    /** Whether each transaction so far is still open. */
    private final Map<String, Boolean> transactions = new HashMap<>();

    private int records;
    private long bytes;

    ActionParser(int nodes) {
        this.nodes = nodes;
    }

    Action parse(String verb, Line line) {
        return switch (verb) {
            case "write" ->
                write(line, line.words("a record").stream().map(Item::of).toList(), 0);
            case "load" -> load(line);
            case "commit", "abort" -> endTransaction(line, verb.equals("commit"));
            case "set" -> configure(line);
            case "reassign" -> new Action.Reassign(ids(line));
            case "wait" ->
                new Action.Wait(span(line, "the wait", String.join(" ", line.words("a duration, such as 3s"))));
            case "read" -> new Action.Read(nodeOption(line));
            case "show" -> new Action.Show();
            case "explain" ->
                new Action.Explain(line.option("offset").stream()
                        .mapToLong(typed -> line.number("offset", typed, 0, Long.MAX_VALUE))
                        .findFirst());
            case "expect" -> expectation(line);
            case "cut", "drop" -> cut(line, verb.equals("drop"));
            case "heal" -> new Action.Heal();
            case "corrupt" ->
                new Action.Corrupt(
                        node(line, line.word("a node")),
                        line.number("offset", required(line, "offset"), 0, Long.MAX_VALUE));
            case "skew" -> skew(line);
            case "power-cut" -> onNodes(line, line.flag("torn") ? NodeFault.TORN_POWER_CUT : NodeFault.POWER_CUT);
            default -> onNodes(line, NodeFault.valueOf(verb.toUpperCase(Locale.ROOT)));
        };
    }

    private Action load(Line line) {
        int count = (int) line.number("the number of records", line.word("a number of records"), 1, MAX_RECORDS);
        Optional<Long> keys = line.option("keys").map(typed -> line.number("keys", typed, 1, MAX_RECORDS));
        List<Item> items = IntStream.range(records, records + count)
                .mapToObj(index -> new Item(keys.map(all -> "k" + index % all).orElse(null), "r" + index))
                .toList();
        return write(
                line,
                items,
                line.option("size").map(typed -> Units.size("size", typed)).orElse(100L));
    }

    private Action write(Line line, List<Item> items, long valueBytes) {
        records += items.size();
        bytes += Math.min(valueBytes, MAX_BYTES + 1) * items.size();
        if (records > MAX_RECORDS || bytes > MAX_BYTES) {
            throw line.mistake("a scenario writes at most %d records and %s; scale the topic's limits down instead"
                    .formatted(MAX_RECORDS, HumanFormat.size(MAX_BYTES)));
        }
        String acks = line.option("acks").orElse("all");
        String transaction = line.option("transaction").orElse(null);
        if (!List.of("all", "-1", "1").contains(acks) || (transaction != null && acks.equals("1"))) {
            throw line.mistake("acks is %s, but must be all, or outside a transaction 1".formatted(Text.quote(acks)));
        }
        if (transaction != null && !transactions.computeIfAbsent(transaction, name -> true)) {
            throw line.mistake(
                    "the transaction %s has ended; give the next another name".formatted(Text.quote(transaction)));
        }
        long everyMs =
                line.option("every").map(typed -> span(line, "every", typed)).orElse(0L);
        NodeChoice node = nodeOption(line);
        if (node == Role.ALL) {
            throw line.mistake("a write goes to one node, and not to all");
        }
        return new Action.Write(items, (int) valueBytes, everyMs, !acks.equals("1"), node, transaction);
    }

    private Action endTransaction(Line line, boolean commit) {
        String name = line.word("a transaction's name");
        if (!transactions.replace(name, true, false)) {
            throw line.mistake(
                    "no transaction %s is open; a write with transaction=NAME begins one".formatted(Text.quote(name)));
        }
        return new Action.EndTransaction(name, commit);
    }

    private static Action configure(Line line) {
        Map<String, String> settings = line.settings();
        if (settings.isEmpty()) {
            throw line.mistake("'set' needs a setting, such as retention.ms=1h");
        }
        return new Action.Configure(settings);
    }

    private Action cut(Line line, boolean replicationOnly) {
        boolean oneWay = line.flag("one-way");
        NodeChoice node = node(line, line.word("a node"));
        NodeChoice other = line.hasWord() ? node(line, line.word("a node")) : Role.ALL;
        return new Action.Cut(node, other, oneWay, replicationOnly);
    }

    private Action skew(Line line) {
        NodeChoice node = node(line, line.word("a node"));
        String by = required(line, "by");
        return new Action.Skew(node, (by.startsWith("-") ? -1 : 1) * span(line, "by", by.replaceFirst("^[+-]", "")));
    }

    private Action onNodes(Line line, NodeFault fault) {
        return new Action.OnNodes(
                fault,
                line.words("a node").stream().map(word -> node(line, word)).toList());
    }

    private Action expectation(Line line) {
        String subject = line.oneOf("something to expect", SUBJECTS);
        return switch (subject) {
            case "leader" -> new Action.ExpectLeader(line.none() ? List.of() : ids(line));
            case "doubt" -> new Action.ExpectDoubt(line.none() ? List.of() : ids(line));
            case "records" -> new Action.ExpectRecords(nodeOption(line), recordList(line));
            case "lost" -> new Action.ExpectLost(recordList(line));
            case "acknowledged", "unacknowledged" -> {
                if (records == 0) {
                    throw line.mistake("nothing has been written yet");
                }
                yield new Action.ExpectAcknowledged(subject.equals("acknowledged"));
            }
            case "history" -> history(line);
            default ->
                figure(line, Figure.valueOf(subject.toUpperCase(Locale.ROOT).replace('-', '_')));
        };
    }

    private static List<String> recordList(Line line) {
        return line.none() ? List.of() : line.words("the records, or 'none'");
    }

    private Action history(Line line) {
        String kind = line.oneOf(
                "a kind of event",
                Stream.of(Story.Kind.values())
                        .filter(each -> each != Story.Kind.FAULT)
                        .map(Story.Kind::id)
                        .toList());
        boolean present = !line.flag("none");
        return new Action.ExpectHistory(
                Story.Kind.valueOf(kind.toUpperCase(Locale.ROOT)),
                present,
                line.hasWord() ? line.word("words") : "",
                line.option("node").map(typed -> node(line, typed)).orElse(null));
    }

    private Action figure(Line line, Figure figure) {
        List<String> symbols =
                Stream.of(Comparison.values()).map(each -> each.symbol).toList();
        String symbol = line.oneOf("a comparison", symbols);
        Comparison comparison = Stream.of(Comparison.values())
                .filter(each -> each.symbol.equals(symbol))
                .findFirst()
                .orElseThrow();
        String typed = String.join(" ", line.words("a value"));
        long value = switch (figure) {
            case BYTES -> Units.size("bytes", typed);
            case OLDEST -> Units.duration("oldest", typed);
            default -> line.number(figure.word(), typed, 0, Long.MAX_VALUE);
        };
        return new Action.ExpectFigure(figure, comparison, value, nodeOption(line));
    }

    private static String required(Line line, String option) {
        return line.option(option)
                .orElseThrow(() -> line.mistake("%s lacks the option %s=".formatted(Text.quote(line.text), option)));
    }

    private static long span(Line line, String what, String typed) {
        long ms = Units.duration(what, typed);
        if (ms > MAX_SPAN_MS) {
            throw line.mistake("%s is %s, but must be at most %s"
                    .formatted(what, Text.quote(typed), HumanFormat.duration(MAX_SPAN_MS)));
        }
        return ms;
    }

    private List<Integer> ids(Line line) {
        return line.words("a node's id").stream()
                .map(word -> (int) line.number("the node", word, 1, nodes))
                .toList();
    }

    private NodeChoice nodeOption(Line line) {
        return line.option("node").map(typed -> node(line, typed)).orElse(Role.LEADER);
    }

    private NodeChoice node(Line line, String word) {
        if (word.matches("[1-9]") && Integer.parseInt(word) <= nodes) {
            return new NodeChoice.Id(Integer.parseInt(word));
        }
        return Stream.of(Role.values())
                .filter(role -> HumanFormat.id(role).equals(word))
                .findFirst()
                .orElseThrow(() -> line.mistake(
                        "%s is not a node; use 1 to %d, leader, follower or all".formatted(Text.quote(word), nodes)));
    }
}
