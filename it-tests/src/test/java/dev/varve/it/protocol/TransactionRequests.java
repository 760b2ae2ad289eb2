package dev.varve.it.protocol;

import static dev.varve.node.testing.Waiting.eventually;

import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarker;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarkerTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;

/**
 * Random requests of transactional producers, valid and not, with the reads that show their effect. One transactional id
 * speaks the older protocol, and one KIP-890's.
 */
final class TransactionRequests {
    /** The APIs that only this conversation uses. */
    static final Set<ApiKeys> OWN = Set.of(
            ApiKeys.ADD_PARTITIONS_TO_TXN,
            ApiKeys.ADD_OFFSETS_TO_TXN,
            ApiKeys.END_TXN,
            ApiKeys.TXN_OFFSET_COMMIT,
            ApiKeys.WRITE_TXN_MARKERS,
            ApiKeys.DESCRIBE_TRANSACTIONS,
            ApiKeys.LIST_TRANSACTIONS);

    static final Set<ApiKeys> SHARED = Set.of(
            ApiKeys.INIT_PRODUCER_ID,
            ApiKeys.FIND_COORDINATOR,
            ApiKeys.PRODUCE,
            ApiKeys.FETCH,
            ApiKeys.LIST_OFFSETS,
            ApiKeys.OFFSET_FETCH,
            ApiKeys.DESCRIBE_PRODUCERS);

    private static final String TOPIC = "payments";
    private static final String GROUP = "payers";
    private static final Pattern PRODUCER_ID = Pattern.compile("(?<=[pP]roducerId=)\\d+");

    /** These follow the clock. */
    private static final Set<String> TIMES = Set.of("transactionStartTimeMs", "lastTimestamp", "logAppendTimeMs");

    private static final class Producer {
        final String id;
        final int[] sequences = new int[2];
        long producerId;
        short epoch;

        Producer(String id) {
            this.id = id;
        }

        void adopt(long newId, short newEpoch) {
            if (newId != producerId || newEpoch != epoch) {
                Arrays.fill(sequences, 0);
            }
            producerId = newId;
            epoch = newEpoch;
        }
    }

    private final RequestScript script;
    private final Producer old = new Producer("old");
    private final Producer bumping = new Producer("new");

    /** Each product issues other ids. They are compared by the order in which they came. */
    private final List<Long> producerIds = new ArrayList<>();

    private long endOffset;

    TransactionRequests(RequestScript script) throws IOException {
        this.script = script;
        // Kafka would roll between the records, whose timestamps are old, and the markers.
        script.create(TOPIC, "segment.ms", Long.toString(Long.MAX_VALUE));
        script.create("unused", "retention.ms", "-1");
        script.awaitMetadata();
        script.call(new FindCoordinatorRequestData().setKeyType((byte) 1).setKey("any"), 3);
        for (Producer producer : List.of(old, bumping)) {
            send(
                    producer,
                    new InitProducerIdRequestData()
                            .setTransactionalId(producer.id)
                            .setTransactionTimeoutMs(600_000),
                    5);
        }
    }

    DifferentialIT.Exchange exchange(ApiKeys key, int version) throws IOException {
        Producer producer = switch (key) {
            case PRODUCE -> version >= 12 ? bumping : old;
            case END_TXN, TXN_OFFSET_COMMIT -> version >= 5 ? bumping : old;
            case ADD_PARTITIONS_TO_TXN, ADD_OFFSETS_TO_TXN -> old;
            default -> script.any(old, bumping);
        };
        return send(producer, make(key, version, producer), version);
    }

