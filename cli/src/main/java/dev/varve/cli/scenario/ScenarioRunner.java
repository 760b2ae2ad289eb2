package dev.varve.cli.scenario;

import dev.varve.node.report.history.Story;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import dev.varve.replication.simulator.SimulatedNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Plays a scenario on the simulator. The scenario and the seed decide everything. */
public final class ScenarioRunner {
    /** After a step that changes something, so that followers hear of a commit and nodes link up. */
    private static final long PAUSE_MS = 250;

    private final List<Scenario.Topic> topics;
    private final ScenarioCluster cluster;
    private final ScenarioProducer producer;
    private final ScenarioObserver observer;

    private ScenarioRunner(Scenario scenario, long seed) {
        topics = scenario.topics();
        cluster = new ScenarioCluster(scenario, seed);
        producer = new ScenarioProducer(cluster);
        observer = new ScenarioObserver(cluster);
    }

    /** It goes on after an expectation has failed. Throws {@link ScenarioException} for a step that cannot be carried out. */
    public static Replay run(Scenario scenario, long seed) {
        ScenarioRunner runner = new ScenarioRunner(scenario, seed);
        List<Replay.Step> steps = new ArrayList<>();
        for (Scenario.Step step : scenario.steps()) {
            try {
                steps.add(runner.play(step));
            } catch (StepFailedException e) {
                throw new ScenarioException(step.line(), String.valueOf(e.getMessage()));
            }
        }
        List<Boolean> held =
                steps.stream().map(Replay.Step::held).filter(Objects::nonNull).toList();
        return new Replay(
                scenario.title(), seed, SimulatedNode.EPOCH_MS, held.size(), Collections.frequency(held, false), steps);
    }

    private Replay.Step play(Scenario.Step step) {
        List<String> results = new ArrayList<>();
        Boolean held = null;
        if (step.action() instanceof Action.Expectation expectation) {
            ExpectationChecker checker = new ExpectationChecker(cluster, producer, observer);
            results.addAll(forEach(step, topic -> checker.objections(expectation, topic)));
            held = results.isEmpty();
        } else {
            results.addAll(perform(step));
        }
        for (SimulatedNode node : cluster.nodes) {
            node.failures.stream()
                    .map(Failures::describe)
                    .distinct()
                    .forEach(failure -> results.add("A replica on node %d has failed: %s".formatted(node.id, failure)));
            node.failures.clear();
        }
        producer.noteLosses();
        List<Replay.Partition> partitions = IntStream.range(0, cluster.partitions.size())
                .mapToObj(observer::look)
                .toList();
        List<Story> history = IntStream.range(0, cluster.partitions.size())
                .mapToObj(observer::news)
                .filter(story -> !story.entries().isEmpty())
                .toList();
        return new Replay.Step(
                step.line(),
                step.text(),
                step.note(),
                cluster.wallClockMs(),
                held,
                results.stream().map(Text::oneLine).toList(),
                history,
                partitions);
    }

    private List<String> perform(Scenario.Step step) {
        Action action = step.action();
        if (action instanceof Action.Wait wait) {
            cluster.advance(wait.ms());
            return List.of();
        } else if (action instanceof Action.Read read) {
            return forEach(step, topic -> read(read.node(), topic));
        } else if (action instanceof Action.Show) {
            return forEach(
                    step,
                    topic -> cluster.holders(topic).stream()
                            .map(node -> observer.describe(node, topic))
                            .toList());
        } else if (action instanceof Action.Explain explain) {
            return forEach(step, topic -> observer.explain(topic, explain.offset()));
        }
        List<String> results = change(step);
        cluster.advance(PAUSE_MS);
        return results;
    }

    private List<String> change(Scenario.Step step) {
        Action action = step.action();
        if (action instanceof Action.Write write) {
            return producer.write(write, step.topics());
        } else if (action instanceof Action.EndTransaction end) {
            return producer.end(end);
        } else if (action instanceof Action.Fault fault) {
            return List.of(
                    new ScenarioFaults(cluster).inject(fault, step.topics().get(0)));
        } else if (action instanceof Action.Configure configure) {
            step.topics().forEach(topic -> cluster.controller.configure(topic, configure.settings()));
        } else if (action instanceof Action.Reassign reassign) {
            step.topics().forEach(topic -> cluster.controller.reassign(topic, reassign.nodes()));
        } else {
            // The nodes link up first, so that node 1 leads whatever the seed.
            cluster.nodes.forEach(SimulatedNode::start);
            cluster.advance(PAUSE_MS);
            step.topics().forEach(topic -> cluster.controller.create(topics.get(topic), topic));
            step.topics().forEach(cluster::awaitLeader);
        }
        return List.of();
    }

    private List<String> read(NodeChoice choice, int topic) {
        List<SimulatedNode> nodes = cluster.findReplicas(choice, topic);
        return nodes.isEmpty()
                ? List.of("No running node has that role.")
                : nodes.stream()
                        .map(node -> Reading.of(cluster, node, topic).describe(node.id))
                        .toList();
    }

    private List<String> forEach(Scenario.Step step, IntFunction<List<String>> sentences) {
        return step.topics().stream()
                .flatMap(topic -> sentences.apply(topic).stream().map(sentence -> cluster.about(topic, sentence)))
                .toList();
    }
}
