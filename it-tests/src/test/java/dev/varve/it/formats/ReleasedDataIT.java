package dev.varve.it.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.Tool;
import dev.varve.it.harness.Trees;
import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.Wire;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.recovery.RecoveryHints;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ConfigEntry.ConfigSource;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Opens a copy of the data directory that release 46e61d0 wrote, and expects all of {@link ReleasedData} in it. */
class ReleasedDataIT {
    static final Path FIXTURE = Processes.ROOT.resolve("it-tests/src/test/resources/formats/46e61d0");

    @TempDir
    Path directory;

    @Test
    void aNodeServesEverythingAndTakesNewWrites() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1)) {
            Server node = cluster.node(1);
            String loginAddress = "127.0.0.1:" + FreePorts.reserve(1);
            node.settings.putAll(ReleasedData.NODE_SETTINGS);
            node.settings.put("listeners", node.settings.get("listeners") + ",SASL_PLAINTEXT://" + loginAddress);
            node.settings.put("sasl.enabled.mechanisms", "SCRAM-SHA-256,SCRAM-SHA-512");
            Trees.copy(FIXTURE, node.data);
            cluster.start();

            assertTopicsAndSettings(cluster);
            assertRecords(cluster);
            assertDeletions(node);
            assertGroup(cluster.admin());
            assertUsersAndAcls(cluster.admin(), loginAddress);
            assertNewWrites(cluster);
            assertThat(node.log()).doesNotContain("WARN", "ERROR");
        }
    }

    /** A node forgets producers after 24 days at most, so this opens the log with a clock that precedes the fixture. */
    @Test
    void eachRetryOfTheProducerGetsItsFirstOffset() throws Exception {
        Path copy = directory.resolve("payments-0");
        Trees.copy(FIXTURE.resolve("payments-0"), copy);
        LogDirectory files = new LogDirectory(new FileCache(new LocalDisk(), 8), copy);
        try (Log log = Log.open(files, LogConfig.DEFAULTS, RecoveryHints.nothing(0), 0)) {
            assertThat(log.bytesSinceCheckpoint())
                    .as("the producer is known from the checkpoint alone")
                    .isZero();
            for (int sequence = 0; sequence <= ReleasedData.PAYMENT_BATCHES; sequence++) {
                assertThat(log.endOffset()).isEqualTo(ReleasedData.PAYMENT_BATCHES);
                assertThat(log.appendProduced(Batch.first(ReleasedData.payment(sequence)), 2, 0)
                                .baseOffset())
                        .isEqualTo(sequence);
            }
        }
    }

    private static void assertTopicsAndSettings(Cluster cluster) throws Exception {
        Admin admin = cluster.admin();
        assertThat(admin.listTopics().names().get()).isEqualTo(ReleasedData.TOPICS.keySet());
        for (String topic : ReleasedData.TOPICS.keySet()) {
            assertThat(cluster.partitions(topic)).hasSize(topic.equals("orders") ? 2 : 1);
            assertThat(settings(
                            admin,
                            new ConfigResource(ConfigResource.Type.TOPIC, topic),
                            ConfigSource.DYNAMIC_TOPIC_CONFIG))
                    .isEqualTo(ReleasedData.TOPICS.get(topic));
        }
        assertThat(settings(admin, ReleasedData.CLUSTER_DEFAULTS, ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG))
                .containsOnly(ReleasedData.CLUSTER_DEFAULT);
    }

    private static Map<String, String> settings(Admin admin, ConfigResource resource, ConfigSource source)
            throws Exception {
        return admin.describeConfigs(List.of(resource)).all().get().get(resource).entries().stream()
                .filter(entry -> entry.source() == source)
                .collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
    }

    private static void assertRecords(Cluster cluster) throws Exception {
        List<SimpleRecord> orders = ReleasedData.numbered("order", 0, ReleasedData.ORDER_COUNT);
        assertServed(cluster, "orders", orders, ReleasedData.ORDERS_START);
        assertServed(cluster, "payments", ReleasedData.numbered("payment", 0, ReleasedData.PAYMENT_BATCHES), 0);
        assertServed(cluster, "latest", ReleasedData.UPDATES, 2);
        assertServed(
                cluster,
                "expired",
                ReleasedData.numbered("expired", 0, ReleasedData.EXPIRED_COUNT),
                ReleasedData.EXPIRED_COUNT);
        assertThat(cluster.readAll("orders", 1)).isEmpty();
        for (int offset : List.of(ReleasedData.ORDERS_START, 99, 100, 199)) {
            var found = cluster.admin()
                    .listOffsets(Map.of(
                            ReleasedData.ORDERS,
                            OffsetSpec.forTimestamp(orders.get(offset).timestamp())))
                    .partitionResult(ReleasedData.ORDERS)
                    .get();
            assertThat(found.offset()).isEqualTo(offset);
            assertThat(found.leaderEpoch()).contains(offset < ReleasedData.ORDER_COUNT / 2 ? 0 : 1);
        }
    }

    /** Partition 0 ends after the written records, and serves those from an offset on. */
    private static void assertServed(Cluster cluster, String topic, List<SimpleRecord> written, int from)
            throws Exception {
        List<ConsumerRecord<String, String>> served = cluster.readAll(topic, 0);
        assertThat(served.stream().map(ConsumerRecord::offset))
                .isEqualTo(LongStream.range(from, written.size()).boxed().toList());
        assertThat(served.stream().map(ReleasedDataIT::asWritten)).isEqualTo(written.subList(from, written.size()));
        TopicPartition partition = new TopicPartition(topic, 0);
        var end = cluster.admin()
                .listOffsets(Map.of(partition, OffsetSpec.latest()))
                .partitionResult(partition);
        assertThat(end.get().offset()).isEqualTo(written.size());
    }

    private static SimpleRecord asWritten(ConsumerRecord<String, String> record) {
        return new SimpleRecord(
                record.timestamp(),
                record.key().getBytes(StandardCharsets.UTF_8),
                record.value() == null ? null : record.value().getBytes(StandardCharsets.UTF_8),
                record.headers().toArray());
    }

    private static void assertDeletions(Server node) throws Exception {
        for (var cause : Map.of("expired", "age", "orders", "request").entrySet()) {
            assertThat(Tool.partition(node, 0, "explain", cause.getKey(), "--partition", 0, "--offset", 0)
                            .at("/deletion/cause")
                            .asText())
                    .isEqualTo(cause.getValue());
        }
    }

    private static void assertGroup(Admin admin) throws Exception {
        assertThat(admin.listConsumerGroupOffsets(ReleasedData.GROUP)
                        .partitionsToOffsetAndMetadata()
                        .get())
                .isEqualTo(Map.of(ReleasedData.ORDERS, ReleasedData.COMMITTED));
        assertThat(admin.describeConsumerGroups(List.of(ReleasedData.GROUP))
                        .all()
                        .get()
                        .get(ReleasedData.GROUP)
                        .members())
                .extracting(
                        member -> member.groupInstanceId().orElseThrow(),
                        member -> member.assignment().topicPartitions())
                .containsExactly(tuple(
                        ReleasedData.GROUP_INSTANCE, Set.of(ReleasedData.ORDERS, new TopicPartition("orders", 1))));
    }

    private static void assertUsersAndAcls(Admin admin, String loginAddress) throws Exception {
        assertThat(admin.describeAcls(AclBindingFilter.ANY).values().get())
                .containsExactlyInAnyOrder(ReleasedData.ANN_READS_ORDERS, ReleasedData.BOB_WRITES_PAYMENTS);
        var users = admin.describeUserScramCredentials().all().get();
        assertThat(users.keySet()).isEqualTo(ReleasedData.USERS.keySet());
        for (var visibleTopic : Map.of("ann", "orders", "bob", "payments").entrySet()) {
            String user = visibleTopic.getKey();
            assertThat(users.get(user).credentialInfos()).containsExactly(ReleasedData.USERS.get(user));
            try (Admin loggedIn = Admin.create(Map.of(
                    "bootstrap.servers",
                    loginAddress,
                    "security.protocol",
                    "SASL_PLAINTEXT",
                    "sasl.mechanism",
                    ReleasedData.USERS.get(user).mechanism().mechanismName(),
                    "sasl.jaas.config",
                    "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"%s\" password=\"%s\";"
                            .formatted(user, ReleasedData.passwordOf(user))))) {
                assertThat(loggedIn.listTopics().names().get()).containsExactly(visibleTopic.getValue());
            }
        }
    }

    private static void assertNewWrites(Cluster cluster) throws Exception {
        try (Wire wire = new Wire(cluster.node(1).port)) {
            var init = new InitProducerIdRequestData().setTransactionalId(null);
            assertThat(wire.call(init, 4, new InitProducerIdResponseData()).producerId())
                    .isGreaterThan(ReleasedData.PRODUCER_ID);
            assertThat(wire.write("payments", ReleasedData.payment(ReleasedData.PAYMENT_BATCHES))
                            .baseOffset())
                    .isEqualTo(ReleasedData.PAYMENT_BATCHES);
        }
        cluster.write("orders", List.of("later"), Map.of("batch.size", 100));
        assertThat(cluster.values("orders")).endsWith("order-199", "later");
    }
}
