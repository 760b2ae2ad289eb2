package dev.varve.it.harness;

import static java.util.stream.Collectors.joining;

import dev.varve.node.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;

/** Apache Kafka's brokers in combined mode, as processes that can be killed. Each has a plain listener and one with SASL. */
public final class KafkaProcesses implements AutoCloseable {

    private final Path directory;
    private final List<Integer> ports;
    private final Map<Integer, Process> running = new HashMap<>();

    public KafkaProcesses(Path directory, int count, Map<String, Object> shared) throws IOException {
        this.directory = Files.createDirectories(directory);
        ports = IntStream.range(0, count).mapToObj(id -> FreePorts.reserve(3)).toList();
        String clusterId = Uuid.randomUuid().toString();
        for (int id = 0; id < count; id++) {
            Map<String, Object> settings = new HashMap<>(shared);
            int port = ports.get(id);
            settings.put(
                    "listeners",
                    "PLAINTEXT://127.0.0.1:%d,CONTROLLER://127.0.0.1:%d,SASL_PLAINTEXT://127.0.0.1:%d"
                            .formatted(port, port + 1, port + 2));
            settings.put(
                    "controller.quorum.voters",
                    IntStream.range(0, count)
                            .mapToObj(voter -> voter + "@127.0.0.1:" + (ports.get(voter) + 1))
                            .collect(joining(",")));
            settings.put("node.id", id);
            RealKafka.format(directory.resolve("broker-" + id), settings, clusterId);
            start(id);
        }
    }

    public String servers() {
        return ports.stream().map(port -> "127.0.0.1:" + port).collect(joining(","));
    }

    public String saslServers() {
        return ports.stream().map(port -> "127.0.0.1:" + (port + 2)).collect(joining(","));
    }

    public void start(int id) throws IOException {
        Path home = directory.resolve("broker-" + id);
        running.put(
                id,
                Processes.command(
                                Path.of(System.getProperty("java.home"), "bin", "java"),
                                "-Xmx512m",
                                "-XX:+UseSerialGC",
                                "-XX:TieredStopAtLevel=1",
                                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                                "-cp",
                                System.getProperty("java.class.path"),
                                "kafka.Kafka",
                                home.resolve("server.properties"))
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.appendTo(
                                home.resolve("log").toFile()))
                        .start());
    }

    public void kill(int id) {
        running.remove(id).destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        List.copyOf(running.keySet()).forEach(this::kill);
    }
}
