package dev.varve.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;

/** One Apache Kafka broker in combined mode, to compare with. Listeners in its settings come on top of its own two. */
public final class RealKafka implements AutoCloseable {
    public final int port = Ports.reserve(2);
    private final Process process;

    public RealKafka(Path directory, Map<String, Object> shared) throws IOException {
        Map<String, Object> settings = new HashMap<>(shared);
        settings.putAll(Map.of(
                "node.id",
                1,
                "process.roles",
                "broker,controller",
                "controller.listener.names",
                "CONTROLLER",
                "listeners",
                "PLAINTEXT://127.0.0.1:%d,CONTROLLER://127.0.0.1:%d".formatted(port, port + 1)
                        + (shared.containsKey("listeners") ? "," + shared.get("listeners") : ""),
                "controller.quorum.voters",
                "1@127.0.0.1:" + (port + 1),
                "log.dirs",
                directory.resolve("data")));
        Path file = Files.write(
                Files.createDirectories(directory).resolve("server.properties"),
                settings.entrySet().stream().map(Object::toString).toList());
        Processes.run(Processes.java(
                        "kafka.tools.StorageTool", "format", "--cluster-id=" + Uuid.randomUuid(), "--config", file))
                .lines();
        Path log = directory.resolve("kafka.log");
        process = Processes.java("kafka.Kafka", file)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        Processes.eventually()
                .failFast(() ->
                        assertThat(process.isAlive()).as(Files.readString(log)).isTrue())
                .until(() -> isServing());
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    private boolean isServing() {
        try (Wire wire = new Wire(port)) {
            return !wire.call(new MetadataRequestData(), 12, new MetadataResponseData())
                    .brokers()
                    .isEmpty();
        } catch (IOException notYet) {
            return false;
        }
    }
}
