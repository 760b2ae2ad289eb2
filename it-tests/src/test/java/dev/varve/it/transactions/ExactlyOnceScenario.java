package dev.varve.it.transactions;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Scenario;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Exactly-once applications process a steady input. Each round kills a node, and then every application. In the end a
 * {@code read_committed} consumer must have seen each one's result for each record once.
 */
public final class ExactlyOnceScenario {
    private static final int KEYS = 7;
    private static final int RECORDS_PER_STEP = 50;

    /** One process, and the topics that it writes. */
    private record Application(ProcessBuilder command, List<String> outputs) {}

    private final Cluster cluster;
    private final Path directory;
    private final List<Application> applications = new ArrayList<>();
    private final List<Process> running = new ArrayList<>();
    private final Map<String, List<String>> results = new TreeMap<>();
    private int written;

    /** Node 1 is killed first, and coordinates the copy loops' transactions and the Streams application's group. */
    ExactlyOnceScenario(Cluster cluster, Path directory) throws IOException {
        this.cluster = cluster;
        this.directory = directory;
        Path python = Processes.pythonWith("confluent_kafka", "python3-confluent-kafka");
        cluster.nodes.forEach(node -> node.settings.putAll(SharedCluster.QUICK_GROUPS));
        Server first = cluster.start().node(1);
        applications.add(new Application(
                java(
                        System.getProperty("java.class.path"),
                        JavaApplications.class.getName(),
                        cluster.bootstrap(),
                        cluster.groupCoordinatedBy(first, "counter"),
                        directory.resolve("streams"),
                        cluster.transactionalIdCoordinatedBy(first, "copier")),
                List.of("streams", "copier")));
        applications.add(new Application(
                Processes.command(
                        python,
                        Processes.ROOT.resolve("it-tests/src/test/resources/python/copy_exactly_once.py"),
                        cluster.bootstrap(),
                        cluster.transactionalIdCoordinatedBy(first, "python")),
                List.of("python")));
    }

    /** {@code it-tests/exactly-once}. The arguments are the number of rounds and Flink's class path. */
    public static void main(String[] arguments) throws IOException {
        Scenario.runAndExit("exactly-once", (cluster, directory) -> {
            ExactlyOnceScenario scenario = new ExactlyOnceScenario(cluster, directory);
            scenario.applications.add(new Application(
                    java(
                            arguments[1],
                            Processes.ROOT.resolve("it-tests/flink/FlinkCopy.java"),
                            cluster.bootstrap(),
                            directory.resolve("flink")),
                    List.of("flink")));
            scenario.run(Integer.parseInt(arguments[0]));
            return "each of %s has exactly one result for each of %d records"
                    .formatted(scenario.results.keySet(), scenario.written);
        });
    }

    private static ProcessBuilder java(String classPath, Object... arguments) {
        ProcessBuilder builder = Processes.command(Path.of(System.getProperty("java.home"), "bin", "java"), arguments);
        builder.environment().put("CLASSPATH", classPath);
        builder.command().addAll(1, List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"));
        return builder;
    }

    void run(int rounds) throws Exception {
        cluster.createTopic("input", 1, Map.of());
        for (String output :
                applications.stream().flatMap(each -> each.outputs().stream()).toList()) {
            cluster.createTopic(output, 3, Map.of());
            results.put(output, new ArrayList<>());
        }
        try (var producer = cluster.producer(Map.of());
                var consumer = cluster.consumer(Map.of("isolation.level", "read_committed"))) {
            consumer.assign(results.keySet().stream()
                    .flatMap(topic -> IntStream.range(0, 3).mapToObj(index -> new TopicPartition(topic, index)))
                    .toList());
            startApplications();
            awaitProgress(producer, consumer);
            for (int round = 0; round < rounds; round++) {
                cluster.node(1 + round % cluster.nodes.size()).kill();
                awaitProgress(producer, consumer);
                killApplications();
                if (round < rounds - 1) {
                    cluster.start();
                }
                startApplications();
                awaitProgress(producer, consumer);
            }
            awaitResults(written, consumer, () -> {});
        } finally {
            killApplications();
        }
        assertEachResultOnce();
    }

    private void startApplications() throws IOException {
        for (Application application : applications) {
            running.add(application
                    .command()
                    .redirectErrorStream(true)
                    .redirectOutput(
                            ProcessBuilder.Redirect.appendTo(logOf(application).toFile()))
                    .start());
        }
    }

    private Path logOf(Application application) {
        return directory.resolve(application.outputs().get(0) + ".log");
    }

    private void killApplications() {
        running.forEach(process -> process.destroyForcibly().onExit().join());
        running.clear();
    }

    /** Keeps writing, so that whatever comes next finds transactions under way. */
    private void awaitProgress(Producer<String, String> producer, Consumer<String, String> consumer) {
        awaitResults(written + RECORDS_PER_STEP, consumer, () -> {
            var unused = producer.send(new ProducerRecord<>("input", "k" + written % KEYS, Integer.toString(written)));
            written++;
        });
    }

    private void awaitResults(int count, Consumer<String, String> consumer, Runnable eachTime) {
        eventually()
                .pollInterval(Duration.ofMillis(10))
                .until(
                        () -> {
                            eachTime.run();
                            consumer.poll(Duration.ZERO)
                                    .forEach(record ->
                                            results.get(record.topic()).add(record.value()));
                            for (int index = 0; index < running.size(); index++) {
                                if (!running.get(index).isAlive()) {
                                    throw new AssertionError("an application has ended:\n"
                                            + Files.readString(logOf(applications.get(index))));
                                }
                            }
                            return results.entrySet().stream()
                                    .filter(output -> output.getValue().size() < count)
                                    .map(Map.Entry::getKey)
                                    .toList();
                        },
                        List::isEmpty);
    }

    private void assertEachResultOnce() {
        results.forEach((output, values) -> assertThat(values.stream().sorted())
                .as(output)
                .containsExactlyElementsOf(IntStream.range(0, written)
                        .mapToObj(number -> output.equals("streams")
                                ? "k%d=%d".formatted(number % KEYS, number / KEYS + 1)
                                : Integer.toString(number))
                        .sorted()
                        .toList()));
    }
}
