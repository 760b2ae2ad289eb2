package dev.varve.node.coordinator.group;

import static dev.varve.node.coordinator.VersionedStruct.encode;

import dev.varve.node.coordinator.VersionedStruct;
import dev.varve.node.util.KafkaIds;
import dev.varve.replication.PartitionId;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.types.CompactArrayOf;
import org.apache.kafka.common.protocol.types.Field;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * The records of a {@link ConsumerGroup} in {@code __consumer_offsets}, in Kafka's format. Each holds the whole of its
 * part, so a replay needs only the last record of each key, in any order. Compaction can therefore show it no state that
 * never existed.
 */
final class ConsumerGroupRecords {
    private static final short VALUE_VERSION = 0;
    private static final String TAGS = "_tagged_fields";
    private static final int ONLY_TAG = 0;
    private static final Field NO_TAGS = Field.TaggedFieldsSection.of();

    private static final Schema GROUP_KEY = new Schema(new Field("group", Type.STRING));
    private static final Schema PART_KEY = new Schema(new Field("group", Type.STRING), new Field("part", Type.STRING));

    private static final Schema PROTOCOL =
            new Schema(new Field("name", Type.COMPACT_STRING), new Field("metadata", Type.COMPACT_BYTES), NO_TAGS);

    /** The first byte says that it is not null. */
    private static final Schema CLASSIC = new Schema(
            new Field("present", Type.INT8),
            new Field("sessionTimeout", Type.INT32),
            new Field("protocols", new CompactArrayOf(PROTOCOL)),
            NO_TAGS);

    private static final Schema PARTITIONS = new Schema(
            new Field("topicId", Type.UUID),
            new Field("partitions", new CompactArrayOf(Type.INT32)),
            tagged("assignmentEpochs", new CompactArrayOf(Type.INT32)));

    /** A key's version is the kind of record. Most keys name a member or a regular expression, after the group. */
    @SuppressWarnings("ImmutableEnumChecker") // Kafka's schemas do not change.
    enum Kind {
        EPOCH(3, GROUP_KEY, new Field("epoch", Type.INT32), tagged("topicsHash", Type.INT64)),
        METADATA(
                5,
                PART_KEY,
                new Field("instanceId", Type.COMPACT_NULLABLE_STRING),
                new Field("rackId", Type.COMPACT_NULLABLE_STRING),
                new Field("clientId", Type.COMPACT_STRING),
                new Field("clientHost", Type.COMPACT_STRING),
                new Field("topics", new CompactArrayOf(Type.COMPACT_STRING)),
                new Field("regex", Type.COMPACT_NULLABLE_STRING),
                new Field("rebalanceTimeout", Type.INT32),
                new Field("assignor", Type.COMPACT_NULLABLE_STRING),
                tagged("classic", CLASSIC)),
        TARGET_EPOCH(6, GROUP_KEY, new Field("epoch", Type.INT32), NO_TAGS),
        TARGET(7, PART_KEY, new Field("target", new CompactArrayOf(PARTITIONS)), NO_TAGS),
        ASSIGNMENT(
                8,
                PART_KEY,
                new Field("epoch", Type.INT32),
                new Field("previousEpoch", Type.INT32),
                new Field("state", Type.INT8),
                new Field("assigned", new CompactArrayOf(PARTITIONS)),
                new Field("revoking", new CompactArrayOf(PARTITIONS)),
                NO_TAGS),
        REGEX(
                16,
                PART_KEY,
                new Field("topics", new CompactArrayOf(Type.COMPACT_STRING)),
                new Field("version", Type.INT64),
                new Field("timestamp", Type.INT64),
                NO_TAGS);

        private final short version;
        private final Schema key;
        private final Schema value;

        Kind(int version, Schema key, Field... fields) {
            this.version = (short) version;
            this.key = key;
            this.value = new Schema(fields);
        }

        static Optional<Kind> of(ByteBuffer key) {
            return Arrays.stream(values())
                    .filter(kind -> kind.version == key.getShort(key.position()))
                    .findFirst();
        }

        private Struct newValue() {
            return withTag(new Struct(value), null);
        }

        private SimpleRecord record(ConsumerGroup group, String part, @Nullable Struct content, long nowMs) {
            Struct names = new Struct(key).set("group", group.id);
            return new SimpleRecord(
                    nowMs,
                    encode(version, names.hasField("part") ? names.set("part", part) : names),
                    content == null ? null : encode(VALUE_VERSION, content));
        }
    }

    /** The last value of each of one group's keys, during a replay. */
    static final class Stored {
        private final Map<Kind, Map<String, Struct>> values = new EnumMap<>(Kind.class);
        private long epochSinceMs;

        private Map<String, Struct> of(Kind kind) {
            return values.computeIfAbsent(kind, none -> new TreeMap<>());
        }

        private boolean isEmpty() {
            return values.values().stream().allMatch(Map::isEmpty);
        }
    }

    private ConsumerGroupRecords() {}

    private static Field tagged(String name, Type type) {
        return Field.TaggedFieldsSection.of(ONLY_TAG, new Field(name, type));
    }

