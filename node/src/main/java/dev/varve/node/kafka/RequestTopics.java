package dev.varve.node.kafka;

import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;

/** Finds the topics in a request, so that a fault can be aimed at one. */
final class RequestTopics {
    /** By its version, a request has a topic's name or its id. */
    record Named(@Nullable String name, Uuid id) {
        Named(@Nullable String name) {
            this(name, Uuid.ZERO_UUID);
        }
    }

    private static final Map<ApiKeys, Function<ApiMessage, Stream<Named>>> READERS = new EnumMap<>(ApiKeys.class);

    static {
        add(
                ApiKeys.PRODUCE,
                ProduceRequestData.class,
                ProduceRequestData::topicData,
                topic -> new Named(topic.name(), topic.topicId()));
        add(
                ApiKeys.FETCH,
                FetchRequestData.class,
                FetchRequestData::topics,
                topic -> new Named(topic.topic(), topic.topicId()));
        add(
                ApiKeys.LIST_OFFSETS,
                ListOffsetsRequestData.class,
                ListOffsetsRequestData::topics,
                topic -> new Named(topic.name()));
        add(
                ApiKeys.METADATA,
                MetadataRequestData.class,
                MetadataRequestData::topics,
                topic -> new Named(topic.name(), topic.topicId()));
        add(
                ApiKeys.OFFSET_COMMIT,
                OffsetCommitRequestData.class,
                OffsetCommitRequestData::topics,
                topic -> new Named(topic.name(), topic.topicId()));
        add(
                ApiKeys.CREATE_TOPICS,
                CreateTopicsRequestData.class,
                CreateTopicsRequestData::topics,
                topic -> new Named(topic.name()));
        add(
                ApiKeys.DELETE_RECORDS,
                DeleteRecordsRequestData.class,
                DeleteRecordsRequestData::topics,
                topic -> new Named(topic.name()));
        add(
                ApiKeys.OFFSET_FOR_LEADER_EPOCH,
                OffsetForLeaderEpochRequestData.class,
                OffsetForLeaderEpochRequestData::topics,
                topic -> new Named(topic.topic()));
        add(
                ApiKeys.ADD_PARTITIONS_TO_TXN,
                AddPartitionsToTxnRequestData.class,
                AddPartitionsToTxnRequestData::v3AndBelowTopics,
                topic -> new Named(topic.name()));
        add(
                ApiKeys.TXN_OFFSET_COMMIT,
                TxnOffsetCommitRequestData.class,
                TxnOffsetCommitRequestData::topics,
                topic -> new Named(topic.name(), topic.topicId()));
        add(
                ApiKeys.CREATE_PARTITIONS,
                CreatePartitionsRequestData.class,
                CreatePartitionsRequestData::topics,
                topic -> new Named(topic.name()));
    }

    private RequestTopics() {}

    /** The APIs whose topics it finds. */
    static Set<ApiKeys> apis() {
        return READERS.keySet();
    }

    static Stream<Named> of(ApiKeys key, ApiMessage request) {
        return READERS.getOrDefault(key, other -> Stream.empty()).apply(request);
    }

    private static <R, T> void add(
            ApiKeys key, Class<R> type, Function<R, @Nullable Collection<T>> topics, Function<T, Named> named) {
        READERS.put(
                key,
                request -> Stream.ofNullable(topics.apply(type.cast(request)))
                        .flatMap(Collection::stream)
                        .map(named));
    }
}
