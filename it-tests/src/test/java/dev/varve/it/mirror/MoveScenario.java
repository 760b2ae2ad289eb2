package dev.varve.it.mirror;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.KafkaProcesses;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Scenario;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.it.harness.Tool;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;

/**
 * Moves a Kafka cluster under load, as the manual says to: plain, compacted, transactional and partly expired topics, a
 * consumer group, a Streams application and ACLs. {@code it-tests/mirror} runs it with kills on both sides.
 */
public final class MoveScenario {

    static final String PASSWORD = "s3cret-of-the-source";
    private static final long HOUR_MS = 3_600_000;
    private static final List<String> WHOLE_TOPICS =
            List.of("orders", "ledger", "sessions", "clicks", "counts", "first-writer", "late");
    private static final TopicPartition BILLED = new TopicPartition("orders", 0);

    interface Faults {
        void inject() throws Exception;
    }

    private final Side kafka;
    private final String saslServers;
    private final Cluster cluster;
    private final Side varve;
    private final Path directory;

    MoveScenario(String servers, String saslServers, Cluster cluster, Path directory) {
        this.kafka = new Side(servers);
        this.saslServers = saslServers;
        this.cluster = cluster;
        this.varve = new Side(cluster.bootstrap());
        this.directory = directory;
    }

    public static void main(String[] arguments) throws IOException {
        int rounds = Integer.parseInt(arguments[0]);
        Scenario.runAndExit("mirror", (cluster, directory) -> {
            try (KafkaProcesses brokers = new KafkaProcesses(directory.resolve("kafka"), 3, kafkaSettings(3))) {
                start(cluster);
                var scenario = new MoveScenario(brokers.servers(), brokers.saslServers(), cluster, directory);
                return scenario.run(() -> {
                    for (int round = 0; round < rounds; round++) {
                        scenario.killOnBothSides(brokers, round % 3);
                    }
                });
            }
        });
    }

