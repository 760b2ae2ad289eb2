package dev.varve.node.kafka;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.node.testing.GroupWire;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.TransactionWire;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rules of transactions that span a request's whole path. The differential test compares the rest with Kafka. */
class TransactionApiTest {
    private static final int TIMEOUT_MS = 60_000;

    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of());

    private final Wire wire = CLUSTER.connect();
    private String topic;
    private TransactionWire producer;

    @BeforeEach
    void startAProducer() throws IOException {
        topic = CLUSTER.createTopic(2, Map.of());
        producer = new TransactionWire(wire, topic, TIMEOUT_MS);
    }

    @Test
    void aWaitingReadCommittedFetchIsAnsweredWhenTheTransactionEndsWithItsAbortedRange() throws IOException {
        producer.write(topic, 12, "aborted");
        wire.write(topic, Batches.of("behind it"));
        Wire reader = CLUSTER.connect();
        reader.send(
                Wire.fetch(topic, 0).setIsolationLevel((byte) 1).setMinBytes(1).setMaxWaitMs(600_000), 12);
        assertThat(List.of(offsetAt(ListOffsetsRequest.LATEST_TIMESTAMP), offsetAt(0)))
                .containsExactly(0L, -1L);
        assertThat(reader.hasAnswer()).isFalse();

        producer.end(false, 5);

        FetchResponseData.PartitionData read = Wire.only(reader.receive(12, new FetchResponseData()));
        assertThat(read.lastStableOffset()).isEqualTo(3);
        assertThat(read.abortedTransactions())
                .containsExactly(new FetchResponseData.AbortedTransaction()
                        .setProducerId(producer.producerId())
                        .setFirstOffset(0));
        assertThat(List.of(offsetAt(ListOffsetsRequest.LATEST_TIMESTAMP), offsetAt(0)))
                .containsExactly(3L, 0L);
    }

    @ParameterizedTest
    @CsvSource({"10, INVALID_TXN_STATE", "11, TRANSACTION_ABORTABLE"})
    void aWriteThatLandsAfterItsAbortIsRefusedWithACodeThatItsVersionKnowsAndWithNoOffset(int version, Errors expected)
            throws IOException {
        producer.add(topic);
        producer.write(topic, version, "in time");
        producer.end(false, 4);
        awaitStableOffset(2);

        assertThat(producer.write(topic, version, "late"))
                .extracting(PartitionProduceResponse::errorCode, PartitionProduceResponse::baseOffset)
                .containsExactly(expected.code(), -1L);
        awaitStableOffset(2);
    }

    @ParameterizedTest
    @CsvSource({"1, INVALID_PRODUCER_EPOCH", "2, PRODUCER_FENCED"})
    void aFencedProducerGetsACodeThatItsVersionKnows(int version, Errors expected) throws IOException {
        var unused = new TransactionWire(wire, topic, TIMEOUT_MS);

        assertThat(List.of(producer.add(topic, version), producer.end(true, version)))
                .containsOnly(expected);
    }

    @Test
    void aListIsFilteredByAValidExpressionAndRefusedForAnInvalidOne() throws IOException {
        var request = new ListTransactionsRequestData();

        assertThat(wire.call(request.setTransactionalIdPattern(topic + "|x"), 2, new ListTransactionsResponseData())
                        .transactionStates())
                .extracting(ListTransactionsResponseData.TransactionState::transactionalId)
                .containsExactly(topic);
        assertThat(wire.call(request.setTransactionalIdPattern("("), 2, new ListTransactionsResponseData())
                        .errorCode())
                .isEqualTo(Errors.INVALID_REGULAR_EXPRESSION.code());
    }

    @Test
    void aRetriedWriteGetsItsFirstOffsetAndIsNotToldThatItIsOutOfOrder() throws IOException {
        ProduceRequestData request = Wire.produce(topic, Batches.transactional(producer.producerId(), 0, 0, "once"))
                .setTransactionalId(topic);
        wire.send(request, 12);
        wire.send(request, 12);

        assertThat(List.of(
                        Wire.only(wire.receive(12, new ProduceResponseData())),
                        Wire.only(wire.receive(12, new ProduceResponseData()))))
                .extracting(PartitionProduceResponse::errorCode, PartitionProduceResponse::baseOffset)
                .containsOnly(tuple((short) 0, 0L));
        producer.end(true, 5);
        awaitStableOffset(2);
    }

    @Test
    void aTransactionThatTimesOutIsAbortedAndFreesItsPartition() throws IOException {
        new TransactionWire(wire, topic, 50).write(topic, 12, "abandoned");

        awaitStableOffset(2);
    }

    @Test
    void aTransactionCompletesThoughOneOfItsTopicsIsDeleted() throws IOException {
        String deleted = CLUSTER.createTopic(1, Map.of());
        producer.write(deleted, 12, "lost");
        producer.write(topic, 12, "kept");
        wire.call(
                new DeleteTopicsRequestData().setTopicNames(List.of(deleted)).setTimeoutMs(30_000),
                5,
                new DeleteTopicsResponseData());

        assertThat(producer.end(true, 5)).isEqualTo(Errors.NONE);

        eventually()
                .until(() -> wire.call(
                                new DescribeTransactionsRequestData().setTransactionalIds(List.of(topic)),
                                0,
                                new DescribeTransactionsResponseData())
                        .transactionStates()
                        .get(0)
                        .transactionState()
                        .equals("CompleteCommit"));
    }

    @Test
    void requireStableRefusesOnlyThePartitionsThatAnOpenTransactionHasWritten() throws IOException {
        GroupWire group = new GroupWire(wire, topic);
        assertThat(producer.commitOffset(topic, topic, 7)).isEqualTo(Errors.NONE);
        var request = new OffsetFetchRequestData()
                .setGroupId(topic)
                .setRequireStable(true)
                .setTopics(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopic()
                        .setName(topic)
                        .setPartitionIndexes(List.of(0, 1))));

        assertThat(wire.call(request, 7, new OffsetFetchResponseData())
                        .topics()
                        .get(0)
                        .partitions())
                .map(partition -> Errors.forCode(partition.errorCode()))
                .containsExactly(Errors.UNSTABLE_OFFSET_COMMIT, Errors.NONE);
        assertThat(group.committed(topic)).isEqualTo(-1);

        producer.end(true, 5);
        eventually().until(() -> group.committed(topic) == 7);
    }

    private void awaitStableOffset(long offset) {
        eventually()
                .untilAsserted(() -> assertThat(wire.read(Wire.fetch(topic, 0)))
                        .extracting(
                                FetchResponseData.PartitionData::lastStableOffset,
                                FetchResponseData.PartitionData::highWatermark)
                        .containsOnly(offset));
    }

    private long offsetAt(long timestamp) throws IOException {
        var request = new ListOffsetsRequestData()
                .setReplicaId(-1)
                .setIsolationLevel((byte) 1)
                .setTopics(List.of(new ListOffsetsRequestData.ListOffsetsTopic()
                        .setName(topic)
                        .setPartitions(
                                List.of(new ListOffsetsRequestData.ListOffsetsPartition().setTimestamp(timestamp)))));
        return wire.call(request, 7, new ListOffsetsResponseData())
                .topics()
                .get(0)
                .partitions()
                .get(0)
                .offset();
    }
}
