package dev.varve.it.mirror;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.ByteString;
import dev.varve.cli.client.AdminConnection;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.SharedCluster;
import dev.varve.node.config.Address;
import dev.varve.node.testing.Waiting;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.mirror.MirrorReply;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.replication.Protos;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(SharedCluster.class)
class BackupIT {

    private static final Path KAFKAS = Processes.ROOT.resolve("storage/src/test/resources/kafka");
    private static final ObjectMapper JSON = new ObjectMapper();

    private static Map<Long, Side.Seen> expectedIn(Path file) throws IOException {
        Map<Long, Side.Seen> records = new TreeMap<>();
        for (String line : Files.readAllLines(file)) {
            JsonNode record = JSON.readTree(line);
            records.put(
                    record.get("offset").asLong(),
                    new Side.Seen(
                            record.get("timestamp").asLong(),
                            record.get("key").textValue(),
                            record.get("value").textValue(),
                            record.get("headers")
                                    .valueStream()
                                    .map(header -> header.get("key").textValue() + "="
                                            + header.get("value").textValue())
                                    .toList()));
        }
        return records;
    }

    @Test
    void directoriesThatKafkaWroteRestoreAndReadBackAsKafkaServedThem(Cluster cluster) throws Exception {
        List<Path> cases;
        try (Stream<Path> entries = Files.list(KAFKAS)) {
            cases = entries.filter(Files::isDirectory).toList();
        }
        assertThat(cases).hasSize(10);
        Side side = new Side(cluster.bootstrap());
        for (Path each : cases) {
            String topic = "kafkas-" + each.getFileName();
            cluster.varve("", "restore", each, "--as", topic).lines();

            assertThat(side.read(topic, "read_uncommitted").get(0))
                    .as(topic)
                    .isEqualTo(expectedIn(each.resolve("expected.jsonl")));
        }
        assertThat(side.read("kafkas-transactional", "read_committed").get(0))
                .isEqualTo(expectedIn(KAFKAS.resolve("transactional/expected-read-committed.jsonl")));
        assertThat(side.offset("kafkas-deleted-records", OffsetSpec.earliest())).isEqualTo(165);
        assertThat(side.offset("kafkas-compacted", OffsetSpec.latest())).isEqualTo(306);
        cluster.varve("", "restore", KAFKAS.resolve("plain"), "--as", "kafkas-plain")
                .assertRefused("is never overwritten");
    }

    @Test
    void aBackupGrowsByWhatIsNewAndRestoresWithOffsetsSettingsAndGroups(Cluster cluster, @TempDir Path backup)
            throws Exception {
        Side side = new Side(cluster.bootstrap());
        cluster.createTopic("saved", 2, Map.of("max.message.bytes", "50000"));
        cluster.write("saved", Cluster.numbered("first", 50), Map.of("linger.ms", 100));
        cluster.deleteRecords("saved", 7);
        cluster.varve("", "backup", "saved", backup).lines();
        Path segment = backup.resolve("saved-0/00000000000000000000.log");
        byte[] firstRun = Files.readAllBytes(segment);

        cluster.write("saved", Cluster.numbered("second", 5), Map.of());
        cluster.deleteRecords("saved", 20);
        try (var consumer = cluster.consumer(Map.of("group.id", "saved-readers"))) {
            consumer.commitSync(Map.of(new TopicPartition("saved", 0), new OffsetAndMetadata(52)));
        }
        Files.write(segment, new byte[] {1, 2, 3}, StandardOpenOption.APPEND); // As an interrupted run leaves it.
        cluster.varve("", "restore", backup, "--as", "saved-first").lines();
        JsonNode second = JSON.readTree(
                cluster.varve("", "backup", "saved", backup, "--json").output());
        cluster.varve("", "restore", backup, "--as", "saved-again").lines();
        cluster.varve("", "restore", backup, "--as", "saved-all", "--with-deleted")
                .lines();

        assertThat(Files.readAllBytes(segment))
                .startsWith(firstRun)
                .hasSize(firstRun.length + second.at("/topics/0/addedBytes").asInt());
        assertThat(Commands.varve("verify", backup).lines()).allMatch(line -> line.contains("no damage"));
        assertThat(Commands.varve("dump", "--records", backup.resolve("saved-0"))
                        .output())
                .contains("second-4");
        assertThat(side.read("saved-again", "read_committed")).isEqualTo(side.read("saved", "read_committed"));
        assertThat(cluster.values("saved-first"))
                .isEqualTo(Cluster.numbered("first", 50).subList(7, 50));
        assertThat(cluster.values("saved-all")).hasSize(55 - 7);
        assertThat(cluster.varve("", "topic", "describe", "saved-again").output())
                .contains("max.message.bytes");
        assertThat(cluster.admin()
                        .listConsumerGroupOffsets("saved-readers")
                        .partitionsToOffsetAndMetadata()
                        .get())
                .containsEntry(new TopicPartition("saved-again", 0), new OffsetAndMetadata(52));
    }

