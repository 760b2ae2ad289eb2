package dev.varve.cli.bench;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.TopicOption;
import dev.varve.node.config.Units;
import dev.varve.node.controller.TopicNames;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The topic that {@code varve bench} writes to: the user's, or one of its own that it deletes even on Ctrl-C. */
final class BenchTopic {
    private static final int DEFAULT_PARTITIONS = 12;

    record InUse(String name, Runnable release) implements AutoCloseable {
        @Override
        public void close() {
            release.run();
        }
    }

    @Option(
            names = "--topic",
            paramLabel = "TOPIC",
            description = "Writes to this topic, which keeps the records (default: a new one, deleted afterwards).")
    private @Nullable String given;

    @Option(names = "--partitions", paramLabel = "N", description = "Of the new topic (default: 12).")
    private @Nullable Integer partitions;

    @Option(
            names = "--replication-factor",
            paramLabel = "N",
            description = "Of the new topic (default: 3, or every node).")
    private @Nullable Short replicas;

    @Option(
            names = "--config",
            paramLabel = "NAME=VALUE",
            description = "A setting of the new topic, such as flush.messages=1.")
    private Map<String, String> settings = new LinkedHashMap<>();

    InUse open(ClusterOptions cluster, Map<String, Object> clientSettings)
            throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(clientSettings)) {
            if (given != null) {
                if (partitions != null || replicas != null || !settings.isEmpty()) {
                    throw new CommandException(
                            "--partitions, --replication-factor and --config are for a new topic, and not for --topic");
                }
                TopicNames.requireLegal(given);
                if (!cluster.await(admin.listTopics().names()).contains(given)) {
                    throw TopicOption.unknown(given);
                }
                return new InUse(given, () -> {});
            }
            String name = "varve-bench-" + UUID.randomUUID().toString().substring(0, 8);
            short factor = replicas != null
                    ? replicas
                    : (short) Math.min(
                            3, cluster.await(admin.describeCluster().nodes()).size());
            NewTopic topic = new NewTopic(
                    name, Optional.of(Objects.requireNonNullElse(partitions, DEFAULT_PARTITIONS)), Optional.of(factor));
            cluster.await(admin.createTopics(List.of(topic.configs(Units.expand(settings))))
                    .all());
            Thread onSignal = new Thread(() -> delete(clientSettings, name), "varve-stop");
            Runtime.getRuntime().addShutdownHook(onSignal);
            return new InUse(name, () -> {
                try {
                    Runtime.getRuntime().removeShutdownHook(onSignal);
                } catch (IllegalStateException alreadyStopping) {
                    return;
                }
                delete(clientSettings, name);
            });
        }
    }

    private static void delete(Map<String, Object> clientSettings, String name) {
        try (Admin admin = Admin.create(clientSettings)) {
            admin.deleteTopics(List.of(name)).all().get();
        } catch (ExecutionException | InterruptedException e) {
            System.err.println("varve: could not delete the topic " + name);
        }
    }
}
