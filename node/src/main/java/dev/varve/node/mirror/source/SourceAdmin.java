package dev.varve.node.mirror.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.config.Address;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.util.KafkaIds;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;

/** What a copy needs to know of its source apart from the records. Its methods block. Thread-safe. */
public final class SourceAdmin implements AutoCloseable {

    private static final int GROUPS_PER_REQUEST = 500;

    /** {@code failures} has a sentence for each thing that could not be read. */
    public record Found<T>(List<T> items, List<String> failures) {

        public List<T> require() throws IOException {
            if (!failures.isEmpty()) {
                throw new IOException(failures.get(0));
            }
            return items;
        }
    }

    public record Offsets(long logStart, long stableOffset, long endOffset) {}

    public record GroupOffset(String group, String topic, int partition, long offset, String metadata) {}

    public record Group(String id, boolean hasMembers) {}

    private final SourceClient probe;
    private final String clusterId;
    private final Admin admin;

    /**
     * Kafka's admin client gets only addresses that a broker has named. At a wrong one it would take its whole timeout to say
     * little, and would allocate whatever the first four bytes of an answer spell.
     */
    public SourceAdmin(Map<String, Object> settings) throws IOException {
        probe = new SourceClient(settings);
        try {
            SourceLeaders cluster = probe.leaders(List.of());
            clusterId = cluster.clusterId();
            Map<String, Object> own = new HashMap<>(settings);
            own.put(
                    "bootstrap.servers",
                    cluster.brokers().stream()
                            .map(broker -> new Address(broker.host(), broker.port()).toString())
                            .toList());
            admin = Admin.create(own);
        } catch (IOException | KafkaException e) {
            probe.close();
            throw new IOException(describe(e), e);
        }
    }

    public String clusterId() {
        return clusterId;
    }

    /** Asks again. Close this if it fails. */
    public synchronized void requireCluster(String expected) throws IOException {
        probe.leaders(List.of()).requireCluster(expected);
    }

    /** In the order of their names, and without the internal ones. */
    public Found<SourceTopic> topics(Predicate<String> wanted) throws IOException {
        List<String> names = await(admin.listTopics().names(), "the topics").stream()
                .filter(name -> !TopicNames.isReserved(name) && wanted.test(name))
                .sorted()
                .toList();
        var descriptions = admin.describeTopics(names).topicNameValues();
        var configs = admin.describeConfigs(
                        names.stream().map(SourceAdmin::resourceOf).toList())
                .values();
        Found<SourceTopic> found = new Found<>(new ArrayList<>(), new ArrayList<>());
        for (String name : names) {
            try {
                found.items()
                        .add(topicOf(
                                await(requireNonNull(descriptions.get(name)), "the topic " + Text.quote(name)),
                                await(
                                        requireNonNull(configs.get(resourceOf(name))),
                                        "the settings of " + Text.quote(name))));
            } catch (IOException e) {
                found.failures().add(String.valueOf(e.getMessage()));
            }
        }
        return found;
    }

    private static ConfigResource resourceOf(String topic) {
        return new ConfigResource(ConfigResource.Type.TOPIC, topic);
    }

    private static SourceTopic topicOf(TopicDescription topic, Config config) {
        List<ConfigEntry> entries =
                config.entries().stream().filter(entry -> entry.value() != null).toList();
        return new SourceTopic(
                topic.name(),
                topic.topicId() == null ? SourcePartition.NO_ID : KafkaIds.fromKafka(topic.topicId()),
                topic.partitions().size(),
                topic.partitions().stream()
                        .mapToInt(partition -> partition.replicas().size())
                        .min()
                        .orElse(1),
                entries.stream().collect(toMap(ConfigEntry::name, ConfigEntry::value)),
                entries.stream()
                        .filter(entry -> entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG)
                        .map(ConfigEntry::name)
                        .collect(toSet()));
    }

    /** The ends are read last, so they are the highest. */
    public Map<TopicPartition, Offsets> offsets(Collection<TopicPartition> partitions) throws IOException {
        Map<TopicPartition, Long> starts =
                offsets(partitions, partition -> OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED);
        Map<TopicPartition, Long> stable =
                offsets(partitions, partition -> OffsetSpec.latest(), IsolationLevel.READ_COMMITTED);
        Map<TopicPartition, Long> ends =
                offsets(partitions, partition -> OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED);
        return partitions.stream()
                .collect(toMap(
                        each -> each,
                        each -> new Offsets(
                                requireNonNull(starts.get(each)),
                                requireNonNull(stable.get(each)),
                                requireNonNull(ends.get(each)))));
    }

