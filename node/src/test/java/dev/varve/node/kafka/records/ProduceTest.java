package dev.varve.node.kafka.records;

import static dev.varve.node.testing.Wire.valuesOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The rules of Produce requests. */
class ProduceTest {
    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of());

    private final Wire wire = CLUSTER.connect();
    private final String topic;

    ProduceTest() throws IOException {
        topic = CLUSTER.createTopic(1, Map.of());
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

        assertThat(CLUSTER.data(1).resolve(topic + "-0/00000000000000000000.log"))
                .isEmptyFile();
        assertThat(wire.write(topic, Batches.of("good")).baseOffset()).isZero();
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
    void batchesKeepTheirOrderWhetherTheyAreValidatedOnTheLoopOrOnAPool() throws IOException {
        List<Integer> sizes = List.of(8 << 20, 10, 1 << 20, 10);
        for (int size : sizes) {
            wire.send(Wire.produce(topic, Batches.compressed("zstd", System.currentTimeMillis(), "0".repeat(size))), 9);
        }

        for (int offset = 0; offset < sizes.size(); offset++) {
            assertThat(Wire.only(wire.receive(9, new ProduceResponseData())).baseOffset())
                    .isEqualTo(offset);
        }
    }

    @Test
    void eachPartitionOfARequestGetsItsOwnAnswerWhileAnEarlierOneIsValidatedOnAPool() throws IOException {
        String wide = CLUSTER.createTopic(3, Map.of());
        List<ByteBuffer> batches = List.of(
                Batches.compressed("zstd", 1, "0".repeat(8 << 20)),
                Batches.of("flipped").put(68, (byte) '!'),
                Batches.of("plain"));
        ProduceRequestData request = Wire.produce(wide, batches.get(0));
        request.topicData()
                .iterator()
                .next()
                .setPartitionData(IntStream.range(0, 3)
                        .mapToObj(index -> new ProduceRequestData.PartitionProduceData()
                                .setIndex(index)
                                .setRecords(MemoryRecords.readableRecords(batches.get(index))))
                        .toList());

        assertThat(wire.call(request, 9, new ProduceResponseData())
                        .responses()
                        .iterator()
                        .next()
                        .partitionResponses())
                .extracting(answer -> Errors.forCode(answer.errorCode()))
                .containsExactly(Errors.NONE, Errors.CORRUPT_MESSAGE, Errors.NONE);
    }

    @Test
    void aNewProducersSecondBatchIsRefusedUntilItsFirstIsWritten() throws IOException {
        assertRefused(Batches.idempotent(5, 0, 1, "second"), Errors.NOT_ENOUGH_REPLICAS);

        wire.write(topic, Batches.idempotent(5, 0, 0, "first"));
        wire.write(topic, Batches.idempotent(5, 0, 1, "second"));

        assertThat(valuesOf(wire.read(Wire.fetch(topic, 0)))).isEqualTo(Map.of(0L, "first", 1L, "second"));
    }

    private void assertRefused(ByteBuffer batch, Errors error) throws IOException {
        assertThat(errorOf(Wire.produce(topic, batch), 9)).isEqualTo(error);
    }

    private Errors errorOf(ProduceRequestData request, int version) throws IOException {
        return Errors.forCode(Wire.only(wire.call(request, version, new ProduceResponseData()))
                .errorCode());
    }
}
