package dev.varve.node.kafka.records;

import static dev.varve.node.testing.Wire.valuesOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The rules of Fetch requests and fetch sessions. */
class FetchTest {
    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of());

    private final Wire wire = CLUSTER.connect();
    private final String topic;

    FetchTest() throws IOException {
        topic = CLUSTER.createTopic(1, Map.of());
    }

    @Test
    void aFetchWaitsUntilItsMinimumHasCommittedOrItsTimeIsUp() throws IOException {
        assertThat(valuesOf(wire.read(Wire.fetch(topic, 0).setMaxWaitMs(20)))).isEmpty();

        wire.send(Wire.fetch(topic, 0).setMaxWaitMs(Integer.MAX_VALUE).setMinBytes(1000), 12);
        try (Wire producer = CLUSTER.connect()) {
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

        assertThat(valuesOf(wire.read(Wire.fetch(topic, 1).setMaxBytes(10)))).containsOnlyKeys(1L);
        assertThat(valuesOf(wire.read(Wire.fetch(topic, 0).setMaxBytes(50_000))))
                .containsOnlyKeys(0L, 1L);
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

        assertThat(wire.read(Wire.fetch(topic, 1)).errorCode()).isEqualTo(Errors.OFFSET_OUT_OF_RANGE.code());
        assertThat(wire.read(Wire.fetch(topic, -1)).errorCode()).isEqualTo(Errors.OFFSET_OUT_OF_RANGE.code());
        assertThat(wire.read(ahead).errorCode()).isEqualTo(Errors.UNKNOWN_LEADER_EPOCH.code());
    }

    @Test
    void aFetchThatWaitsForManyBytesDoesNotReadThemAgainAtEachCommit() throws Exception {

        int writes = 400;
        int batchBytes = Batches.of("x".repeat(20_000)).remaining();
        FetchRequestData fetch = Wire.fetch(topic, 0).setMaxWaitMs(600_000).setMinBytes(writes * batchBytes);
        fetch.topics().get(0).partitions().get(0).setPartitionMaxBytes(50 << 20);
        try (Wire consumer = CLUSTER.connect();
                Wire producer = CLUSTER.connect()) {
            consumer.send(fetch, 12);
            long before = bytesReadByThisProcess();
            for (int count = 0; count < writes; count++) {
                assertThat(consumer.hasAnswer()).isFalse();
                assertThat(producer.write(topic, Batches.of("x".repeat(20_000))).errorCode())
                        .isZero();
            }

            assertThat(Wire.only(consumer.receive(12, new FetchResponseData()))
                            .records()
                            .sizeInBytes())
                    .isEqualTo(writes * batchBytes);
            // Each byte is counted, verified and sent. Reading all at each commit would read it 200 times.
            assertThat(bytesReadByThisProcess() - before).isLessThan(20L * writes * batchBytes);
        }
    }

    @Test
    void aSessionsIdlePartitionsAreInNeitherRequestNorAnswer() throws IOException {
        String idle = CLUSTER.createTopic(20, Map.of());
        FetchResponseData first = wire.call(Wire.fetchAll(idle, 20).setSessionEpoch(0), 12, new FetchResponseData());
        FetchRequestData next = new FetchRequestData().setSessionId(first.sessionId());

        assertThat(first.responses().get(0).partitions()).hasSize(20);
        assertThat(wire.call(next.setSessionEpoch(1), 12, new FetchResponseData())
                        .responses())
                .isEmpty();

        wire.write(idle, Batches.of("news"));
        assertThat(wire.call(next.setSessionEpoch(2), 12, new FetchResponseData())
                        .responses()
                        .get(0)
                        .partitions())
                .singleElement()
                .extracting(FetchResponseData.PartitionData::highWatermark)
                .isEqualTo(1L);
        assertThat(wire.call(next, 12, new FetchResponseData()).errorCode())
                .isEqualTo(Errors.INVALID_FETCH_SESSION_EPOCH.code());
    }

    private static long bytesReadByThisProcess() throws IOException {
        return Long.parseLong(
                Files.readAllLines(Path.of("/proc/self/io")).get(0).replace("rchar: ", ""));
    }
}
