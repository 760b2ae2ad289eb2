package dev.varve.node.coordinator.transaction;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.coordinator.VersionedStruct;
import dev.varve.node.util.KafkaIds;
import dev.varve.replication.PartitionId;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.types.CompactArrayOf;
import org.apache.kafka.common.protocol.types.Field;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/**
 * The records of {@code __transaction_state}, in Kafka's format (TransactionLogValue version 1), so that its tools can
 * read them. Keys and values each begin with their version.
 */
final class TransactionRecords {
    private static final short KEY = 0;
    private static final short VALUE = 1;

    private static final int PREVIOUS_ID_TAG = 0;
    private static final int NEXT_ID_TAG = 1;
    private static final int CLIENT_VERSION_TAG = 2;

    /** The client version at which Kafka takes the markers' epoch to be bumped. */
    private static final short BUMPING_VERSION = 2;

    /** Varve's own tags are far above Kafka's. Its readers skip what they do not know. */
    private static final int PREVIOUS_EPOCH_TAG = 0x5641;

    private static final int TOPIC_ID_TAG = 0x5641;
    private static final int FIRST_REPLICA_TAG = 0x5642;
    private static final String TAGS = "_tagged_fields";

    private static final Schema KEY_SCHEMA = new Schema(new Field("id", Type.STRING));
    private static final Schema TOPIC_SCHEMA = new Schema(
            new Field("topic", Type.COMPACT_STRING),
            new Field("partitions", new CompactArrayOf(Type.INT32)),
            Field.TaggedFieldsSection.of(
                    TOPIC_ID_TAG,
                    new Field("topicId", Type.UUID),
                    FIRST_REPLICA_TAG,
                    new Field("firstReplicaId", Type.INT64)));
    private static final Schema VALUE_SCHEMA = new Schema(
            new Field("producerId", Type.INT64),
            new Field("producerEpoch", Type.INT16),
            new Field("timeout", Type.INT32),
            new Field("status", Type.INT8),
            new Field("topics", CompactArrayOf.nullable(TOPIC_SCHEMA)),
            new Field("updated", Type.INT64),
            new Field("started", Type.INT64),
            Field.TaggedFieldsSection.of(
                    PREVIOUS_ID_TAG, new Field("previousProducerId", Type.INT64),
                    NEXT_ID_TAG, new Field("nextProducerId", Type.INT64),
                    CLIENT_VERSION_TAG, new Field("clientVersion", Type.INT16),
                    PREVIOUS_EPOCH_TAG, new Field("previousEpoch", Type.INT16)));

    private TransactionRecords() {}

    static SimpleRecord of(TransactionMetadata metadata, long nowMs) {
        Struct value = new Struct(VALUE_SCHEMA)
                .set("producerId", metadata.producer().producerId())
                .set("producerEpoch", metadata.producer().epoch())
                .set("timeout", metadata.timeoutMs())
                .set("status", metadata.state().code())
                .set("topics", topicsOf(metadata.partitions()))
                .set("updated", metadata.updateMs())
                .set("started", metadata.startMs())
                .set(
                        TAGS,
                        new TreeMap<>(Map.<Integer, Object>of(
                                PREVIOUS_ID_TAG, metadata.previous().producerId(),
                                NEXT_ID_TAG, metadata.nextProducerId(),
                                CLIENT_VERSION_TAG, metadata.bumped() ? BUMPING_VERSION : (short) 0,
                                PREVIOUS_EPOCH_TAG, metadata.previous().epoch())));
        return new SimpleRecord(nowMs, keyOf(metadata.transactionalId()), VersionedStruct.encode(VALUE, value));
    }

    private static Object[] topicsOf(Set<TransactionPartition> partitions) {
        return partitions.stream()
                .collect(groupingBy(partition -> partition.id().topicId(), LinkedHashMap::new, toList()))
                .values()
                .stream()
                .map(same -> new Struct(TOPIC_SCHEMA)
                        .set("topic", same.get(0).topic())
                        .set(
                                "partitions",
                                same.stream()
                                        .map(partition -> partition.id().index())
                                        .toArray())
                        .set(
                                TAGS,
                                new TreeMap<>(Map.<Integer, Object>of(
                                        TOPIC_ID_TAG,
                                                KafkaIds.toKafka(
                                                        same.get(0).id().topicId()),
                                        FIRST_REPLICA_TAG, same.get(0).firstReplicaId()))))
                .toArray();
    }

    static SimpleRecord deleted(String transactionalId, long nowMs) {
        return new SimpleRecord(nowMs, keyOf(transactionalId), null);
    }

    private static ByteBuffer keyOf(String transactionalId) {
        return VersionedStruct.encode(KEY, new Struct(KEY_SCHEMA).set("id", transactionalId));
    }

    /** Throws for a record of a later release, which must not be skipped. */
    static void replay(ByteBuffer key, @Nullable ByteBuffer value, Map<String, TransactionMetadata> ids)
            throws IOException {
        if (key.getShort() != KEY || (value != null && value.getShort() != VALUE)) {
            throw VersionedStruct.unknownRecord();
        }
        String id = KEY_SCHEMA.read(key).getString("id");
        if (value == null) {
            ids.remove(id);
        } else {
            ids.put(id, metadataOf(id, VALUE_SCHEMA.read(value)));
        }
    }

    private static TransactionMetadata metadataOf(String id, Struct value) throws IOException {
        return new TransactionMetadata(
                id,
                new ProducerEpoch(value.getLong("producerId"), value.getShort("producerEpoch")),
                new ProducerEpoch(tag(value, PREVIOUS_ID_TAG, Long.class), tag(value, PREVIOUS_EPOCH_TAG, Short.class)),
                tag(value, NEXT_ID_TAG, Long.class),
                value.getInt("timeout"),
                Arrays.stream(TransactionState.values())
                        .filter(state -> value.get("status").equals(state.code()))
                        .findFirst()
                        .orElseThrow(VersionedStruct::unknownRecord),
                partitionsOf(value.getArray("topics")),
                tag(value, CLIENT_VERSION_TAG, Short.class) >= BUMPING_VERSION,
                value.getLong("started"),
                value.getLong("updated"));
    }

    private static Set<TransactionPartition> partitionsOf(Object[] topics) {
        Set<TransactionPartition> partitions = new LinkedHashSet<>();
        for (Object each : topics) {
            Struct topic = (Struct) each;
            UUID topicId = KafkaIds.fromKafka(tag(topic, TOPIC_ID_TAG, Uuid.class));
            for (Object index : topic.getArray("partitions")) {
                partitions.add(new TransactionPartition(
                        topic.getString("topic"),
                        new PartitionId(topicId, (Integer) index),
                        tag(topic, FIRST_REPLICA_TAG, Long.class)));
            }
        }
        return partitions.isEmpty() ? Set.of() : Collections.unmodifiableSet(partitions);
    }

    private static <T> T tag(Struct struct, int tag, Class<T> type) {
        return type.cast(requireNonNull(((Map<?, ?>) struct.get(TAGS)).get(tag)));
    }
}