    private static Struct withTag(Struct struct, @Nullable Object value) {
        return struct.set(TAGS, new TreeMap<>(value == null ? Map.of() : Map.of(ONLY_TAG, value)));
    }

    private static @Nullable Object tagOf(Struct struct) {
        return ((Map<?, ?>) struct.get(TAGS)).get(ONLY_TAG);
    }

    /** Its timestamp says when the epoch began. */
    static SimpleRecord epoch(ConsumerGroup group) {
        return Kind.EPOCH.record(
                group,
                "",
                withTag(Kind.EPOCH.newValue().set("epoch", group.epoch), group.topicsHash),
                group.epochSinceMs);
    }

    static SimpleRecord targetEpoch(ConsumerGroup group, long nowMs) {
        return Kind.TARGET_EPOCH.record(group, "", Kind.TARGET_EPOCH.newValue().set("epoch", group.targetEpoch), nowMs);
    }

    static SimpleRecord metadata(ConsumerGroup group, ConsumerMember member, long nowMs) {
        MemberMetadata metadata = member.metadata;
        Struct value = Kind.METADATA
                .newValue()
                .set("instanceId", metadata.instanceId())
                .set("rackId", metadata.rackId())
                .set("clientId", metadata.clientId())
                .set("clientHost", metadata.clientHost())
                .set("topics", metadata.topics().toArray())
                .set("regex", metadata.regex())
                .set("rebalanceTimeout", metadata.rebalanceTimeoutMs())
                .set("assignor", metadata.assignor());
        return Kind.METADATA.record(
                group,
                member.id,
                withTag(value, metadata.classic() == null ? null : structOf(metadata.classic())),
                nowMs);
    }

    private static Struct structOf(MemberMetadata.Classic classic) {
        return withTag(new Struct(CLASSIC), null)
                .set("present", (byte) 1)
                .set("sessionTimeout", classic.sessionTimeoutMs())
                .set(
                        "protocols",
                        classic.protocols().entrySet().stream()
                                .map(protocol -> withTag(new Struct(PROTOCOL), null)
                                        .set("name", protocol.getKey())
                                        .set("metadata", protocol.getValue().duplicate()))
                                .toArray());
    }

    static SimpleRecord target(ConsumerGroup group, ConsumerMember member, long nowMs) {
        return Kind.TARGET.record(
                group, member.id, Kind.TARGET.newValue().set("target", structsOf(member.target, null)), nowMs);
    }

    static SimpleRecord assignment(ConsumerGroup group, ConsumerMember member, long nowMs) {
        MemberAssignment assignment = member.assignment;
        return Kind.ASSIGNMENT.record(
                group,
                member.id,
                Kind.ASSIGNMENT
                        .newValue()
                        .set("epoch", assignment.epoch())
                        .set("previousEpoch", assignment.previousEpoch())
                        .set("state", assignment.state().code())
                        .set("assigned", structsOf(assignment.assigned().keySet(), assignment.assigned()))
                        .set("revoking", structsOf(assignment.revoking().keySet(), assignment.revoking())),
                nowMs);
    }

    private static Object[] structsOf(Set<PartitionId> partitions, @Nullable Map<PartitionId, Integer> epochs) {
        return MemberAssignment.byTopic(partitions).entrySet().stream()
                .map(topic -> withTag(
                        new Struct(PARTITIONS)
                                .set("topicId", topic.getKey())
                                .set("partitions", topic.getValue().toArray()),
                        epochs == null
                                ? null
                                : topic.getValue().stream()
                                        .map(index ->
                                                epochs.get(new PartitionId(KafkaIds.fromKafka(topic.getKey()), index)))
                                        .toArray()))
                .toArray();
    }

    static SimpleRecord regex(ConsumerGroup group, RegexMatch match, long nowMs) {
        return Kind.REGEX.record(
                group,
                match.regex,
                Kind.REGEX
                        .newValue()
                        .set("topics", match.topics.toArray())
                        .set("version", 0L)
                        .set("timestamp", nowMs),
                nowMs);
    }

    static SimpleRecord regexDeleted(ConsumerGroup group, String regex, long nowMs) {
        return Kind.REGEX.record(group, regex, null, nowMs);
    }

    static Stream<SimpleRecord> member(ConsumerGroup group, ConsumerMember member, long nowMs) {
        return Stream.of(
                metadata(group, member, nowMs), target(group, member, nowMs), assignment(group, member, nowMs));
    }

    static Stream<SimpleRecord> memberDeleted(ConsumerGroup group, ConsumerMember member, long nowMs) {
        return Stream.of(Kind.ASSIGNMENT, Kind.TARGET, Kind.METADATA)
                .map(kind -> kind.record(group, member.id, null, nowMs));
    }

    static Stream<SimpleRecord> all(ConsumerGroup group, long nowMs) {
        return Stream.of(
                        Stream.of(epoch(group), targetEpoch(group, nowMs)),
                        group.members().stream().flatMap(member -> member(group, member, nowMs)),
                        group.regexes.values().stream()
                                .filter(match -> match.known)
                                .map(match -> regex(group, match, nowMs)))
                .flatMap(records -> records);
    }

