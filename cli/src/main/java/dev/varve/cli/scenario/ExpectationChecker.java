package dev.varve.cli.scenario;

import dev.varve.node.report.history.Story;
import dev.varve.node.util.HumanFormat;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.simulator.SimulatedNode;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Compares a scenario's expectations with the cluster. */
record ExpectationChecker(ScenarioCluster cluster, ScenarioProducer producer, ScenarioObserver observer) {
    /** Says what is the case instead. Empty if the expectation holds. */
    List<String> objections(Action.Expectation expectation, int topic) {
        if (expectation instanceof Action.ExpectLeader expected) {
            Optional<Integer> leader = cluster.leader(topic).map(node -> node.id);
            return unless(
                    leader.map(expected.nodes()::contains)
                            .orElse(expected.nodes().isEmpty()),
                    leader.map(id -> "Node " + id + " leads.").orElse("No node leads."));
        } else if (expectation instanceof Action.ExpectDoubt expected) {
            List<Integer> nodes = cluster.nodes.stream()
                    .filter(node -> node.status(topic).inDoubt())
                    .map(node -> node.id)
                    .toList();
            return unless(
                    Set.copyOf(nodes).equals(Set.copyOf(expected.nodes())),
                    "In doubt: " + (nodes.isEmpty() ? "none" : HumanFormat.nodes(nodes)) + ".");
        } else if (expectation instanceof Action.ExpectLost expected) {
            List<String> lost = producer.lostFrom(topic);
            return cluster.leaderOf(topic).isEmpty()
                    ? List.of("No node leads, so it is not known what is lost.")
                    : unless(lost.equals(expected.records()), "Lost: " + Reading.list(lost) + ".");
        } else if (expectation instanceof Action.ExpectAcknowledged expected) {
            Optional<String> failure = producer.failureIn(topic);
            return unless(
                    failure.isEmpty() == expected.acknowledged(), failure.orElse("The last write was acknowledged."));
        } else if (expectation instanceof Action.ExpectRecords expected) {
            return onEach(expected.node(), topic, node -> {
                Reading reading = Reading.of(cluster, node, topic);
                return unless(
                        reading.problem() == null && reading.texts().equals(expected.records()),
                        reading.describe(node.id));
            });
        } else if (expectation instanceof Action.ExpectHistory expected) {
            return expected.node() == null
                    ? history(expected, topic, entry -> true, "The history")
                    : onEach(
                            expected.node(),
                            topic,
                            node -> history(
                                    expected,
                                    topic,
                                    entry -> entry.nodes().contains(node.id),
                                    "The history of node " + node.id));
        }
        Action.ExpectFigure expected = (Action.ExpectFigure) expectation;
        return onEach(expected.node(), topic, node -> figure(expected, node, topic));
    }

    private List<String> onEach(NodeChoice choice, int topic, Function<SimulatedNode, List<String>> check) {
        List<SimulatedNode> nodes = cluster.findReplicas(choice, topic);
        return nodes.isEmpty()
                ? List.of("No running node has that role.")
                : nodes.stream().flatMap(node -> check.apply(node).stream()).toList();
    }

    private List<String> history(
            Action.ExpectHistory expected, int topic, Predicate<Story.Entry> counts, String whose) {
        Optional<Story.Entry> found = observer.story(topic).entries().stream()
                .filter(entry -> entry.kind() == expected.kind() && entry.text().contains(expected.words()))
                .filter(counts)
                .findFirst();
        return unless(
                found.isPresent() == expected.present(),
                found.map(entry -> whose + " has: " + entry.text()).orElse(whose + " has no such entry."));
    }

    private List<String> figure(Action.ExpectFigure expected, SimulatedNode node, int topic) {
        Action.Figure figure = expected.figure();
        Optional<String> absence = cluster.absence(node, topic);
        // Files can be counted on a node that does not run.
        if (absence.isPresent() && figure != Action.Figure.BYTES && figure != Action.Figure.SEGMENTS) {
            return List.of("Node %d %s.".formatted(node.id, absence.get()));
        }
        long oldestMs = 0;
        if (figure == Action.Figure.OLDEST) {
            Reading reading = Reading.of(cluster, node, topic);
            if (reading.records().isEmpty()) {
                return List.of(reading.describe(node.id));
            }
            oldestMs = cluster.wallClockMs() - reading.records().get(0).timestamp();
        }
        ReplicaStatus status = node.status(topic);
        long actual = switch (figure) {
            case LOG_START -> status.logStart();
            case COMMIT -> status.commitOffset();
            case END -> status.endOffset();
            case EPOCH -> status.epoch();
            case HOLES -> status.holes().size();
            case SEGMENTS -> node.segmentFiles(topic).size();
            case BYTES ->
                node.segmentFiles(topic).values().stream()
                        .mapToLong(Long::longValue)
                        .sum();
            case OLDEST -> oldestMs;
        };
        return unless(
                expected.comparison().holds(actual, expected.value()),
                "On node %d, %s is %s."
                        .formatted(
                                node.id,
                                figure.word(),
                                figure == Action.Figure.OLDEST ? HumanFormat.duration(actual) : Long.toString(actual)));
    }

    private static List<String> unless(boolean holds, String instead) {
        return holds ? List.of() : List.of(instead);
    }
}
