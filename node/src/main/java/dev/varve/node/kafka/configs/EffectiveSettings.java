package dev.varve.node.kafka.configs;

import static java.util.stream.Collectors.joining;

import dev.varve.node.config.Address;
import dev.varve.node.config.Listener;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.ProcessRoles;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.coordinator.transaction.TransactionsTopic;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.replication.state.DiskBudget;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** The values in force for a node's settings that have no constant default. Kafka always gives one for these, and tools parse it. */
record EffectiveSettings(ServerConfig config, MetadataImage image) {
    private static final long HOUR_MS = 3_600_000;

    /** For a setting that nobody has set under this name. */
    Optional<String> whenUnset(String name) {
        Object value = switch (name) {
            case "node.id", "broker.id" -> config.nodeId();
            case "process.roles" -> isBrokerOnly() ? "broker" : "broker,controller";
            case "listeners" -> eachListener(listener -> listener.name() + "://" + listener.bound());
            case "listener.security.protocol.map" ->
                eachListener(listener -> listener.name() + ":" + protocolOf(listener));
            case "controller.listener.names" -> config.peerListener().name();
            case "controller.quorum.voters" ->
                new TreeMap<>(config.quorum().voters())
                        .entrySet().stream()
                                .map(voter -> voter.getKey() + "@" + voter.getValue())
                                .collect(joining(","));
            case "security.inter.broker.protocol" -> protocolOf(config.peerListener());
            case "log.dir", "log.dirs" ->
                config.dataDirectories().stream().map(Path::toString).collect(joining(","));
            case "default.replication.factor" -> image.defaultReplicas();
            case "log.retention.hours" -> inHours(TopicSetting.RETENTION_MS);
            case "log.roll.hours" -> inHours(TopicSetting.SEGMENT_MS);
            case "log.roll.jitter.hours" -> inHours(TopicSetting.SEGMENT_JITTER_MS);
            case NodeDefaults.DISK_BUDGET -> DiskBudget.UNSET;
            case "log.cleaner.enable" -> true;
            case "remote.log.storage.system.enable" -> false;
            case "connections.max.reauth.ms" -> 0;
            case "authorizer.class.name",
                    "controller.quorum.bootstrap.servers",
                    "sasl.mechanism.inter.broker.protocol" -> "";
            default -> null;
        };
        return Optional.ofNullable(value).map(String::valueOf);
    }

    /** For the settings whose value in the file may not be the one in force. */
    Optional<String> overriding(String name) {
        return switch (name) {
            case "offsets.topic.replication.factor" -> Optional.of(replicasOf(OffsetsTopic.of(config.groups())));
            case "transaction.state.log.replication.factor" ->
                Optional.of(replicasOf(TransactionsTopic.of(config.transactions())));
            default -> Optional.empty();
        };
    }

    private String replicasOf(CoordinatorTopic internal) {
        int whenMade = Math.max(
                image.defaultReplicas(),
                Math.min(internal.replicationFactor(), image.brokers().size()));
        return String.valueOf(image.topic(internal.name())
                .map(topic -> topic.targetOf(0).size())
                .orElse(whenMade));
    }

    /** A list of bare addresses does not say who is in it, so there the node has both roles unless it lacks the listener. */
    private boolean isBrokerOnly() {
        Map<Integer, Address> voters = config.quorum().voters();
        return config.roles() == ProcessRoles.BROKER || !(voters.isEmpty() || voters.containsKey(config.nodeId()));
    }

    /** Rounded up, so that a short limit does not read as 0. */
    private long inHours(TopicSetting setting) {
        long ms = new TopicSettings(Map.of(), image.defaultsFor(config)).number(setting);
        return ms <= 0 ? ms : Math.min(Integer.MAX_VALUE, (ms - 1) / HOUR_MS + 1);
    }

    private String eachListener(Function<Listener, String> entry) {
        return Stream.concat(config.clientListeners().stream(), Stream.of(config.peerListener()))
                .map(entry)
                .collect(joining(","));
    }

    private static String protocolOf(Listener listener) {
        return (listener.protection().mechanisms().isEmpty() ? "" : "SASL_")
                + (listener.protection().tls() == null ? "PLAINTEXT" : "SSL");
    }
}