    /** The first offset with a timestamp at or after the given one, or -1. */
    public Map<TopicPartition, Long> offsetsAt(Map<TopicPartition, Long> times) throws IOException {
        return offsets(
                times.keySet(),
                partition -> OffsetSpec.forTimestamp(requireNonNull(times.get(partition))),
                IsolationLevel.READ_UNCOMMITTED);
    }

    private Map<TopicPartition, Long> offsets(
            Collection<TopicPartition> partitions, Function<TopicPartition, OffsetSpec> which, IsolationLevel isolation)
            throws IOException {
        return await(
                        admin.listOffsets(
                                        partitions.stream().collect(toMap(each -> each, which)),
                                        new ListOffsetsOptions(isolation))
                                .all(),
                        "the partitions' offsets")
                .entrySet()
                .stream()
                .collect(toMap(Map.Entry::getKey, each -> each.getValue().offset()));
    }

    /** The largest replica of each partition. Empty if the user may not know, or a broker is down. */
    public Map<TopicPartition, Long> sizes() {
        Map<TopicPartition, Long> sizes = new HashMap<>();
        try {
            List<Integer> brokers = await(admin.describeCluster().nodes(), "the brokers").stream()
                    .map(Node::id)
                    .toList();
            await(admin.describeLogDirs(brokers).allDescriptions(), "the log directories").values().stream()
                    .flatMap(directories -> directories.values().stream())
                    .forEach(directory -> directory
                            .replicaInfos()
                            .forEach((partition, replica) -> sizes.merge(partition, replica.size(), Math::max)));
            return sizes;
        } catch (IOException e) {
            return Map.of();
        }
    }

    /** Those that commit offsets, as far as the user may see them. */
    public List<Group> groups() throws IOException {
        return await(admin.listGroups().all(), "the groups").stream()
                .filter(group -> !group.type().equals(Optional.of(GroupType.SHARE)))
                .map(group -> new Group(
                        group.groupId(),
                        group.groupState()
                                .filter(state -> state != GroupState.EMPTY && state != GroupState.DEAD)
                                .isPresent()))
                .distinct()
                .toList();
    }

    /** With {@code requireStable} it waits for offsets that a transaction has written and not yet committed. */
    public Found<GroupOffset> groupOffsets(List<Group> groups, Predicate<String> topics, boolean requireStable) {
        Found<GroupOffset> found = new Found<>(new ArrayList<>(), new ArrayList<>());
        for (int from = 0; from < groups.size(); from += GROUPS_PER_REQUEST) {
            Set<String> some = groups.stream()
                    .skip(from)
                    .limit(GROUPS_PER_REQUEST)
                    .map(Group::id)
                    .collect(toSet());
            var result = admin.listConsumerGroupOffsets(
                    some.stream().collect(toMap(id -> id, id -> new ListConsumerGroupOffsetsSpec())),
                    new ListConsumerGroupOffsetsOptions().requireStable(requireStable));
            for (String group : some) {
                try {
                    await(result.partitionsToOffsetAndMetadata(group), "the offsets of the group " + Text.quote(group))
                            .forEach((partition, committed) -> {
                                if (committed != null && topics.test(partition.topic())) {
                                    found.items()
                                            .add(new GroupOffset(
                                                    group,
                                                    partition.topic(),
                                                    partition.partition(),
                                                    committed.offset(),
                                                    committed.metadata()));
                                }
                            });
                } catch (IOException e) {
                    found.failures().add(String.valueOf(e.getMessage()));
                }
            }
        }
        return found;
    }

    public Collection<AclBinding> acls() throws IOException {
        return await(admin.describeAcls(AclBindingFilter.ANY).values(), "the ACLs");
    }

    private static <T> T await(KafkaFuture<T> result, String what) throws IOException {
        try {
            return result.toCompletionStage().toCompletableFuture().join();
        } catch (CompletionException | CancellationException e) {
            throw new IOException("cannot read %s: %s".formatted(what, describe(e)), e);
        }
    }

    static String describe(Throwable failure) {
        Throwable cause = failure;
        while (cause.getCause() != null
                && (cause instanceof CompletionException || cause.getClass() == KafkaException.class)) {
            cause = cause.getCause();
        }
        return cause instanceof org.apache.kafka.common.errors.TimeoutException
                ? "the source did not answer in time"
                : Text.oneLine(Failures.describe(cause));
    }

    @Override
    public synchronized void close() {
        probe.close();
        admin.close(Duration.ZERO);
    }
}
