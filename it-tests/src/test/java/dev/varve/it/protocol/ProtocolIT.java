package dev.varve.it.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests that stock clients never send, and every version of those that they do. */
@ExtendWith(SharedCluster.class)
class ProtocolIT {
    private static final AtomicInteger TOPICS = new AtomicInteger();

    private final Cluster cluster;
    private final String topic = "wire-" + TOPICS.incrementAndGet();

    private final Server leader;
    private final Wire wire;

    ProtocolIT(Cluster cluster) throws Exception {
        this.cluster = cluster;
        cluster.createTopic(topic, 1, Map.of());
        cluster.awaitInSync(topic, 3);
        leader = cluster.leaderOf(topic);
        wire = new Wire(leader.port);
    }

    @AfterEach
    void disconnect() throws IOException {
        wire.close();
    }

    @Test
    void advertisesExactlyTheApisInTheManual() throws Exception {
        List<String> rows = Files.readAllLines(Processes.ROOT.resolve("docs/compatibility.md")).stream()
                .filter(line -> line.matches("\\| \\w+ \\| \\d+-\\d+ \\|.*"))
                .map(line -> line.split(" \\|", -1))
                .map(cells -> cells[0] + cells[1])
                .toList();

        assertThat(wire.call(new ApiVersionsRequestData(), 0, new ApiVersionsResponseData())
                        .apiKeys())
                .map(api ->
                        "| %s %d-%d".formatted(ApiKeys.forId(api.apiKey()).name, api.minVersion(), api.maxVersion()))
                .containsExactlyInAnyOrderElementsOf(rows);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void answersEveryVersionOfApiVersions(int version) throws IOException {
        ApiVersionsRequestData request =
                new ApiVersionsRequestData().setClientSoftwareName("wire").setClientSoftwareVersion("1");

        assertThat(wire.call(request, version, new ApiVersionsResponseData())
                        .apiKeys()
                        .find(ApiKeys.PRODUCE.id)
                        .minVersion())
                .isZero();
    }

    @Test
    void anApiVersionsFromTheFutureIsToldTheRange() throws IOException {
        wire.sendRaw(ByteBuffer.allocate(14)
                .putInt(10)
                .putShort(ApiKeys.API_VERSIONS.id)
                .putShort((short) 99)
                .putInt(1)
                .array());

        ApiVersionsResponseData response = wire.receive(0, new ApiVersionsResponseData());

        assertThat(response.errorCode()).isEqualTo(Errors.UNSUPPORTED_VERSION.code());
        assertThat(response.apiKeys().find(ApiKeys.API_VERSIONS.id).maxVersion())
                .isEqualTo((short) 5);
    }

    @Test
    void eachBadBatchGetsKafkasErrorAndWritesNothing() throws IOException {
        assertRefused(Batches.of("flipped").put(68, (byte) '!'), Errors.CORRUPT_MESSAGE);
        assertRefused(Batches.of("cut short").limit(65), Errors.CORRUPT_MESSAGE);
        assertRefused(Batches.withNewChecksum(Batches.of("not gzip").putShort(21, (short) 1)), Errors.INVALID_RECORD);
        assertRefused(Batches.of("x".repeat(1_100_000)), Errors.MESSAGE_TOO_LARGE);
        assertRefused(Batches.at(System.currentTimeMillis() + 7_200_000, "from the future"), Errors.INVALID_TIMESTAMP);
        assertThat(errorOf(Wire.produce(topic, Batches.of("a")).setAcks((short) 2), 9))
                .isEqualTo(Errors.INVALID_REQUIRED_ACKS);
        assertThat(errorOf(Wire.produce(topic, Batches.compressed("zstd", 1, "a")), 6))
                .isEqualTo(Errors.UNSUPPORTED_COMPRESSION_TYPE);
        assertThat(errorOf(Wire.produce("../" + topic, Batches.of("a")), 9))
                .isEqualTo(Errors.UNKNOWN_TOPIC_OR_PARTITION);

        assertThat(leader.bytesOf(topic + "-0").remaining()).isZero();
        assertThat(wire.write(topic, Batches.of("good")).baseOffset()).isZero();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ffffffff", // a negative length
                "7fffffff", // too long
                "474554202f20485454502f312e310d0a0d0a", // HTTP
                "00000003000000", // shorter than a header
                "0000000a03e7000000000001ffff", // an unknown API
                "0000000a000b000000000001ffff", // an API that is not advertised
                "0000000a0000000200000001ffff", // Produce version 2
                "0000000e0003000100000001ffff7fffffff", // two billion topics
                "0000000c0000000300000001ffff0009" // ends inside a string
            })
    void aBadFrameClosesItsOwnConnectionOnly(String hex) throws IOException {
        try (Wire bad = new Wire(leader.port);
                Wire badPeer = new Wire(leader.port + 1)) {
            bad.sendRaw(HexFormat.of().parseHex(hex));
            badPeer.sendRaw(HexFormat.of().parseHex(hex));

            assertThat(bad.isClosedByNode()).isTrue();
            assertThat(badPeer.isClosedByNode()).isTrue();
        }
        assertThat(wire.write(topic, Batches.of("still served")).baseOffset()).isZero();
    }

