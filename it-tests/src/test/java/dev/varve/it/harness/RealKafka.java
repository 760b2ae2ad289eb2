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
        settings.put("node.id", 1);
        settings.put(
                "listeners",
                "PLAINTEXT://127.0.0.1:%d,CONTROLLER://127.0.0.1:%d".formatted(port, port + 1)
                        + (shared.containsKey("listeners") ? "," + shared.get("listeners") : ""));
        settings.put("controller.quorum.voters", "1@127.0.0.1:" + (port + 1));
        Path file = format(directory, settings, Uuid.randomUuid().toString());
        server = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(file.toString())), Time.SYSTEM);
        server.startup();
        eventually().until(this::isServing);
    }

    /** Writes a broker's {@code server.properties}, and formats its directory {@code data} beside that. */
    static Path format(Path directory, Map<String, Object> own, String clusterId) throws IOException {
        Map<String, Object> settings = new HashMap<>(own);
        // The default would take 128 MiB of the heap.
        settings.put("log.cleaner.dedupe.buffer.size", 2 << 20);
        settings.putAll(Map.of(
                "process.roles",
                "broker,controller",
                "controller.listener.names",
                "CONTROLLER",
                "log.dirs",
                directory.resolve("data")));
        Path file = Files.write(
                Files.createDirectories(directory).resolve("server.properties"),
                settings.entrySet().stream().map(Object::toString).toList());
        String[] format = {"format", "--cluster-id=" + clusterId, "--config", file.toString()};
        assertThat(StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream())))
                .isZero();
        return file;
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