    /** For a group that has no members. */
    static Stream<SimpleRecord> groupDeleted(ConsumerGroup group, long nowMs) {
        return Stream.of(Kind.TARGET_EPOCH, Kind.EPOCH).map(kind -> kind.record(group, "", null, nowMs));
    }

    static void replay(
            Kind kind, ByteBuffer key, @Nullable ByteBuffer value, long timestampMs, Map<String, Stored> groups)
            throws IOException {
        key.getShort();
        if (value != null && value.getShort() != VALUE_VERSION) {
            throw VersionedStruct.unknownRecord();
        }
        Struct names = kind.key.read(key);
        Stored stored = groups.computeIfAbsent(names.getString("group"), none -> new Stored());
        // A copy, since what is read from it would otherwise keep its whole batch in memory.
        stored.of(kind)
                .compute(
                        names.hasField("part") ? names.getString("part") : "",
                        (part, before) ->
                                value == null ? null : kind.value.read(ByteBuffer.wrap(Utils.toArray(value))));
        stored.epochSinceMs = kind == Kind.EPOCH ? timestampMs : stored.epochSinceMs;
        if (stored.isEmpty()) {
            groups.remove(names.getString("group"));
        }
    }

    /** Parts can be missing only if a hole was skipped. A member without its metadata is then left out, and joins again. */
    static ConsumerGroup restore(Group owner, Stored stored) {
        ConsumerGroup group = new ConsumerGroup(owner);
        group.epochSinceMs = stored.epochSinceMs;
        stored.of(Kind.TARGET_EPOCH).values().forEach(value -> group.targetEpoch = value.getInt("epoch"));
        group.epoch = group.targetEpoch;
        stored.of(Kind.EPOCH).values().forEach(value -> {
            group.epoch = Math.max(group.epoch, value.getInt("epoch"));
            group.topicsHash = (Long) Objects.requireNonNullElse(tagOf(value), 0L);
        });
        stored.of(Kind.METADATA).forEach((id, value) -> group.set(new ConsumerMember(id), metadataIn(value)));
        for (ConsumerMember member : group.members()) {
            Optional.ofNullable(stored.of(Kind.TARGET).get(member.id))
                    .ifPresent(value -> group.setTarget(
                            member, partitionsIn(value, "target").keySet()));
            Optional.ofNullable(stored.of(Kind.ASSIGNMENT).get(member.id))
                    .ifPresent(value -> group.set(
                            member,
                            new MemberAssignment(
                                    value.getInt("epoch"),
                                    value.getInt("previousEpoch"),
                                    MemberAssignment.State.of((Byte) value.get("state")),
                                    partitionsIn(value, "assigned"),
                                    partitionsIn(value, "revoking"))));
            if (!member.metadata.regex().isEmpty()) {
                group.regexes.computeIfAbsent(member.metadata.regex(), RegexMatch::new);
            }
        }
        group.regexes.forEach((regex, match) -> Optional.ofNullable(
                        stored.of(Kind.REGEX).get(regex))
                .ifPresent(value -> match.setTopics(listIn(value, "topics", String.class))));
        return group;
    }

    private static MemberMetadata metadataIn(Struct value) {
        MemberMetadata.Classic classic = null;
        if (tagOf(value) instanceof Struct stored) {
            Map<String, ByteBuffer> protocols = new LinkedHashMap<>();
            listIn(stored, "protocols", Struct.class)
                    .forEach(protocol ->
                            protocols.put(protocol.getString("name"), (ByteBuffer) protocol.get("metadata")));
            classic = new MemberMetadata.Classic(stored.getInt("sessionTimeout"), protocols);
        }
        return new MemberMetadata(
                value.getString("instanceId"),
                value.getString("rackId"),
                value.getString("clientId"),
                value.getString("clientHost"),
                listIn(value, "topics", String.class),
                Objects.requireNonNullElse(value.getString("regex"), ""),
                value.getInt("rebalanceTimeout"),
                value.getString("assignor"),
                classic);
    }

    /** With their assignment epochs, or 0. */
    private static Map<PartitionId, Integer> partitionsIn(Struct value, String field) {
        Map<PartitionId, Integer> partitions = new HashMap<>();
        for (Struct topic : listIn(value, field, Struct.class)) {
            UUID topicId = KafkaIds.fromKafka((Uuid) topic.get("topicId"));
            List<Integer> indexes = listIn(topic, "partitions", Integer.class);
            for (int at = 0; at < indexes.size(); at++) {
                partitions.put(
                        new PartitionId(topicId, indexes.get(at)),
                        tagOf(topic) instanceof Object[] epochs ? (Integer) epochs[at] : 0);
            }
        }
        return partitions;
    }

    private static <T> List<T> listIn(Struct value, String field, Class<T> type) {
        return Arrays.stream(value.getArray(field)).map(type::cast).toList();
    }
}
