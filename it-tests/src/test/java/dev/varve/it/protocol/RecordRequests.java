package dev.varve.it.protocol;

import dev.varve.node.testing.Wire;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/** Random requests about records, valid and not. */
final class RecordRequests {
    private static final long START_MS = 4_000_000_000L * 400;

    /** The one topic whose log start moves. Its largest timestamp is an intended difference. */
    private static final String TRIMMED = "plain";

    private final RequestScript script;
    private final Map<String, Integer> sequences = new HashMap<>();

    RecordRequests(RequestScript script) {
        this.script = script;
    }

    @Nullable
    ApiMessage make(ApiKeys key, int version) {
        String topic = script.topic();
        int partition = script.partition();
        int epoch = script.rarely() ? 1 : script.any(-1, 0);
        return switch (key) {
            case PRODUCE -> produce(topic, partition);
            case FETCH -> {
                FetchRequestData request = Wire.fetch(topic, script.any(0, 1, 3, 8, 20, 100_000, -2))
                        .setIsolationLevel((byte) script.random.nextInt(2));
                request.topics()
                        .get(0)
                        .setTopicId(script.idOf(topic))
                        .partitions()
                        .get(0)
                        .setPartition(partition)
                        .setCurrentLeaderEpoch(epoch)
                        .setPartitionMaxBytes(script.any(1, 1 << 20));
                yield request;
            }
            case LIST_OFFSETS ->
                new ListOffsetsRequestData()
                        .setReplicaId(-1)
                        .setTimeoutMs(60_000)
                        .setTopics(List.of(new ListOffsetsTopic()
                                .setName(topic)
                                .setPartitions(List.of(new ListOffsetsPartition()
                                        .setPartitionIndex(partition)
                                        .setCurrentLeaderEpoch(version >= 4 ? epoch : -1)
                                        .setTimestamp(script.any(
                                                -1L,
                                                -2L,
                                                topic.equals(TRIMMED) ? -1L : -3L,
                                                -4L,
                                                0L,
                                                START_MS + 500,
                                                2 * START_MS))))));
            case OFFSET_FOR_LEADER_EPOCH -> {
                OffsetForLeaderEpochRequestData request = new OffsetForLeaderEpochRequestData().setReplicaId(-1);
                request.topics()
                        .add(new OffsetForLeaderTopic()
                                .setTopic(topic)
                                .setPartitions(List.of(new OffsetForLeaderPartition()
                                        .setPartition(partition)
                                        .setCurrentLeaderEpoch(epoch)
                                        .setLeaderEpoch(script.any(0, 0, 3, -1)))));
                yield request;
            }
            case DELETE_RECORDS ->
                new DeleteRecordsRequestData()
                        .setTimeoutMs(60_000)
                        .setTopics(List.of(new DeleteRecordsRequestData.DeleteRecordsTopic()
                                .setName(topic.equals("small") ? TRIMMED : topic)
                                .setPartitions(List.of(new DeleteRecordsRequestData.DeleteRecordsPartition()
                                        .setPartitionIndex(partition)
                                        .setOffset(script.any(0, 1, 2, 100_000, -5))))));
            case DESCRIBE_PRODUCERS -> {
                DescribeProducersRequestData request = new DescribeProducersRequestData();
                request.topics()
                        .add(new DescribeProducersRequestData.TopicRequest()
                                .setName(topic)
                                .setPartitionIndexes(List.of(partition)));
                yield request;
            }
            case INIT_PRODUCER_ID -> new InitProducerIdRequestData().setTransactionalId(null);
            default -> null;
        };
    }

    private ApiMessage produce(String topic, int partition) {
        SimpleRecord[] records = Stream.generate(() -> new SimpleRecord(
                        script.random.nextInt(12) == 0 ? 2 * START_MS : START_MS + script.random.nextInt(1000),
                        script.random.nextInt(12) == 0 ? null : new byte[] {1},
                        new byte[script.any(0, 5, 90)]))
                .limit(script.random.nextInt(1, 4))
                .toArray(SimpleRecord[]::new);
        Compression codec = Compression.of(script.any("none", "none", "gzip", "snappy", "lz4", "zstd"))
                .build();
        ByteBuffer batch = MemoryRecords.withRecords(codec, records).buffer();
        if (topic.equals("plain") && sequences.containsKey(topic + partition) && script.random.nextBoolean()) {
            // Single records, so that a step back is a retry and a step on is a gap.
            int step = script.any(0, 0, 0, -1, 5);
            int sequence = Math.max(0, sequences.get(topic + partition) + step);
            sequences.merge(topic + partition, sequence == sequences.get(topic + partition) ? 1 : 0, Integer::sum);
            batch = MemoryRecords.withIdempotentRecords(
                            Compression.NONE,
                            77,
                            (short) 0,
                            sequences.get(topic + partition) == 0 ? 0 : sequence,
                            records[0])
                    .buffer();
            sequences.computeIfPresent(topic + partition, (name, next) -> Math.max(next, 1));
        } else if (script.random.nextInt(12) == 0) {
            batch.put(batch.limit() - 1, (byte) ~batch.get(batch.limit() - 1));
        }
        sequences.putIfAbsent(topic + partition, 0);
        ProduceRequestData request =
                Wire.produce(topic, batch).setAcks((short) (script.random.nextInt(12) == 0 ? 2 : -1));
        request.topicData()
                .iterator()
                .next()
                .setTopicId(script.idOf(topic))
                .partitionData()
                .get(0)
                .setIndex(partition);
        return request;
    }
}