    /** What a producer is told once its transaction has timed out, in either protocol, and once an operator has aborted one. */
    List<DifferentialIT.Exchange> endings() throws IOException {
        List<DifferentialIT.Exchange> all = new ArrayList<>();
        for (Producer producer : List.of(old, bumping)) {
            int produceVersion = producer == old ? 11 : 13;
            int endVersion = producer == old ? 4 : 5;
            all.add(send(
                    producer,
                    new InitProducerIdRequestData()
                            .setTransactionalId(producer.id)
                            .setTransactionTimeoutMs(1),
                    5));
            // Its batch races with the timeout, so it is not compared. The transaction begins in either case.
            script.call(
                    producer == old
                            ? addPartitions(producer.id, producer.producerId, producer.epoch, "unused", 0)
                            : produce(producer, producer.producerId, producer.epoch, "unused", 0),
                    producer == old ? 3 : 13);
            awaitState(producer, "CompleteAbort");
            all.add(send(producer, produce(producer, producer.producerId, producer.epoch, TOPIC, 0), produceVersion));
            all.add(send(producer, end(producer.id, producer.producerId, producer.epoch, true), endVersion));
            all.add(send(producer, end(producer.id, producer.producerId, producer.epoch, false), endVersion));
        }
        all.add(send(
                bumping,
                new InitProducerIdRequestData().setTransactionalId(bumping.id).setTransactionTimeoutMs(600_000),
                5));
        all.add(send(bumping, produce(bumping, bumping.producerId, bumping.epoch, TOPIC, 0), 13));
        all.add(send(bumping, abortMarker(bumping.producerId, (short) (bumping.epoch - 1), TOPIC, 0), 1));
        all.add(send(bumping, abortMarker(bumping.producerId, bumping.epoch, TOPIC, 0), 1));
        all.add(send(bumping, listOffsets(2, 1, -1, 0), 7));
        return all;
    }

    private ApiMessage make(ApiKeys key, int version, Producer producer) {
        String id = script.random.nextInt(25) == 0 ? script.any("absent", "") : producer.id;
        long producerId =
                script.random.nextInt(25) == 0 ? producerIds.get(producer == old ? 1 : 0) : producer.producerId;
        short epoch = (short)
                (script.random.nextInt(12) == 0 ? Math.max(0, producer.epoch - script.any(1, 2)) : producer.epoch);
        String topic = script.random.nextInt(20) == 0 ? "absent" : TOPIC;
        int partition = script.random.nextInt(20) == 0 ? 2 : script.random.nextInt(2);
        return switch (key) {
            case FIND_COORDINATOR ->
                version < 4
                        ? new FindCoordinatorRequestData()
                                .setKeyType((byte) Math.min(version, 1))
                                .setKey(id)
                        : new FindCoordinatorRequestData()
                                .setKeyType((byte) 1)
                                .setCoordinatorKeys(List.of(id, "other"));
            case INIT_PRODUCER_ID -> {
                var request = new InitProducerIdRequestData()
                        .setTransactionalId(id.isEmpty() ? id : producer.id)
                        .setTransactionTimeoutMs(script.random.nextBoolean() ? script.any(0, 900_001) : 600_000);
                // With a transaction open, Kafka aborts it before it looks at the epoch. That is an intended
                // difference.
                yield version >= 3 && script.random.nextBoolean() && !isOpen(producer)
                        ? request.setProducerId(producerId).setProducerEpoch(epoch)
                        : request;
            }
            case ADD_PARTITIONS_TO_TXN ->
                addPartitions(id, producerId, epoch, topic, partition, script.random.nextInt(2));
            case ADD_OFFSETS_TO_TXN ->
                new AddOffsetsToTxnRequestData()
                        .setTransactionalId(id)
                        .setProducerId(producerId)
                        .setProducerEpoch(epoch)
                        .setGroupId(GROUP);
            case END_TXN -> end(id, producerId, epoch, script.random.nextBoolean());
            case PRODUCE ->
                produce(producer, producer.producerId, epoch, topic, partition)
                        .setTransactionalId(script.random.nextInt(25) == 0 ? null : producer.id);
            // With another's id and an epoch that is stale for that id too, each product names another of the two
            // faults.
            case TXN_OFFSET_COMMIT ->
                commitOffset(
                        producer.id,
                        producerId,
                        producerId == producer.producerId ? epoch : (producer == old ? bumping : old).epoch,
                        topic,
                        partition,
                        version);
            case WRITE_TXN_MARKERS ->
                abortMarker(producer.producerId, producer.epoch, topic.equals(TOPIC) ? "unused" : topic, partition);
            case DESCRIBE_TRANSACTIONS -> new DescribeTransactionsRequestData().setTransactionalIds(List.of(id));
            case LIST_TRANSACTIONS ->
                new ListTransactionsRequestData()
                        .setStateFilters(script.any(
                                List.of(), List.of(), List.of("Ongoing"), List.of("CompleteCommit", "Dead", "ongoing")))
                        .setProducerIdFilters(script.rarely() ? List.of(producerId) : List.of())
                        .setDurationFilter(version >= 1 && script.rarely() ? 500_000 : -1)
                        .setTransactionalIdPattern(version >= 2 ? script.any(null, "", "o.*", "l", "(") : null);
            case FETCH -> fetch(version, partition % 2);
            case LIST_OFFSETS ->
                listOffsets(version, script.random.nextInt(2), script.any(-1, -1, 1000), partition % 2);
            case OFFSET_FETCH -> fetchOffsets(version);
            case DESCRIBE_PRODUCERS -> {
                var request = new DescribeProducersRequestData();
                request.topics()
                        .add(new DescribeProducersRequestData.TopicRequest()
                                .setName(TOPIC)
                                .setPartitionIndexes(List.of(0, 1)));
                yield request;
            }
            default -> throw new AssertionError("no request for " + key);
        };
    }

