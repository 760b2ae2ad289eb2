package dev.varve.node.testing;

import static dev.varve.node.testing.Waiting.eventually;

import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.protocol.Errors;

/** A transactional producer, request by request. It writes to partition 0, and remembers its id, epoch and sequences. */
public final class TransactionWire {
    private final Wire wire;
    private final String id;
    private final Map<String, Integer> sequences = new HashMap<>();
    private long producerId;
    private short epoch;

    /** Returns once the wire's node coordinates the id, and has given it a producer id. */
    public TransactionWire(Wire wire, String id, int timeoutMs) {
        this.wire = wire;
        this.id = id;
        eventually()
                .until(() -> wire.call(
                                        new FindCoordinatorRequestData()
                                                .setKey(id)
                                                .setKeyType((byte) 1),
                                        3,
                                        new FindCoordinatorResponseData())
                                .errorCode()
                        == 0);
        InitProducerIdResponseData granted = eventually()
                .until(
                        () -> wire.call(
                                new InitProducerIdRequestData()
                                        .setTransactionalId(id)
                                        .setTransactionTimeoutMs(timeoutMs),
                                5,
                                new InitProducerIdResponseData()),
                        response -> response.errorCode() == 0);
        producerId = granted.producerId();
        epoch = granted.producerEpoch();
    }

    public long producerId() {
        return producerId;
    }

    public Errors add(String topic) throws IOException {
        return add(topic, 3);
    }

    public Errors add(String topic, int version) throws IOException {
        var request = new AddPartitionsToTxnRequestData()
                .setV3AndBelowTransactionalId(id)
                .setV3AndBelowProducerId(producerId)
                .setV3AndBelowProducerEpoch(epoch);
        request.v3AndBelowTopics()
                .add(new AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic()
                        .setName(topic)
                        .setPartitions(List.of(0)));
        return Errors.forCode(wire.call(request, version, new AddPartitionsToTxnResponseData())
                .resultsByTopicV3AndBelow()
                .find(topic)
                .resultsByPartition()
                .find(0)
                .partitionErrorCode());
    }

    /** From version 12 on, the write adds its partition to the transaction. */
    public PartitionProduceResponse write(String topic, int version, String value) throws IOException {
        ByteBuffer batch = Batches.transactional(producerId, epoch, sequences.getOrDefault(topic, 0), value);
        PartitionProduceResponse written = Wire.only(
                wire.call(Wire.produce(topic, batch).setTransactionalId(id), version, new ProduceResponseData()));
        sequences.merge(topic, written.errorCode() == 0 ? 1 : 0, Integer::sum);
        return written;
    }

    public Errors commitOffset(String group, String topic, long offset) throws IOException {
        var request = new TxnOffsetCommitRequestData()
                .setTransactionalId(id)
                .setGroupId(group)
                .setProducerId(producerId)
                .setProducerEpoch(epoch)
                .setTopics(List.of(new TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic()
                        .setName(topic)
                        .setPartitions(List.of(new TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition()
                                .setCommittedOffset(offset)))));
        return Errors.forCode(wire.call(request, 5, new TxnOffsetCommitResponseData())
                .topics()
                .get(0)
                .partitions()
                .get(0)
                .errorCode());
    }

    /** From version 5 on, the producer goes on in a new epoch. */
    public Errors end(boolean commit, int version) throws IOException {
        EndTxnResponseData ended = wire.call(
                new EndTxnRequestData()
                        .setTransactionalId(id)
                        .setProducerId(producerId)
                        .setProducerEpoch(epoch)
                        .setCommitted(commit),
                version,
                new EndTxnResponseData());
        if (ended.producerId() >= 0) {
            producerId = ended.producerId();
            epoch = ended.producerEpoch();
            sequences.clear();
        }
        return Errors.forCode(ended.errorCode());
    }
}
