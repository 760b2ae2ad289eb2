package dev.varve.it.harness;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/**
 * One Apache Kafka broker in combined mode in the test's JVM, to compare with. Listeners in its settings come on top
 * of its own two.
 */
public final class RealKafka implements AutoCloseable {
    public final int port = FreePorts.reserve(2);
    private final KafkaRaftServer server;

    public RealKafka(Path directory, Map<String, Object> shared) throws IOException {
        Map<String, Object> settings = new HashMap<>(shared);
        // The default would take 128 MiB of the test's heap.
        settings.put("log.cleaner.dedupe.buffer.size", 2 << 20);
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
        String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config", file.toString()};
        assertThat(StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream())))
                .isZero();
        server = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(file.toString())), Time.SYSTEM);
        server.startup();
        eventually().until(this::isServing);
    }

    @Override
    public void close() {
        server.shutdown();
        server.awaitShutdown();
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
