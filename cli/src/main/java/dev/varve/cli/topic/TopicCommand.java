package dev.varve.cli.topic;

import static dev.varve.node.util.HumanFormat.count;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.TopicOption;
import dev.varve.cli.cluster.PartitionMoves;
import dev.varve.cli.output.Output;
import dev.varve.node.config.NameSuggester;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.Units;
import dev.varve.node.util.Json;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreateTopicsResult;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve topic}: the counterpart of kafka-topics.sh, and of kafka-configs.sh for topics. */
@Command(
        name = "topic",
        description = "Creates, lists, describes, alters and deletes topics.",
        footer = "%nExample: varve topic create orders")
public final class TopicCommand {
    /** The counts are null if the topic existed already. */
    record Created(
            String topic,
            boolean created,
            @Nullable Integer partitions,
            @Nullable Integer replicationFactor) {}

    @Command(
            name = "create",
            description = "Creates a topic.",
            footer = "%nExample: varve topic create orders --partitions 6 --config min.insync.replicas=2")
    void create(
            @Mixin ClusterOptions cluster,
            @Mixin TopicOption topic,
            @Option(names = "--partitions", paramLabel = "N", description = "Default: the node's num.partitions.")
                    Optional<Integer> partitions,
            @Option(
                            names = "--replication-factor",
                            paramLabel = "N",
                            description = "Default: the number of nodes, at most 3.")
                    Optional<Short> replicas,
            @Option(
                            names = "--config",
                            paramLabel = "NAME=VALUE",
                            description = "A topic setting, such as retention.ms=7d. May be repeated.")
                    @Nullable
                    Map<String, String> given,
            @Option(names = "--if-not-exists", description = "Succeed if the topic exists already.") boolean mayExist,
            @Mixin Output output)
            throws ExecutionException, InterruptedException {
        String name = topic.required();
        Map<String, String> settings = Units.expand(given == null ? Map.of() : given);
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            CreateTopicsResult result =
                    admin.createTopics(List.of(new NewTopic(name, partitions, replicas).configs(settings)));
            int replicationFactor = cluster.await(result.replicationFactor(name));
            int total = result.numPartitions(name).get();
            output.print(
                    new Created(name, true, total, replicationFactor),
                    "Created %s with %s of %s."
                            .formatted(name, count(total, "partition"), count(replicationFactor, "replica")));
            warnings(replicationFactor, result.config(name).get())
                    .forEach(warning -> System.err.println("Warning: " + warning));
            warnOfMissingGroups(admin, settings);
        } catch (ExecutionException e) {
            if (!(mayExist && e.getCause() instanceof TopicExistsException)) {
                throw e;
            }
            output.print(new Created(name, false, null, null), () -> {});
        }
    }

    /** A misspelt group holds every record. It is no error, since a topic is often made before its consumers run. */
    private static void warnOfMissingGroups(Admin admin, Map<String, String> settings) throws InterruptedException {
        List<String> named = TopicSettings.groupsIn(settings);
        try {
            List<String> known = named.isEmpty()
                    ? List.of()
                    : admin.listGroups().all().get().stream()
                            .map(GroupListing::groupId)
                            .toList();
            named.stream()
                    .filter(group -> !known.contains(group))
                    .forEach(group -> System.err.printf(
                            "Warning: the group %s does not exist, or you may not see it. Until it commits, retention.ms deletes nothing.%s%n",
                            Text.quote(group),
                            NameSuggester.closest(group, known)
                                    .map(other -> " Did you mean " + Text.quote(other) + "?")
                                    .orElse("")));
        } catch (ExecutionException e) {
            System.err.println(
                    "Warning: it is not known whether the groups of retention.groups exist: " + Failures.describe(e));
        }
    }

    private static List<String> warnings(int replicas, Config resolved) {
        List<String> warnings = new ArrayList<>();
        if (replicas == 2) {
            warnings.add(
                    "a majority of two replicas is both, so this topic takes no writes while either node is down.");
        }
        int minInSync = Integer.parseInt(
                resolved.get(TopicSetting.MIN_INSYNC_REPLICAS.key()).value());
        if (minInSync > replicas) {
            warnings.add("min.insync.replicas is %d, more than there are replicas, so acks=all waits for all of them."
                    .formatted(minInSync));
        }

        return warnings;
    }

    @Command(
            name = "alter",
            description =
                    "Changes a topic's settings or its replication factor, or adds partitions. 'varve explain --set' shows first what a change would delete.",
            footer = "%nExample: varve topic alter orders --config retention.ms=12h --delete-config retention.bytes")
    void alter(
            @Mixin PartitionMoves moves,
            @Mixin TopicOption topic,
            @Option(
                            names = {"--config", "--add-config", "--set"},
                            paramLabel = "NAME=VALUE",
                            description = "A setting to change. May be repeated.")
                    @Nullable
                    Map<String, String> given,
            @Option(
                            names = "--delete-config",
                            paramLabel = "NAME",
                            split = ",",
                            description = "A setting that goes back to its default.")
                    @Nullable
                    List<String> dropped,
            @Option(
                            names = "--partitions",
                            paramLabel = "N",
                            description = "The new number of partitions, which can only rise.")
                    Optional<Integer> partitions,
            @Option(
                            names = "--replication-factor",
                            paramLabel = "N",
                            description = "The new number of replicas, higher or lower.")
                    Optional<Integer> factor)
            throws ExecutionException, InterruptedException {
        String name = topic.required();
        List<AlterConfigOp> changes = new ArrayList<>();
        Units.expand(given == null ? Map.of() : given)
                .forEach((key, value) ->
                        changes.add(new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET)));
        Objects.requireNonNullElse(dropped, List.<String>of())
                .forEach(
                        key -> changes.add(new AlterConfigOp(new ConfigEntry(key, null), AlterConfigOp.OpType.DELETE)));
        if (factor.isPresent()) {
            if (!changes.isEmpty() || partitions.isPresent()) {
                throw topic.usageError("--replication-factor moves replicas, so give it in a command of its own");
            }
            moves.changeReplicationFactor(Optional.of(name), factor.get());
            return;
        }
        if (moves.hasOwnOptions()) {
            throw topic.usageError("--dry-run and --no-wait go only with --replication-factor");
        }
        if (changes.isEmpty() && partitions.isEmpty()) {
            throw topic.usageError(
                    "Nothing to change: give --config, --delete-config, --partitions or --replication-factor");
        }
        ClusterOptions cluster = moves.cluster;
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            Map<String, String> settings =
                    settingsOf(cluster, admin, Set.of(name)).getOrDefault(name, new TreeMap<>());
            if (partitions.isPresent()) {
                // The settings are checked first, so that a mistake in either half changes nothing.
                cluster.await(admin.incrementalAlterConfigs(
                                Map.of(resource(name), changes), new AlterConfigsOptions().validateOnly(true))
                        .all());
                cluster.await(admin.createPartitions(Map.of(name, NewPartitions.increaseTo(partitions.get())))
                        .all());
            }
            try {
                cluster.await(admin.incrementalAlterConfigs(Map.of(resource(name), changes))
                        .all());
            } catch (ExecutionException e) {
                if (partitions.isEmpty()) {
                    throw e;
                }
                throw new CommandException("%s now has %s, but the change of its settings has failed: %s"
                        .formatted(name, count(partitions.get(), "partition"), Failures.describe(e)));
            }
            // Computed locally, because the node that would describe the topic may not have the change yet.
            changes.forEach(change -> settings.compute(
                    change.configEntry().name(),
                    (key, old) -> change.opType() == AlterConfigOp.OpType.SET
                            ? TopicSettings.validateOne(
                                    key, change.configEntry().value())
                            : null));
            if (moves.output.isJson()) {
                Json.print(Map.of("topic", name, "settings", settings));
            } else {
                System.out.println("Altered " + name
                        + partitions
                                .map(total -> ", which now has " + count(total, "partition"))
                                .orElse("") + ".");
                TopicReport.printSettings(settings);
            }
            warnOfMissingGroups(admin, settings);
        }
    }

    @Command(name = "list", description = "Prints the topics' names.", footer = "%nExample: varve topic list")
    void list(@Mixin ClusterOptions cluster, @Mixin Output output) throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            Set<String> names = new TreeSet<>(cluster.await(admin.listTopics().names()));
            output.print(Map.of("topics", names), () -> names.forEach(System.out::println));
        }
    }

    @Command(
            name = "describe",
            description = "Shows a topic's settings, leaders and replicas, or every topic's.",
            footer = "%nExample: varve topic describe orders")
    void describe(@Mixin ClusterOptions cluster, @Mixin TopicOption topic, @Mixin Output output)
            throws ExecutionException, InterruptedException {
        Optional<String> only = topic.given();
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            Set<String> names = cluster.await(admin.listTopics().names());
            if (only.isPresent() && !names.contains(only.get())) {
                throw TopicOption.unknown(only.get());
            }
            Map<String, Map<String, String>> settings =
                    settingsOf(cluster, admin, only.map(Set::of).orElse(names));
            List<TopicReport> reports = new TreeMap<>(
                            admin.describeTopics(only.map(Set::of).orElse(names))
                                    .allTopicNames()
                                    .get())
                    .values().stream()
                            .map(each -> TopicReport.of(each, settings.getOrDefault(each.name(), Map.of())))
                            .toList();
            output.print(Map.of("topics", reports), () -> TopicReport.print(reports));
        }
    }

    /** Each topic's own settings, without defaults. */
    private static Map<String, Map<String, String>> settingsOf(ClusterOptions cluster, Admin admin, Set<String> topics)
            throws ExecutionException, InterruptedException {
        Map<String, Map<String, String>> all = new HashMap<>();
        cluster.await(admin.describeConfigs(
                                topics.stream().map(TopicCommand::resource).toList())
                        .all())
                .forEach((topic, config) -> config.entries().stream()
                        .filter(entry -> entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG)
                        .forEach(entry -> all.computeIfAbsent(topic.name(), unused -> new TreeMap<>())
                                .put(entry.name(), entry.value())));
        return all;
    }

    private static ConfigResource resource(String topic) {
        return new ConfigResource(ConfigResource.Type.TOPIC, topic);
    }

    @Command(
            name = "delete",
            description = "Deletes a topic and all its records.",
            footer = "%nExample: varve topic delete orders")
    void delete(
            @Mixin ClusterOptions cluster,
            @Mixin TopicOption topic,
            @Option(names = "--if-exists", description = "Succeed if there is no such topic.") boolean mayBeAbsent,
            @Mixin Output output)
            throws ExecutionException, InterruptedException {
        String name = topic.required();
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            cluster.await(admin.deleteTopics(List.of(name)).all());
            output.print(Map.of("topic", name, "deleted", true), "Deleted " + name + ".");
        } catch (ExecutionException e) {
            if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
                throw e;
            }
            if (!mayBeAbsent) {
                throw TopicOption.unknown(name);
            }
            output.print(Map.of("topic", name, "deleted", false), () -> {});
        }
    }
}