    @Test
    void damagedFilesChangeNothing(Cluster cluster, @TempDir Path backup) throws Exception {
        cluster.createTopic("fragile", 1, Map.of());
        cluster.write("fragile", Cluster.numbered("value", 5), Map.of());
        cluster.varve("", "backup", "fragile", backup).lines();
        Path segment = backup.resolve("fragile-0/00000000000000000000.log");
        Path manifest = backup.resolve("backup.json");
        byte[] whole = Files.readAllBytes(segment);
        byte[] flipped = whole.clone();
        flipped[flipped.length - 2] ^= 1;

        Files.write(segment, flipped);
        cluster.varve("", "restore", backup, "--as", "never").assertRefused("checksum");
        Files.write(segment, new byte[0]);
        cluster.varve("", "restore", backup, "--as", "never").assertRefused("should go on to 5");
        Files.write(segment, whole);
        Files.writeString(manifest, Files.readString(manifest).replace("\"endOffset\":5", "\"endOffset\":4"));
        cluster.varve("", "restore", backup, "--as", "never").assertRefused("backup.json");

        assertThat(cluster.admin().listTopics().names().get()).doesNotContain("never");
    }

    @Test
    void anInterruptedRestoreGoesOnWhereItWas(Cluster cluster) throws Exception {
        Path plain = KAFKAS.resolve("plain");
        Address node = Address.parse(cluster.node(1).address()).orElseThrow();
        UUID sourceId = new LogDirectory(new FileCache(LocalDisk.forReading(), 1), plain.resolve("plain-0"))
                .readTopicId()
                .orElseThrow();
        Id topicId = ask(
                        node,
                        MirrorRequest.newBuilder()
                                .setBeginRestore(MirrorRequest.BeginRestore.newBuilder()
                                        .setTopic("resumed")
                                        .setPartitions(1)
                                        .setSourceTopicId(Protos.toProto(sourceId))))
                .getPlan()
                .getTopics(0)
                .getTopicId();
        var firstSegment = MirrorRequest.AppendChunks.newBuilder()
                .setPartition(PartitionRef.newBuilder().setTopicId(topicId))
                .addChunks(MirrorRequest.Chunk.newBuilder()
                        .setBatches(ByteString.copyFrom(
                                Files.readAllBytes(plain.resolve("plain-0/00000000000000000000.log")))));
        eventually().until(() -> {
            Address leader =
                    Address.parse(cluster.leaderOf("resumed").address()).orElseThrow();
            return ask(leader, MirrorRequest.newBuilder().setPosition(firstSegment.getPartition()))
                                    .getPosition()
                                    .getEndOffset()
                            > 0
                    || ask(leader, MirrorRequest.newBuilder().setAppend(firstSegment))
                            .hasPosition();
        });
        assertThatThrownBy(() -> cluster.write("resumed", List.of("too early"), Map.of()))
                .hasMessageContaining("is being restored");
        cluster.varve("", "restore", KAFKAS.resolve("gzip"), "--as", "resumed").assertRefused("is never overwritten");

        cluster.varve("", "restore", plain, "--as", "resumed").lines();

        assertThat(new Side(cluster.bootstrap())
                        .read("resumed", "read_committed")
                        .get(0))
                .isEqualTo(expectedIn(plain.resolve("expected.jsonl")));
    }

    private static MirrorReply ask(Address node, MirrorRequest.Builder request) {
        return AdminConnection.PLAIN
                .call(node, AdminRequest.newBuilder().setMirror(request).build(), (int) Waiting.TIMEOUT.toMillis())
                .getMirror();
    }
}
