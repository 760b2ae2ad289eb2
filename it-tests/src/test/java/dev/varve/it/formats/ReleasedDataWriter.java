package dev.varve.it.formats;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.Wire;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Has a release of Varve write {@link ReleasedData}, to make a new directory in {@code resources/formats}. Its arguments
 * are that release's {@code bin/varve} and the directory. The node runs twice, so that there are two leader epochs.
 */
public final class ReleasedDataWriter {
    private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    private static final int BATCH_RECORDS = 10;
    private static final int CHANGES_FOR_A_SNAPSHOT = 520;

    private final Path data;
    private final int port = FreePorts.reserve(4);
    private final String address = "127.0.0.1:" + port;

    private ReleasedDataWriter(Path data) {
        this.data = data;
    }

    public static void main(String[] arguments) throws Exception {
        Path data = Files.createDirectory(Path.of(arguments[1]).toAbsolutePath());
        ReleasedDataWriter writer = new ReleasedDataWriter(data);
        writer.withNode(arguments[0], writer::writeFirstHalf);
        writer.withNode(arguments[0], writer::writeSecondHalf);
        Files.delete(data.resolve("varve.reserve"));
        Files.delete(data.resolve(".lock"));
    }

    private interface Requests {
        void send(Admin admin, Wire wire) throws Exception;
    }

