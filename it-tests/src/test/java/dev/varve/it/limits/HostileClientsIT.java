package dev.varve.it.limits;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Misbehaving clients against a process with a small heap. ConnectionLimitsTest has the rules that need no process.
 */
class HostileClientsIT {
    private static final int EACH = 200;

    @TempDir
    Path directory;

    /** A connection that sends as much of its bytes as the node takes, and never reads. */
    private record BadClient(SocketChannel socket, ByteBuffer unsent) {
        static BadClient at(int port, ByteBuffer bytes) throws IOException {
            SocketChannel socket = SocketChannel.open().setOption(StandardSocketOptions.SO_RCVBUF, 4096);
            socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
            socket.configureBlocking(false);
            return new BadClient(socket, bytes.duplicate());
        }

        void push() {
            try {
                socket.write(unsent);
            } catch (IOException closed) {
                unsent.position(unsent.limit());
            }
        }
    }

    private static ByteBuffer repeated(ApiMessage request, int version, int times) {
        byte[] one = Wire.frameOf(request, version, 1);
        ByteBuffer all = ByteBuffer.allocateDirect(times * one.length);
        IntStream.range(0, times).forEach(count -> all.put(one));
        return all.flip();
    }

    private static FetchRequestData waitingFetch(int partitions) {
        FetchRequestData fetch = Wire.fetch("bulk", 0).setMaxWaitMs(600_000).setMinBytes(Integer.MAX_VALUE);
        IntStream.range(1, partitions)
                .forEach(index -> fetch.topics()
                        .get(0)
                        .partitions()
                        .add(new FetchRequestData.FetchPartition().setPartition(index)));
        return fetch;
    }

    @Test
    @Tag("soak")
    void aNodeWithASmallHeapServesANormalClientAmongAThousandBadOnes() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);
            node.jvmFlags = "-Xmx256m -XX:MaxDirectMemorySize=768m -Dio.netty.leakDetection.level=simple";
            cluster.start().createTopic("normal", 1, Map.of());
            cluster.createTopic("bombs", 1, Map.of());
            cluster.write("bulk", Cluster.numbered("x".repeat(10_000), 100), Map.of());
            FetchRequestData small = Wire.fetch("bulk", 0);
            small.topics().get(0).partitions().get(0).setPartitionMaxBytes(15_000);
            List<ByteBuffer> kinds = List.of(
                    repeated(Wire.fetch("bulk", 0), 12, 20),
                    repeated(small, 12, 30),
                    ByteBuffer.allocateDirect(3 << 20).putInt(0, 90 << 20),
                    repeated(
                            Wire.produce(
                                    "bombs",
                                    Batches.compressed("zstd", System.currentTimeMillis(), "0".repeat(64 << 20))),
                            9,
                            2),
                    repeated(waitingFetch(5000), 12, 2));
            List<BadClient> badClients = new ArrayList<>();
            List<String> written = new ArrayList<>();
            try (var producer = cluster.producer(Map.of("compression.type", "lz4", "linger.ms", 0))) {
                for (int count = 0; count < EACH; count++) {
                    for (ByteBuffer kind : kinds) {
                        badClients.add(BadClient.at(node.port, kind));
                    }
                    badClients.add(
                            BadClient.at(node.port, ByteBuffer.allocate(64).putInt(0, Integer.MAX_VALUE)));
                }
                while (written.size() < 50
                        || (badClients.stream()
                                        .anyMatch(client -> client.unsent().hasRemaining())
                                && written.size() < 300)) {
                    badClients.forEach(BadClient::push);
                    written.add(written.size() + "-" + "y".repeat(written.size() % 10 == 0 ? 200_000 : 10));
                    producer.send(new ProducerRecord<>("normal", written.get(written.size() - 1)))
                            .get();
                }
                assertThat(cluster.values("normal")).isEqualTo(written);
            } finally {
                for (BadClient client : badClients) {
                    client.socket().close();
                }
            }
            assertThat(cluster.values("bombs")).isEmpty();
            assertThat(node.log()).doesNotContain("OutOfMemory", "ERROR").hasSizeLessThan(100_000);
            node.kill();
            node.jvmFlags = "";
            assertThat(cluster.withoutProcesses().start().values("normal")).isEqualTo(written);
        }
    }

    @Test
    void stalledAndOversizedRequestsAreRefusedAndTheLogSaysWhy() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);
            node.jvmFlags = "-Xmx128m";
            node.settings.putAll(Map.of("connections.max.stall.ms", 1000));
            cluster.start().write("bulk", Cluster.numbered("x".repeat(100_000), 10), Map.of());
            try (Wire half = new Wire(node.port);
                    Wire heavy = new Wire(node.port);
                    SocketChannel notReading =
                            BadClient.at(node.port, ByteBuffer.allocate(0)).socket()) {
                half.sendRaw(new byte[] {0, 0, 1, 0, 0});
                notReading.write(repeated(Wire.fetch("bulk", 0), 12, 30));
                heavy.send(waitingFetch(100_000), 12);
                assertThat(List.of(half.isClosedByNode(), heavy.isClosedByNode()))
                        .containsOnly(true);
                node.awaitLog("left an answer unread");
                assertThat(node.log()).contains("left a request half sent", "no memory for so large a request");
            }
            try (Wire wire = new Wire(node.port)) {
                assertThat(wire.write(
                                        "bulk",
                                        Batches.compressed("gzip", System.currentTimeMillis(), "0".repeat(33 << 20)))
                                .errorMessage())
                        .contains("more than 32 MiB");
            }
        }
    }

    @Test
    void aFloodOfGroupsIsRefusedAndShownWhileOtherGroupsGoOnCommitting() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);
            node.jvmFlags = "-Xmx64m";
            node.settings.putAll(SharedCluster.QUICK_GROUPS);
            cluster.start().createTopic("t", 10, Map.of());
            commit(cluster, "old", 0);
            OffsetCommitRequestData flood = new OffsetCommitRequestData()
                    .setTopics(List.of(new OffsetCommitRequestTopic()
                            .setName("t")
                            .setPartitions(IntStream.range(0, 10)
                                    .mapToObj(index -> new OffsetCommitRequestPartition()
                                            .setPartitionIndex(index)
                                            .setCommittedMetadata("x".repeat(4000)))
                                    .toList())));

            try (Wire wire = new Wire(node.port)) {
                eventually()
                        .pollInterval(Duration.ofNanos(1))
                        .until(() -> wire.call(
                                                flood.setGroupId(
                                                        UUID.randomUUID().toString()),
                                                8,
                                                new OffsetCommitResponseData())
                                        .topics()
                                        .get(0)
                                        .partitions()
                                        .get(0)
                                        .errorCode()
                                == Errors.COORDINATOR_NOT_AVAILABLE.code());
            }

            assertThat(List.of(cluster.varve("", "cluster", "status").output(), node.log()))
                    .allSatisfy(text -> assertThat(text)
                            .contains("group_memory", "the client 'wire' of the host 127.0.0.1 is refused new groups"));
            commit(cluster, "old", 1);
            commit(cluster, "new", 0);
        }
    }

    private static void commit(Cluster cluster, String group, int partition) throws Exception {
        cluster.admin()
                .alterConsumerGroupOffsets(group, Map.of(new TopicPartition("t", partition), new OffsetAndMetadata(0)))
                .all()
                .get();
    }
}
