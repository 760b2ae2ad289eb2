package dev.varve.cli.scenario;

import dev.varve.node.util.HumanFormat;
import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.NamedPartition;
import dev.varve.replication.simulator.SimulatedMetadata;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.simulator.Simulator;
import dev.varve.replication.state.HistoryLog;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The simulated cluster of one scenario. Each topic has one partition, so a topic's index is that of its partition. */
final class ScenarioCluster extends Simulator {
    /** As long as Kafka's clients wait for an answer. */
    static final long CLIENT_TIMEOUT_MS = 30_000;

    /** Some seconds of work. Only settings that keep a replica busy through a long wait get here. */
    private static final long MAX_EVENTS = 2_000_000;

    final ScenarioController controller;

    /** The history of each node's last run, while its file is as that run left it. */
    final Map<Integer, HistoryLog> histories = new TreeMap<>();

    ScenarioCluster(Scenario scenario, long seed) {
        super(seed, 1, scenario.nodes(), partitionsOf(scenario.topics()), ScenarioController.configOf(Map.of(), 0));
        controller = new ScenarioController(this);
        onDirectoryOpened = (node, directory) -> {
            histories.put(node.id, directory.history());
            controller.onStarted(node);
        };
    }

    private static List<NamedPartition> partitionsOf(List<Scenario.Topic> topics) {
        return IntStream.range(0, topics.size())
                .mapToObj(index -> new NamedPartition(topics.get(index).name(), new PartitionId(new UUID(7, index), 0)))
                .toList();
    }

    @Override
    protected SimulatedMetadata metadata() {
        return controller;
    }

    String nameOf(int topic) {
        return partitions.get(topic).topic();
    }

    /** Prefixes a sentence with its topic, if there are several. */
    String about(int topic, String sentence) {
        return partitions.size() == 1 ? sentence : nameOf(topic) + ": " + sentence;
    }

    /** The time on a clock that no fault has skewed. */
    long wallClockMs() {
        return SimulatedNode.EPOCH_MS + scheduler.nowMs();
    }

    void advance(long durationMs) {
        if (scheduler.runUntil(() -> scheduler.eventsScheduled() > MAX_EVENTS, durationMs)) {
            throw new StepFailedException(
                    "the cluster is too busy to simulate for so long, and has stopped after %s; wait less"
                            .formatted(HumanFormat.duration(scheduler.nowMs())));
        }
    }

    /** The leader that a client would reach. */
    Optional<SimulatedNode> leader(int topic) {
        return leaderOf(topic).filter(SimulatedNode::isResponsive);
    }

    /** Waits as a client would. */
    Optional<SimulatedNode> awaitLeader(int topic) {
        scheduler.runUntil(() -> leader(topic).isPresent(), CLIENT_TIMEOUT_MS);
        return leader(topic);
    }

    /** Empty if no node has that role now. */
    List<SimulatedNode> find(NodeChoice choice, int topic) {
        if (choice instanceof NodeChoice.Id id) {
            return List.of(node(id.id()));
        }
        return switch ((NodeChoice.Role) choice) {
            case LEADER -> leader(topic).stream().toList();
            case FOLLOWER ->
                holders(topic).stream()
                        .filter(node ->
                                node.isResponsive() && !node.status(topic).leading())
                        .limit(1)
                        .toList();
            case ALL -> nodes;
        };
    }

    /** Like {@link #find}, but "all" are only the nodes that are to have a replica. */
    List<SimulatedNode> findReplicas(NodeChoice choice, int topic) {
        return choice == NodeChoice.Role.ALL ? holders(topic) : find(choice, topic);
    }

    /** Why there is nothing to ask on a node, as the rest of a sentence about it. */
    Optional<String> absence(SimulatedNode node, int topic) {
        if (!node.isResponsive()) {
            return Optional.of(node.isUp() ? "is paused" : "is down");
        }
        return node.driverOf(topic).isPresent() ? Optional.empty() : Optional.of("has no replica open");
    }

    /** Runs until the answer. A node that gives none counts as timed out. */
    <T> ReplicaResult<T> ask(SimulatedNode node, int topic, Function<Consumer<ReplicaResult<T>>, Request> request) {
        return answersTo(node, topic, CLIENT_TIMEOUT_MS, request).stream()
                .findFirst()
                .orElse(new ReplicaResult.Refused<>(ReplicaError.TIMED_OUT));
    }

    /** For an answer other than {@code Done}. */
    static String reasonOf(ReplicaResult<?> answer) {
        if (answer instanceof ReplicaResult.Invalid<?> invalid) {
            return String.valueOf(invalid.cause().getMessage());
        }
        return answer instanceof ReplicaResult.Refused<?> refused
                ? HumanFormat.id(refused.reason()).replace('_', ' ')
                : answer.toString();
    }
}
