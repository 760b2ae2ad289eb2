package dev.varve.it.grow;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.varve.cli.chaos.ChaosWorkload;
import dev.varve.cli.chaos.FinalHistories;
import dev.varve.cli.chaos.WorkloadTopic;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.Tool;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.Utils;

/**
 * Under load, one process grows to three and to five, and the first three are replaced at new addresses. A node is
 * killed as soon as the controller has logged that it has begun a step. No settings file is ever edited.
 */
public final class GrowthScenario {
    private static final int NODES = 8;

    // What the controller logs when it has begun a step.
    private static final String VOTERS_CHANGE = "are to vote on the metadata";
    private static final String REPLICAS_MOVE = "is to have its voters on";

    private final Cluster cluster;
    private final Random random;
    private final long startNanos = System.nanoTime();

    private GrowthScenario(Cluster cluster, long seed) {
        this.cluster = cluster;
        this.random = new Random(seed);
    }

    public static void main(String[] arguments) throws IOException {
        long seed = arguments.length > 0 ? Long.parseLong(arguments[0]) : new Random().nextInt(1_000_000);
        Path directory = Files.createTempDirectory("varve-grow");
        System.out.printf("Seed %d, in %s%n", seed, directory);
        Runtime.getRuntime()
                .addShutdownHook(new Thread(
                        () -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly)));
        try (Cluster cluster = new Cluster(directory, 1)) {
            new GrowthScenario(cluster, seed).run(seed);
        } catch (Exception | AssertionError e) {
            e.printStackTrace();
            System.out.println("Failed. The logs and the data are in " + directory);
            System.exit(1);
        }
        Utils.delete(directory.toFile());
        System.exit(0); // The workload's clients would keep the JVM alive.
    }

    private void run(long seed) throws Exception {
        IntStream.range(1, NODES).forEach(more -> cluster.addBroker());
        cluster.nodes.forEach(node -> node.ownProcess = true);
        cluster.node(1).start();
        cluster.node(1).awaitServing();
        try (ChaosWorkload workload = new ChaosWorkload(cluster.bootstrap(), seed, WorkloadTopic.STANDARD)) {
            workload.start(1);

            join(2, 3);
            interrupt(VOTERS_CHANGE, null, "add-voter", 2);
            interrupt(VOTERS_CHANGE, 3, "add-voter", 3);
            interrupt(REPLICAS_MOVE, anyOf(1, 2, 3), "rebalance", "--replication-factor", 3);
            expectVoters(1, 2, 3);

            join(4, 5);
            interrupt(VOTERS_CHANGE, 4, "add-voter", 4);
            interrupt(VOTERS_CHANGE, null, "add-voter", 5);
            interrupt(REPLICAS_MOVE, anyOf(1, 2, 3, 4, 5), "rebalance");
            expectVoters(1, 2, 3, 4, 5);

            replaceTheFirstThree();
            restartAll();

            FinalHistories result =
                    FinalHistories.of(workload, running().stream().collect(toMap(node -> node.id, node -> node.data)));
            assertThat(result.violations()).isEmpty();
            assertThat(result.acknowledged()).isPositive();
            say("Nothing is lost: %d writes were acknowledged, and the longest wait was %d ms"
                    .formatted(result.acknowledged(), result.longestWaitMs()));
        }
    }

    private void replaceTheFirstThree() throws Exception {
        join(6);
        complete("add-voter", 6);
        interrupt(REPLICAS_MOVE, 1, "remove", 1);
        assertThat(cluster.node(1).awaitHalt()).contains("removed from the cluster");

        join(7);
        complete("add-voter", 7);
        interrupt(VOTERS_CHANGE, null, "remove", 2);
        assertThat(cluster.node(2).awaitHalt()).contains("removed from the cluster");

        say("Node 3 dies for good");
        cluster.node(3).kill();
        join(8);
        interrupt(REPLICAS_MOVE, 8, "remove", 3);
        complete("add-voter", 8);
        expectVoters(4, 5, 6, 7, 8);

        say("Node 3 comes back with its old disk");
        cluster.node(3).start();
        assertThat(cluster.node(3).awaitHalt()).contains("removed from the cluster");
    }

    /** Nodes 4 and 5 were told only of nodes that are gone by now. */
    private void restartAll() throws Exception {
        say("Killing and restarting all nodes");
        List<Server> all = running();
        all.forEach(Server::kill);
        for (Server node : all) {
            node.start();
        }
        expectVoters(4, 5, 6, 7, 8);
    }

    /** Starts blank nodes, whose first contacts are the nodes that run now. */
    private void join(int... ids) throws IOException {
        String contacts =
                running().stream().map(node -> "127.0.0.1:" + (node.port + 1)).collect(joining(","));
        for (int id : ids) {
            say("Starting node " + id);
            Server node = cluster.node(id);
            node.settings.remove("controller.quorum.voters");
            node.settings.put("process.roles", "broker,controller");
            node.settings.put("controller.quorum.bootstrap.servers", contacts);
            node.start();
        }
        IntStream.of(ids).forEach(id -> cluster.node(id).awaitServing());
    }

    /**
     * Runs a {@code varve cluster} command, kills a node once a controller has logged a text, starts that node again,
     * and repeats the command if it has failed.
     *
     * @param victim null for that controller
     */
    private void interrupt(String begun, Integer victim, Object... command) throws Exception {
        List<Server> nodes = running();
        List<Long> before = nodes.stream().map(node -> timesLogged(node, begun)).toList();
        CompletableFuture<Void> done =
                CompletableFuture.runAsync(() -> complete(command), task -> new Thread(task).start());
        Server controller = eventually()
                .pollInterval(Duration.ofMillis(5))
                .until(
                        () -> nodes.stream()
                                .filter(node -> timesLogged(node, begun) > before.get(nodes.indexOf(node)))
                                .findFirst(),
                        Optional::isPresent)
                .orElseThrow();
        Server killed = victim == null ? controller : cluster.node(victim);
        killed.kill();
        say("  killed node " + killed.id + (killed.equals(controller) ? ", the controller" : "")
                + (done.isDone() ? ", after the command had ended" : ""));
        killed.start();
        done.join();
        eventually().until(killed::log, log -> log.contains("serves clients on") || !killed.isRunning());
    }

    /** Does what an operator would do: runs the command again until it succeeds. */
    private void complete(Object... command) {
        say("varve cluster " + Stream.of(command).map(String::valueOf).collect(joining(" ")));
        eventually().pollInterval(Duration.ofSeconds(1)).until(() -> {
            Processes.Result result = cluster.varve(
                    "", Stream.concat(Stream.of("cluster"), Stream.of(command)).toArray());
            if (result.status() != 0) {
                say("  again, after: " + result.errors().strip());
            }
            return result.status() == 0;
        });
    }

    private void expectVoters(Integer... ids) throws IOException {
        eventually().pollInterval(Duration.ofMillis(500)).untilAsserted(() -> {
            JsonNode status = Tool.json(0, "cluster", "status", "--bootstrap-server", cluster.bootstrap());
            assertThat(status.get("voters")).map(JsonNode::asInt).containsExactly(ids);
            assertThat(status.get("nodes")).map(node -> node.get("id").asInt()).containsExactly(ids);
        });
        say("Healthy, with the voters " + List.of(ids));
    }

    private List<Server> running() {
        return cluster.nodes.stream().filter(Server::isRunning).toList();
    }

    private int anyOf(int... ids) {
        return ids[random.nextInt(ids.length)];
    }

    private static long timesLogged(Server node, String text) {
        try {
            return Pattern.compile(text, Pattern.LITERAL)
                    .matcher(node.log())
                    .results()
                    .count();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void say(String text) {
        System.out.printf(
                "%4d s  %s%n", Duration.ofNanos(System.nanoTime() - startNanos).toSeconds(), text);
    }
}
