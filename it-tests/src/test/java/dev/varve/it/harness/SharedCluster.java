package dev.varve.it.harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * One cluster of three nodes for all tests that stop no node. They run at the same time, so each uses topics of its
 * own.
 */
public final class SharedCluster implements ParameterResolver {
    public static final int OFFSET_PARTITIONS = 3;
    public static final Map<String, Object> QUICK_GROUPS = Map.of(
            "group.initial.rebalance.delay.ms",
            0,
            "offsets.topic.num.partitions",
            OFFSET_PARTITIONS,
            "transaction.state.log.num.partitions",
            3);

    private static final Map<String, Object> QUICK_HEARTBEATS = Map.of(
            "group.consumer.heartbeat.interval.ms", 100,
            "group.consumer.min.heartbeat.interval.ms", 100,
            "group.consumer.assignment.interval.ms", 0);

    private record Running(Path directory, Cluster cluster) implements AutoCloseable {
        static Running start() {
            try {
                Path directory = Files.createTempDirectory("varve-it");
                Cluster cluster = new Cluster(directory, 3);
                cluster.nodes.forEach(node -> node.settings.putAll(QUICK_GROUPS));
                cluster.nodes.forEach(node -> node.settings.putAll(QUICK_HEARTBEATS));

                return new Running(directory, cluster.start());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void close() throws IOException {
            cluster.close();
            Trees.delete(directory);
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Cluster.class;
    }

    @Override
    public Cluster resolveParameter(ParameterContext parameter, ExtensionContext context) {
        return context.getRoot()
                .getStore(ExtensionContext.Namespace.GLOBAL)
                .getOrComputeIfAbsent(Running.class, key -> Running.start(), Running.class)
                .cluster();
    }
}