    private void withNode(String launcher, Requests requests) throws Exception {
        Map<String, Object> settings = new HashMap<>(ReleasedData.NODE_SETTINGS);
        settings.putAll(Map.of(
                "node.id", 1,
                "listeners", "PLAINTEXT://" + address + ",CONTROLLER://127.0.0.1:" + (port + 1),
                "controller.listener.names", "CONTROLLER",
                "controller.quorum.voters", "1@127.0.0.1:" + (port + 1),
                "cluster.port", port + 2,
                "http.port", port + 3,
                "log.dirs", data));
        Path file = Files.write(
                Files.createTempFile("server", ".properties"),
                settings.entrySet().stream()
                        .map(entry -> entry.getKey() + "=" + entry.getValue())
                        .toList());
        Process node = new ProcessBuilder(launcher, "server", file.toString())
                .inheritIO()
                .start();
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", address))) {
            await(() -> !admin.describeCluster().nodes().get().isEmpty());
            try (Wire wire = new Wire(port)) {
                requests.send(admin, wire);
            }
        } finally {
            node.destroy();
            node.waitFor();
            Files.delete(file);
        }
    }

    /** Ends with a snapshot of the metadata, so that the second half's changes are stored as single events. */
    private void writeFirstHalf(Admin admin, Wire wire) throws Exception {
        createTopics(admin, "orders", "payments");
        createUser(admin, "ann");
        admin.createAcls(List.of(ReleasedData.ANN_READS_ORDERS)).all().get();
        var init = new InitProducerIdRequestData().setTransactionalId(null);
        await(() -> wire.call(init, 4, new InitProducerIdResponseData()).producerId() == ReleasedData.PRODUCER_ID);
        writeRecords(wire, 0);
        for (int change = 0; change < CHANGES_FOR_A_SNAPSHOT; change++) {
            set(admin, ReleasedData.CLUSTER_DEFAULTS, ReleasedData.CLUSTER_DEFAULT.getKey(), "2000" + change);
        }
    }

    private void writeSecondHalf(Admin admin, Wire wire) throws Exception {
        createTopics(admin, "latest");
        createUser(admin, "bob");
        admin.createAcls(List.of(ReleasedData.BOB_WRITES_PAYMENTS)).all().get();
        set(
                admin,
                ReleasedData.CLUSTER_DEFAULTS,
                ReleasedData.CLUSTER_DEFAULT.getKey(),
                ReleasedData.CLUSTER_DEFAULT.getValue());
        admin.createTopics(List.of(new NewTopic("expired", 1, (short) 1), new NewTopic("deleted", 1, (short) 1)))
                .all()
                .get();
        admin.deleteTopics(List.of("deleted")).all().get();
        admin.createPartitions(Map.of("orders", NewPartitions.increaseTo(2)))
                .all()
                .get();
        for (var setting : ReleasedData.TOPICS.get("expired").entrySet()) {
            set(admin, new ConfigResource(ConfigResource.Type.TOPIC, "expired"), setting.getKey(), setting.getValue());
        }
        writeRecords(wire, 1);
        admin.deleteRecords(Map.of(ReleasedData.ORDERS, RecordsToDelete.beforeOffset(ReleasedData.ORDERS_START)))
                .all()
                .get();
        write(wire, "latest", batch("none", ReleasedData.UPDATES));
        write(wire, "expired", batch("none", ReleasedData.numbered("expired", 0, ReleasedData.EXPIRED_COUNT)));
        joinGroupAndCommit();
        // The producer table is stored only by the checkpoint that follows a roll.
        Path checkpoint = data.resolve("payments-0").resolve(Checkpoint.FILE_NAME);
        await(() -> Checkpoint.read(new LocalDisk(), checkpoint)
                        .orElseThrow()
                        .active()
                        .endOffset()
                == ReleasedData.PAYMENT_BATCHES);
        await(() -> fetch(wire, "expired", ReleasedData.EXPIRED_COUNT).logStartOffset() == ReleasedData.EXPIRED_COUNT);
        await(() -> !Batches.records(((MemoryRecords) fetch(wire, "latest", 0).records()).buffer())
                .containsKey(0L));
    }

    private static void writeRecords(Wire wire, int half) {
        int orderBatches = ReleasedData.ORDER_COUNT / BATCH_RECORDS / 2;
        for (int i = half * orderBatches; i < (half + 1) * orderBatches; i++) {
            List<SimpleRecord> records = ReleasedData.numbered("order", i * BATCH_RECORDS, (i + 1) * BATCH_RECORDS);
            write(wire, "orders", batch(CODECS.get(i % CODECS.size()), records));
        }
        for (int i = 0; i < ReleasedData.PAYMENT_BATCHES / 2; i++) {
            write(wire, "payments", ReleasedData.payment(half * ReleasedData.PAYMENT_BATCHES / 2 + i));
        }
    }

    /** A static member stays in its group when it closes. */
    private void joinGroupAndCommit() {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                address,
                "group.id",
                ReleasedData.GROUP,
                "group.instance.id",
                ReleasedData.GROUP_INSTANCE,
                "session.timeout.ms",
                1_800_000,
                "enable.auto.commit",
                false);
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of("orders"));
            await(() -> consumer.poll(Duration.ofMillis(100)).isEmpty()
                    && consumer.assignment().size() == 2);
            consumer.commitSync(Map.of(ReleasedData.ORDERS, ReleasedData.COMMITTED));
        }
    }

    private static void createTopics(Admin admin, String... names) throws Exception {
        for (String name : names) {
            admin.createTopics(List.of(new NewTopic(name, 1, (short) 1).configs(ReleasedData.TOPICS.get(name))))
                    .all()
                    .get();
        }
    }

    private static void createUser(Admin admin, String name) throws Exception {
        var user = new UserScramCredentialUpsertion(name, ReleasedData.USERS.get(name), ReleasedData.passwordOf(name));
        admin.alterUserScramCredentials(List.of(user)).all().get();
    }

    private static void set(Admin admin, ConfigResource resource, String name, String value) throws Exception {
        var change = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
        admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
    }

    private static ByteBuffer batch(String codec, List<SimpleRecord> records) {
        return MemoryRecords.withRecords(Compression.of(codec).build(), records.toArray(SimpleRecord[]::new))
                .buffer();
    }

    /** Retries until the partition has a leader. */
    private static void write(Wire wire, String topic, ByteBuffer batch) {
        eventually()
                .untilAsserted(
                        () -> assertThat(wire.write(topic, batch.duplicate()).errorCode())
                                .isZero());
    }

    private static FetchResponseData.PartitionData fetch(Wire wire, String topic, long offset) throws IOException {
        return Wire.only(wire.call(Wire.fetch(topic, offset), 12, new FetchResponseData()));
    }

    private static void await(Callable<Boolean> condition) {
        eventually().until(condition);
    }
}
