package dev.varve.node.cli;

import dev.varve.node.config.Address;
import dev.varve.node.config.TopicSetting;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.TopicSettingsRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.CreateTopicsResult;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "topic", description = "Creates, lists, describes and deletes topics.")
final class TopicCommand {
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
            @Option(names = "--config", paramLabel = "NAME=VALUE", description = "A topic setting. May be repeated.")
                    @Nullable
                    Map<String, String> given,
            @Option(names = "--if-not-exists", description = "Succeed if the topic exists already.") boolean mayExist)
            throws ExecutionException, InterruptedException {
        String name = topic.required();
        Map<String, String> settings = given == null ? Map.of() : given;
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            CreateTopicsResult result =
                    admin.createTopics(List.of(new NewTopic(name, partitions, replicas).configs(settings)));
            int replicationFactor = result.replicationFactor(name).get();
            System.out.printf(
                    "Created %s with %s of %s.%n",
                    name, count(result.numPartitions(name).get(), "partition"), count(replicationFactor, "replica"));
            warnings(replicationFactor, settings, result.config(name).get())
                    .forEach(warning -> System.err.println("Warning: " + warning));
        } catch (ExecutionException e) {
            if (!(mayExist && e.getCause() instanceof TopicExistsException)) {
                throw e;
            }
        }
    }

    private static List<String> warnings(int replicas, Map<String, String> settings, Config resolved) {
        List<String> warnings = new ArrayList<>();
        if (replicas == 2) {
            warnings.add(
                    "a majority of two replicas is both, so this topic takes no writes while either node is down.");
        }
        int minInSync = Integer.parseInt(
                resolved.get(TopicSetting.MIN_INSYNC_REPLICAS.key()).value());
        if (minInSync > replicas) {
            warnings.add(
                    "min.insync.replicas is %d, more than there are replicas, so every acks=all write will be refused."
                            .formatted(minInSync));
        }
        List<String> stored = settings.keySet().stream()
                .filter(key -> TopicSetting.named(key)
                        .filter(setting -> setting.use() == TopicSetting.Use.STORED)
                        .isPresent())
                .toList();
        if (!stored.isEmpty()) {
            warnings.add("this release stores " + String.join(", ", stored) + " without applying it.");
        }
        return warnings;
    }

    @Command(name = "list", description = "Prints the topics' names.", footer = "%nExample: varve topic list")
    void list(@Mixin ClusterOptions cluster) throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            new TreeSet<>(admin.listTopics().names().get()).forEach(System.out::println);
        }
    }

    @Command(
            name = "describe",
            description = "Shows a topic's settings, leaders and replicas, or every topic's.",
            footer = "%nExample: varve topic describe orders")
    void describe(@Mixin ClusterOptions cluster, @Mixin TopicOption topic)
            throws ExecutionException, InterruptedException, IOException {
        Optional<String> only = topic.given();
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            Set<String> names = admin.listTopics().names().get();
            if (only.isPresent() && !names.contains(only.get())) {
                throw TopicOption.unknown(only.get());
            }
            Address node = cluster.reachableNode();
            String separator = "";
            for (TopicDescription description : new TreeMap<>(
                            admin.describeTopics(only.map(Set::of).orElse(names))
                                    .allTopicNames()
                                    .get())
                    .values()) {
                System.out.print(separator);
                print(description, settingsOf(description.name(), node));
                separator = "\n";
            }
        }
    }

    private static Map<String, String> settingsOf(String topic, Address node) throws IOException {
        AdminRequest request = AdminRequest.newBuilder()
                .setTopicSettings(TopicSettingsRequest.newBuilder().setTopic(topic))
                .build();
        AdminResponse response = AdminConnection.ask(node, request, ClusterOptions.TIMEOUT_MS);
        if (response.hasError()) {
            throw new CommandException(topic + ": " + response.getError());
        }
        return new TreeMap<>(response.getTopicSettings().getSettingsMap());
    }

    private static void print(TopicDescription topic, Map<String, String> settings) {
        System.out.printf(
                "%s: %s of %s, id %s%n",
                topic.name(),
                count(topic.partitions().size(), "partition"),
                count(topic.partitions().get(0).replicas().size(), "replica"),
                topic.topicId());
        settings.forEach((name, value) -> System.out.println("  " + name + "=" + value));
        String row = "  %-9s  %-6s  %-12s  %s%n";
        System.out.printf(row, "PARTITION", "LEADER", "REPLICAS", "IN SYNC");
        for (TopicPartitionInfo partition : topic.partitions()) {
            Node leader = partition.leader();
            System.out.printf(
                    row,
                    partition.partition(),
                    leader == null || leader.isEmpty() ? "none" : leader.id(),
                    ids(partition.replicas()),
                    ids(partition.isr()));
        }
    }

    @Command(
            name = "delete",
            description = "Deletes a topic and all its records.",
            footer = "%nExample: varve topic delete orders")
    void delete(
            @Mixin ClusterOptions cluster,
            @Mixin TopicOption topic,
            @Option(names = "--if-exists", description = "Succeed if there is no such topic.") boolean mayBeAbsent)
            throws ExecutionException, InterruptedException {
        String name = topic.required();
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            admin.deleteTopics(List.of(name)).all().get();
            System.out.println("Deleted " + name + ".");
        } catch (ExecutionException e) {
            if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
                throw e;
            }
            if (!mayBeAbsent) {
                throw TopicOption.unknown(name);
            }
        }
    }

    private static String ids(List<Node> nodes) {
        return nodes.isEmpty() ? "-" : nodes.stream().map(Node::idString).collect(Collectors.joining(","));
    }

    private static String count(int number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