    @Test
    void pipelinedRequestsAreAnsweredInOrderAndAFetchSeesTheWritesBeforeIt() throws IOException {
        for (int i = 0; i < 200; i++) {
            wire.send(
                    Wire.produce(i % 3 == 2 ? "absent" : topic, Batches.of("v")).setAcks((short) (i % 3 == 0 ? -1 : 1)),
                    9);
        }
        wire.send(Wire.produce(topic, Batches.of("last")), 9);
        wire.send(Wire.fetch(topic, 0), 12);

        for (int i = 0; i < 200; i++) {
            assertThat(Wire.only(wire.receive(9, new ProduceResponseData())).baseOffset())
                    .isEqualTo(i % 3 == 2 ? -1 : i - i / 3);
        }
        long last = Wire.only(wire.receive(9, new ProduceResponseData())).baseOffset();
        assertThat(valuesOf(Wire.only(wire.receive(12, new FetchResponseData()))))
                .containsEntry(last, "last");
    }

    @Test
    void acksZeroGetsNoAnswerAndAnErrorClosesTheConnection() throws IOException {
        wire.send(Wire.produce(topic, Batches.of("quiet")).setAcks((short) 0), 9);
        assertThat(wire.write(topic, Batches.of("loud")).baseOffset()).isEqualTo(1);

        wire.send(Wire.produce("absent", Batches.of("lost")).setAcks((short) 0), 9);

        assertThat(wire.isClosedByNode()).isTrue();
    }

    @Test
    void aFetchWaitsUntilItsMinimumHasCommittedOrItsTimeIsUp() throws IOException {
        assertThat(valuesOf(fetch(Wire.fetch(topic, 0).setMaxWaitMs(20)))).isEmpty();

        wire.send(Wire.fetch(topic, 0).setMaxWaitMs(Integer.MAX_VALUE).setMinBytes(1000), 12);
        try (Wire producer = new Wire(leader.port)) {
            producer.write(topic, Batches.of("too little"));
            producer.write(topic, Batches.of("still too little"));
            assertThat(wire.hasAnswer()).isFalse();
            producer.write(topic, Batches.of("x".repeat(1000)));
        }

        assertThat(valuesOf(Wire.only(wire.receive(12, new FetchResponseData()))))
                .hasSize(3);
    }

    @Test
    void aFetchKeepsItsLimitsExceptForTheFirstBatch() throws IOException {
        for (int i = 0; i < 4; i++) {
            wire.write(topic, Batches.of("x".repeat(20_000)));
        }

        assertThat(valuesOf(fetch(Wire.fetch(topic, 1).setMaxBytes(10)))).containsOnlyKeys(1L);
        assertThat(valuesOf(fetch(Wire.fetch(topic, 0).setMaxBytes(50_000)))).containsOnlyKeys(0L, 1L);
        FetchRequestData twice = Wire.fetch(topic, 0).setMaxBytes(90_000);
        twice.topics().get(0).partitions().add(new FetchPartition().setPartitionMaxBytes(1 << 20));
        assertThat(wire.call(twice, 12, new FetchResponseData())
                        .responses()
                        .get(0)
                        .partitions())
                .extracting(partition -> valuesOf(partition).size())
                .containsExactly(4, 0);
    }