    private static AddPartitionsToTxnRequestData addPartitions(
            String id, long producerId, short epoch, String topic, Integer... partitions) {
        var request = new AddPartitionsToTxnRequestData()
                .setV3AndBelowTransactionalId(id)
                .setV3AndBelowProducerId(producerId)
                .setV3AndBelowProducerEpoch(epoch);
        request.v3AndBelowTopics()
                .add(new AddPartitionsToTxnTopic()
                        .setName(topic)
                        .setPartitions(Stream.of(partitions).distinct().toList()));
        return request;
    }

    private static EndTxnRequestData end(String id, long producerId, short epoch, boolean commit) {
        return new EndTxnRequestData()
                .setTransactionalId(id)
                .setProducerId(producerId)
                .setProducerEpoch(epoch)
                .setCommitted(commit);
    }

    private ProduceRequestData produce(Producer producer, long producerId, short epoch, String topic, int partition) {
        ProduceRequestData request = Wire.produce(
                topic,
                Batches.transactional(
                        producerId, epoch, producer.sequences[partition % 2], "k=" + script.random.nextInt(100)));
        var data = request.topicData().iterator().next();
        data.setTopicId(script.idOf(topic)).partitionData().get(0).setIndex(partition);
        return request.setTransactionalId(producer.id);
    }

    private TxnOffsetCommitRequestData commitOffset(
            String id, long producerId, short epoch, String topic, int partition, int version) {
        return new TxnOffsetCommitRequestData()
                .setTransactionalId(id)
                .setProducerId(producerId)
                .setProducerEpoch(epoch)
                .setGroupId(version >= 3 && script.rarely() ? "absent" : GROUP)
                .setGenerationIdOrMemberEpoch(version >= 3 && script.rarely() ? 7 : -1)
                .setTopics(List.of(new TxnOffsetCommitRequestTopic()
                        .setName(topic)
                        .setTopicId(script.idOf(topic))
                        .setPartitions(List.of(new TxnOffsetCommitRequestPartition()
                                .setPartitionIndex(partition)
                                .setCommittedOffset(script.random.nextInt(50))
                                .setCommittedMetadata(script.any(null, "note"))))));
    }

    private static WriteTxnMarkersRequestData abortMarker(long producerId, short epoch, String topic, int partition) {
        return new WriteTxnMarkersRequestData()
                .setMarkers(List.of(new WritableTxnMarker()
                        .setProducerId(producerId)
                        .setProducerEpoch(epoch)
                        .setTopics(List.of(
                                new WritableTxnMarkerTopic().setName(topic).setPartitionIndexes(List.of(partition))))));
    }