    static Map<String, Object> kafkaSettings(int brokers) {
        Map<String, Object> settings = new HashMap<>(SharedCluster.QUICK_GROUPS);
        settings.putAll(Map.of(
                "default.replication.factor",
                brokers,
                "offsets.topic.replication.factor",
                brokers,
                "transaction.state.log.replication.factor",
                brokers,
                "transaction.state.log.min.isr",
                brokers / 2 + 1,
                "min.insync.replicas",
                brokers / 2 + 1));
        settings.put("metadata.log.max.record.bytes.between.snapshots", 4000);
        settings.put(
                "listener.security.protocol.map",
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT");
        settings.putAll(Map.of(
                "log.cleaner.backoff.ms",
                200,
                "log.retention.check.interval.ms",
                200,
                "log.initial.task.delay.ms",
                0,
                "log.retention.hours",
                1000));
        settings.putAll(Map.of(
                "authorizer.class.name",
                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users",
                "User:ANONYMOUS",
                "sasl.enabled.mechanisms",
                "PLAIN",
                "listener.name.sasl_plaintext.plain.sasl.jaas.config",
                PlainLoginModule.class.getName() + " required user_mirror=\"" + PASSWORD + "\";"));
        return settings;
    }

    static Cluster start(Cluster cluster) throws IOException {
        for (Server node : cluster.nodes) {
            node.settings.putAll(SharedCluster.QUICK_GROUPS);
            node.settings.putAll(Map.of(
                    "authorizer.class.name",
                    "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                    "super.users",
                    "User:ANONYMOUS"));
        }
        return cluster.start();
    }

    /** Each is down until the copy has gone on without it. */
    private void killOnBothSides(KafkaProcesses brokers, int index) throws Exception {
        Server node = cluster.node(index + 1);
        brokers.kill(index);
        node.kill();
        awaitCopyMoves();
        brokers.start(index);
        node.start();
        node.awaitServing();
        try (Admin admin = kafka.admin()) {
            eventually()
                    .ignoreExceptions()
                    .pollInterval(Duration.ofMillis(500))
                    .until(() -> admin
                            .describeTopics(admin.listTopics(new ListTopicsOptions().listInternal(true))
                                    .names()
                                    .get())
                            .allTopicNames()
                            .get()
                            .values()
                            .stream()
                            .flatMap(topic -> topic.partitions().stream())
                            .allMatch(partition -> partition.isr().size()
                                    == partition.replicas().size()));
        }
        cluster.awaitHealth();
    }

    private void awaitCopyMoves() throws Exception {
        long end =
                eventually().ignoreExceptions().until(() -> kafka.offset("orders", OffsetSpec.latest()), any -> true);
        eventually()
                .ignoreExceptions()
                .pollInterval(Duration.ofMillis(200))
                .until(() -> varve.offset("orders", OffsetSpec.latest()) > end + 20);
    }

    String run(Faults faults) throws Exception {
        long copiedProducerId = prepareSource();
        long clicks;
        try (KafkaStreams unused = countClicks(kafka, "before")) {
            MoveLoad load = new MoveLoad(kafka);
            try (load) {
                awaitCleaning();
                startMirror();
                growSource();
                awaitCopyMoves();
                assertThatThrownBy(() -> cluster.write("orders", List.of("too early"), Map.of()))
                        .hasMessageContaining("read-only until 'varve mirror promote orders'");
                faults.inject();
                promote("orders").assertRefused("still being written to");
                eventually().until(() -> !countsOf(kafka).isEmpty());
            }
            clicks = load.clicks();
        }
        long billed = commitHalfOfOrders();
        cutOver();
        long records = compareRecords();
        requireGroupGoesOnAt(billed);
        requireStreamsGoesOn(clicks);
        requireNewProducerLosesNothing(copiedProducerId);
        for (Server node : cluster.nodes) {
            assertThat(node.allLogs()).doesNotContain(PASSWORD);
        }
        return "%,d records are the same at the same offsets, and a group, a Streams application and a producer went on"
                .formatted(records);
    }

    /** Returns the id of a producer that has written sequence 0 of "first-writer". */
    private long prepareSource() throws Exception {
        try (Admin admin = kafka.admin();
                var producer = kafka.producer(Map.of())) {
            admin.createTopics(List.of(
                            topic("orders", 3, Map.of("flush.messages", "10000")),
                            topic(
                                    "profiles",
                                    2,
                                    Map.of(
                                            "cleanup.policy",
                                            "compact",
                                            "segment.ms",
                                            "200",
                                            "min.cleanable.dirty.ratio",
                                            "0.01")),
                            topic("ledger", 2, Map.of()),
                            topic(
                                    "sessions",
                                    1,
                                    Map.of("retention.ms", "" + 2 * HOUR_MS, "segment.ms", "" + HOUR_MS / 2)),
                            topic("clicks", 2, Map.of()),
                            topic("counts", 2, Map.of()),
                            topic("first-writer", 1, Map.of())))
                    .all()
                    .get();
            admin.createAcls(List.of(
                            acl(ResourceType.TOPIC, "*", "User:mirror", AclOperation.READ, AclPermissionType.ALLOW),
                            acl(
                                    ResourceType.TOPIC,
                                    "*",
                                    "User:mirror",
                                    AclOperation.DESCRIBE_CONFIGS,
                                    AclPermissionType.ALLOW),
                            acl(ResourceType.GROUP, "*", "User:mirror", AclOperation.DESCRIBE, AclPermissionType.ALLOW),
                            acl(
                                    ResourceType.CLUSTER,
                                    "kafka-cluster",
                                    "User:mirror",
                                    AclOperation.DESCRIBE,
                                    AclPermissionType.ALLOW)))
                    .all()
                    .get();
            // Kafka can refuse a first batch for good while a partition is new.
            eventually()
                    .ignoreExceptions()
                    .until(() -> kafka.offset("sessions", OffsetSpec.latest())
                                    + kafka.offset("first-writer", OffsetSpec.latest())
                            == 0);
            producer.send(new ProducerRecord<>("first-writer", "at Kafka")).get();
            long nowMs = System.currentTimeMillis();
            for (long ageMs : List.of(5 * HOUR_MS, 4 * HOUR_MS, HOUR_MS)) {
                producer.send(new ProducerRecord<>("sessions", 0, nowMs - ageMs, "key", "old"))
                        .get();
            }
            TopicPartition first = new TopicPartition("first-writer", 0);
            return admin.describeProducers(List.of(first))
                    .partitionResult(first)
                    .get()
                    .activeProducers()
                    .get(0)
                    .producerId();
        }
    }

    private static NewTopic topic(String name, int partitions, Map<String, String> settings) {
        return new NewTopic(name, Optional.of(partitions), Optional.empty()).configs(settings);
    }

    private static AclBinding acl(
            ResourceType type, String name, String user, AclOperation operation, AclPermissionType permission) {
        return new AclBinding(
                new ResourcePattern(type, name, PatternType.LITERAL),
                new AccessControlEntry(user, "*", operation, permission));
    }

    /** So that the copy begins above offset 0, and meets gaps. */
    private void awaitCleaning() {
        eventually().until(() -> kafka.offset("sessions", OffsetSpec.earliest()) == 2);
        eventually()
                .pollInterval(Duration.ofMillis(200))
                .until(
                        () -> kafka.read("profiles", "read_uncommitted").get(0),
                        records -> !records.isEmpty() && records.lastKey() >= records.size());
    }

    private Processes.Result mirror(String password, Object... options) throws IOException {
        Path config = Files.writeString(
                directory.resolve("source.properties"),
                "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=%s required username=\"mirror\" password=\"%s\";\n"
                        .formatted(PlainLoginModule.class.getName(), password));
        return cluster.varve(
                "",
                Stream.concat(
                                Stream.of("mirror", "start", "--from", saslServers, "--from-config", config),
                                Stream.of(options))
                        .toArray());
    }

    private void startMirror() throws Exception {
        mirror("wrong").assertRefused("refuses the login");
        assertThat(mirror(PASSWORD, "--dry-run").lines())
                .anyMatch(line -> line.contains("orders: flush.messages=10000 is not copied"))
                .anyMatch(line -> line.startsWith("The copy needs"));
        assertThat(cluster.admin().listTopics().names().get()).isEmpty();
        mirror(PASSWORD, "--acls").lines();
    }

    private void growSource() throws Exception {
        try (Admin admin = kafka.admin();
                var producer = kafka.producer(Map.of("enable.idempotence", false))) {
            admin.createTopics(List.of(topic("late", 1, Map.of()))).all().get();
            admin.createPartitions(Map.of("first-writer", NewPartitions.increaseTo(2)))
                    .all()
                    .get();
            producer.send(new ProducerRecord<>("first-writer", 1, "key", "in a new partition"))
                    .get();
            for (String value : List.of("deleted", "kept")) {
                producer.send(new ProducerRecord<>("late", value)).get();
            }
            eventually().ignoreExceptions().until(() -> varve.offset("late", OffsetSpec.latest()) == 2);
            admin.deleteRecords(Map.of(new TopicPartition("late", 0), RecordsToDelete.beforeOffset(1)))
                    .all()
                    .get();
            ConfigResource late = new ConfigResource(ConfigResource.Type.TOPIC, "late");
            admin.incrementalAlterConfigs(Map.of(
                            late,
                            List.of(new AlterConfigOp(
                                    new ConfigEntry("retention.ms", "-1"), AlterConfigOp.OpType.SET))))
                    .all()
                    .get();
        }
    }

    private long commitHalfOfOrders() throws Exception {
        long offset = kafka.offset("orders", OffsetSpec.latest()) / 2;
        try (var consumer = kafka.consumer(Map.of("group.id", "billing"))) {
            consumer.commitSync(Map.of(BILLED, new OffsetAndMetadata(offset, Optional.of(0), "note")));
        }
        return offset;
    }

    private Processes.Result promote(String what) {
        return cluster.varve("", "mirror", "promote", what, "--yes", "--quiet-for", "1s");
    }

    private void cutOver() throws Exception {
        try (Admin admin = kafka.admin();
                var straggler = kafka.producer(Map.of("transactional.id", "straggler"))) {
            admin.createAcls(
                            List.of(acl(ResourceType.TOPIC, "*", "User:*", AclOperation.WRITE, AclPermissionType.DENY)))
                    .all()
                    .get();
            straggler.initTransactions();
            straggler.beginTransaction();
            straggler
                    .send(new ProducerRecord<>("ledger", 0, "key", "left open"))
                    .get();
            eventually()
                    .until(
                            () -> promote("ledger").errors(),
                            errors -> errors.contains("ledger-0 has a transaction open"));
            straggler.abortTransaction();
            // Its marker, and those of the Streams application, are written in the background.
            eventually()
                    .until(() -> admin.listTransactions().all().get().stream()
                            .allMatch(each -> each.state().toString().matches("Complete.*|Empty")));
        }
        eventually()
                .ignoreExceptions()
                .until(() -> cluster.admin()
                                .describeAcls(AclBindingFilter.ANY)
                                .values()
                                .get()
                                .size()
                        == 4);
        assertThat(cluster.varve("", "mirror", "verify").lines()).last().isEqualTo("Both sides agree.");
        assertThat(cluster.varve("", "mirror", "status", "--json").output())
                .contains("\"copying\"")
                .doesNotContain(PASSWORD);
        assertThat(promote("--all").lines()).contains("Note: the mirror has ended.");
        assertThat(cluster.admin().describeAcls(AclBindingFilter.ANY).values().get())
                .noneMatch(acl -> acl.entry().permissionType() == AclPermissionType.DENY);
    }

    private long compareRecords() throws Exception {
        long records = 0;
        for (String topic : WHOLE_TOPICS) {
            for (String isolation : List.of("read_committed", "read_uncommitted")) {
                var expected = kafka.read(topic, isolation);
                assertThat(varve.read(topic, isolation))
                        .as("%s under %s", topic, isolation)
                        .isEqualTo(expected);
                records += isolation.equals("read_committed")
                        ? 0
                        : expected.values().stream().mapToLong(Map::size).sum();
            }
        }
        assertThat(kafka.read("ledger", "read_committed")).isNotEqualTo(kafka.read("ledger", "read_uncommitted"));
        assertThat(latestByKey(varve)).isEqualTo(latestByKey(kafka)).hasSize(MoveLoad.KEYS);
        assertThat(varve.offset("sessions", OffsetSpec.earliest())).isEqualTo(2);
        assertThat(Map.of("orders", settingOf("orders"), "late", settingOf("late")))
                .isEqualTo(Map.of("orders", "" + 1000 * HOUR_MS, "late", "-1"));
        for (Server node : cluster.nodes) {
            assertThat(Tool.json(0, "segments", node.data.resolve("sessions-0")).findValues("firstArrivalMs"))
                    .as("the age of the oldest segment on node %d", node.id)
                    .first()
                    .matches(arrival -> arrival.asLong() < System.currentTimeMillis() - HOUR_MS);
        }
        return records;
    }

    private String settingOf(String topic) throws Exception {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        return cluster.admin()
                .describeConfigs(List.of(resource))
                .all()
                .get()
                .get(resource)
                .get("retention.ms")
                .value();
    }

    private static Map<String, Map.Entry<Long, Side.Seen>> latestByKey(Side side) {
        Map<String, Map.Entry<Long, Side.Seen>> latest = new HashMap<>();
        side.read("profiles", "read_committed")
                .values()
                .forEach(records -> records.entrySet()
                        .forEach(record -> latest.put(record.getValue().key(), record)));
        return latest;
    }

    private void requireGroupGoesOnAt(long offset) {
        try (var consumer = varve.consumer(Map.of("group.id", "billing"))) {
            consumer.assign(List.of(BILLED));
            assertThat(consumer.committed(Set.of(BILLED))).containsEntry(BILLED, new OffsetAndMetadata(offset, "note"));
            assertThat(eventually()
                            .until(() -> consumer.poll(Duration.ofMillis(50)), found -> !found.isEmpty())
                            .iterator()
                            .next()
                            .offset())
                    .isEqualTo(offset);
        }
    }

    /** With no local state, so it has to restore its counts from the copied changelog. */
    private void requireStreamsGoesOn(long clicksAtKafka) throws Exception {
        try (KafkaStreams unused = countClicks(varve, "after");
                var producer = varve.producer(Map.of())) {
            for (int key = 0; key < MoveLoad.KEYS; key++) {
                producer.send(new ProducerRecord<>("clicks", "key-" + key, "at Varve"))
                        .get();
            }
            Map<String, List<Long>> counts = eventually()
                    .pollInterval(Duration.ofMillis(200))
                    .until(
                            () -> countsOf(varve),
                            found -> found.values().stream()
                                            .mapToLong(List::size)
                                            .sum()
                                    >= clicksAtKafka + MoveLoad.KEYS);
            varve.read("clicks", "read_committed").values().stream()
                    .flatMap(records -> records.values().stream())
                    .collect(groupingBy(Side.Seen::key, Collectors.counting()))
                    .forEach((key, clicks) -> assertThat(counts.get(key))
                            .as("the counts of %s", key)
                            .isEqualTo(LongStream.rangeClosed(1, clicks).boxed().toList()));
        }
    }

    private static Map<String, List<Long>> countsOf(Side side) {
        return side.read("counts", "read_committed").values().stream()
                .flatMap(records -> records.values().stream())
                .collect(groupingBy(Side.Seen::key, mapping(seen -> Long.parseLong(seen.value()), toList())));
    }

    private KafkaStreams countClicks(Side side, String state) {
        StreamsBuilder topology = new StreamsBuilder();
        topology.stream("clicks", Consumed.with(Serdes.String(), Serdes.String()))
                .groupBy((key, value) -> key, Grouped.with(Serdes.String(), Serdes.String()))
                .count(Materialized.as(Stores.inMemoryKeyValueStore("counts")))
                .toStream()
                .mapValues(count -> count.toString())
                .to("counts", Produced.with(Serdes.String(), Serdes.String()));
        KafkaStreams streams = new KafkaStreams(
                topology.build(),
                new StreamsConfig(side.settings(Map.of(
                        "application.id",
                        "counter",
                        "processing.guarantee",
                        "exactly_once_v2",
                        "statestore.cache.max.bytes",
                        0,
                        "state.dir",
                        directory.resolve(state).toString(),
                        "default.key.serde",
                        Serdes.StringSerde.class))));
        streams.setUncaughtExceptionHandler(
                failure -> StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse.REPLACE_THREAD);
        streams.start();
        return streams;
    }

    /** The very id, epoch and sequence of a copied batch. Only its own retry may be taken for one. */
    private void requireNewProducerLosesNothing(long producerId) throws Exception {
        try (Wire wire = new Wire(cluster.leaderOf("first-writer").port)) {
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThat(wire.write("first-writer", Batches.idempotent(producerId, 0, 0, "at Varve"))
                                .baseOffset())
                        .isEqualTo(1);
            }
        }
        assertThat(cluster.values("first-writer")).containsExactly("at Kafka", "at Varve");
    }
}