    @Test
    void aFetchInTheWrongPlaceSaysSo() throws IOException {
        FetchRequestData ahead = Wire.fetch(topic, 0);
        ahead.topics().get(0).partitions().get(0).setCurrentLeaderEpoch(7);

        assertThat(fetch(Wire.fetch(topic, 1)).errorCode()).isEqualTo(Errors.OFFSET_OUT_OF_RANGE.code());
        assertThat(fetch(Wire.fetch(topic, -1)).errorCode()).isEqualTo(Errors.OFFSET_OUT_OF_RANGE.code());
        assertThat(fetch(ahead).errorCode()).isEqualTo(Errors.UNKNOWN_LEADER_EPOCH.code());
    }

    @Test
    void aFollowerRefusesAWriteAndNamesTheLeader() {
        Processes.eventually().untilAsserted(() -> {
            try (Wire follower = new Wire(cluster.node(leader.id % 3 + 1).port)) {
                ProduceResponseData response =
                        follower.call(Wire.produce(topic, Batches.of("a")), 12, new ProduceResponseData());

                assertThat(Wire.only(response).errorCode()).isEqualTo(Errors.NOT_LEADER_OR_FOLLOWER.code());
                assertThat(Wire.only(response).currentLeader().leaderId()).isEqualTo(leader.id);
                assertThat(response.nodeEndpoints().find(leader.id).port()).isEqualTo(leader.port);
            }
        });
    }

    @Test
    void aClientThatNeverReadsItsAnswersHoldsUpNobodyElse() throws IOException {
        wire.write(topic, Batches.of("x".repeat(900_000)));

        try (Wire deaf = new Wire(leader.port)) {
            for (int i = 0; i < 300; i++) {
                deaf.send(Wire.fetch(topic, 0), 12);
            }

            assertThat(wire.write(topic, Batches.of("served")).baseOffset()).isEqualTo(1);
            for (int i = 0; i < 300; i++) {
                assertThat(valuesOf(Wire.only(deaf.receive(12, new FetchResponseData()))))
                        .containsKey(0L);
            }
        }
    }

    private void assertRefused(ByteBuffer batch, Errors error) throws IOException {
        assertThat(errorOf(Wire.produce(topic, batch), 9)).isEqualTo(error);
    }

    private Errors errorOf(ProduceRequestData request, int version) throws IOException {
        return Errors.forCode(Wire.only(wire.call(request, version, new ProduceResponseData()))
                .errorCode());
    }

    private FetchResponseData.PartitionData fetch(FetchRequestData request) throws IOException {
        return Wire.only(wire.call(request, 12, new FetchResponseData()));
    }

    private static Map<Long, String> valuesOf(FetchResponseData.PartitionData partition) {
        return Batches.values(((MemoryRecords) partition.records()).buffer());
    }

    @Test
    void aLeaderIsNamedOnceHoweverManyPartitionsPointToIt() throws Exception {
        Uuid id = cluster.admin()
                .createTopics(List.of(new NewTopic("elsewhere", Map.of(0, List.of(1), 1, List.of(1)))))
                .topicId("elsewhere")
                .get();
        FetchRequestData fetch = new FetchRequestData()
                .setTopics(List.of(new FetchRequestData.FetchTopic()
                        .setTopicId(id)
                        .setPartitions(List.of(
                                new FetchRequestData.FetchPartition(),
                                new FetchRequestData.FetchPartition().setPartition(1)))));
        ProduceRequestData produce = new ProduceRequestData().setAcks((short) 1);
        produce.topicData()
                .add(new ProduceRequestData.TopicProduceData()
                        .setTopicId(id)
                        .setPartitionData(List.of(
                                new ProduceRequestData.PartitionProduceData(),
                                new ProduceRequestData.PartitionProduceData().setIndex(1))));
        try (Wire other = new Wire(cluster.node(2).port)) {
            Processes.eventually().untilAsserted(() -> {
                FetchResponseData fetched = other.call(fetch, 17, new FetchResponseData());
                assertThat(fetched.responses().get(0).partitions())
                        .allMatch(partition -> partition.currentLeader().leaderId() == 1);
                assertThat(fetched.nodeEndpoints()).hasSize(1);
            });
            assertThat(other.call(produce, 13, new ProduceResponseData()).nodeEndpoints())
                    .hasSize(1);
        }
    }
}