    private FetchRequestData fetch(int version, int partition) {
        FetchRequestData request = Wire.fetch(TOPIC, Math.max(0, endOffset - script.random.nextInt(12)))
                .setIsolationLevel((byte) (script.rarely() ? 0 : 1));
        request.topics()
                .get(0)
                .setTopicId(version >= 13 ? script.idOf(TOPIC) : Uuid.ZERO_UUID)
                .partitions()
                .get(0)
                .setPartition(partition);
        return request;
    }

    private static ListOffsetsRequestData listOffsets(int version, int isolation, long timestamp, int partition) {
        return new ListOffsetsRequestData()
                .setReplicaId(-1)
                .setIsolationLevel((byte) (version >= 2 ? isolation : 0))
                .setTopics(List.of(new ListOffsetsRequestData.ListOffsetsTopic()
                        .setName(TOPIC)
                        .setPartitions(List.of(new ListOffsetsRequestData.ListOffsetsPartition()
                                .setPartitionIndex(partition)
                                .setTimestamp(timestamp)))));
    }

    private OffsetFetchRequestData fetchOffsets(int version) {
        OffsetFetchRequestData request =
                new OffsetFetchRequestData().setRequireStable(version >= 7 && !script.rarely());
        return version < 8
                ? request.setGroupId(GROUP)
                        .setTopics(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopic()
                                .setName(TOPIC)
                                .setPartitionIndexes(List.of(0, 1))))
                : request.setGroups(List.of(new OffsetFetchRequestData.OffsetFetchRequestGroup()
                        .setGroupId(GROUP)
                        .setTopics(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopics()
                                .setName(TOPIC)
                                .setTopicId(script.idOf(TOPIC))
                                .setPartitionIndexes(List.of(0, 1))))));
    }

    /** Keeps track of the producer's epoch and sequences, and waits for the markers that the request has caused. */
    private DifferentialIT.Exchange send(Producer producer, ApiMessage request, int version) throws IOException {
        ApiMessage response = script.call(request, version);
        if (response instanceof InitProducerIdResponseData init && init.errorCode() == 0) {
            producer.adopt(init.producerId(), init.producerEpoch());
        } else if (response instanceof EndTxnResponseData end && end.errorCode() == 0) {
            if (version >= 5) {
                producer.adopt(end.producerId(), end.producerEpoch());
            }
            awaitState(producer, "Complete.*");
        } else if (response instanceof ProduceResponseData produced
                && Wire.only(produced).errorCode() == 0) {
            producer.sequences[Wire.only(produced).index()]++;
            endOffset = Wire.only(produced).baseOffset();
        }
        if (response instanceof FetchResponseData fetched) {
            // Kafka also lists aborts that begin after the records that it returns. They have no effect.
            FetchResponseData.PartitionData partition = Wire.only(fetched);
            Stream.ofNullable(partition.abortedTransactions())
                    .forEach(aborts -> aborts.removeIf(abort -> abort.firstOffset() >= partition.lastStableOffset()));
        }
        if (!producerIds.contains(producer.producerId)) {
            producerIds.add(producer.producerId);
        }
        return new DifferentialIT.Exchange(
                ApiKeys.forId(request.apiKey()) + " " + version + " " + summarise(request), summarise(response));
    }

    private String summarise(@Nullable ApiMessage message) {
        return ResponseSummary.summarise(
                message,
                TIMES,
                // A search by time can find a marker, which has the time of its writing.
                text -> PRODUCER_ID
                        .matcher(text.replaceAll("^timestamp=\\d{13}$", "timestamp=now"))
                        .replaceAll(id -> "#" + producerIds.indexOf(Long.valueOf(id.group()))));
    }

    private boolean isOpen(Producer producer) {
        return stateOf(producer).equals("Ongoing");
    }

    private void awaitState(Producer producer, String pattern) {
        eventually()
                .pollInterval(Duration.ofMillis(1))
                .until(() -> stateOf(producer).matches(pattern));
    }

    private String stateOf(Producer producer) {
        try {
            var described = (DescribeTransactionsResponseData)
                    script.call(new DescribeTransactionsRequestData().setTransactionalIds(List.of(producer.id)), 0);
            return described.transactionStates().get(0).transactionState();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
