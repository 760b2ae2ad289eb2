package dev.varve.node.coordinator.group;

import static dev.varve.node.coordinator.VersionedStruct.encode;
import static java.util.Objects.requireNonNull;

import dev.varve.node.coordinator.VersionedStruct;
import dev.varve.node.util.KafkaIds;
import dev.varve.storage.transaction.OpenTransaction;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.types.ArrayOf;
import org.apache.kafka.common.protocol.types.Field;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * The records of offsets and classic groups in {@code __consumer_offsets}, in Kafka's format, so that its tools can read them. Keys and values each
 * begin with their version.
 */
final class GroupRecords {
    private static final short OFFSET_KEY = 1;
    private static final short GROUP_KEY = 2;
    private static final short OFFSET_VALUE = 4;
    private static final short GROUP_VALUE = 3;
    private static final int TOPIC_ID_TAG = 0;

    /** Far above Kafka's own tags. Its readers skip what they do not know. */
    private static final int FIRST_REPLICA_TAG = 0x5641;

    private static final int IMPORTED_TAG = 0x5642;

    private static final Schema OFFSET_KEY_SCHEMA = new Schema(
            new Field("group", Type.STRING), new Field("topic", Type.STRING), new Field("partition", Type.INT32));
    private static final Schema GROUP_KEY_SCHEMA = new Schema(new Field("group", Type.STRING));
    private static final Schema OFFSET_SCHEMA = new Schema(
            new Field("offset", Type.INT64),
            new Field("leaderEpoch", Type.INT32),
            new Field("metadata", Type.COMPACT_STRING),
            new Field("timestamp", Type.INT64),
            Field.TaggedFieldsSection.of(
                    TOPIC_ID_TAG,
                    new Field("topicId", Type.UUID),
                    FIRST_REPLICA_TAG,
                    new Field("firstReplicaId", Type.INT64),
                    IMPORTED_TAG,
                    new Field("imported", Type.BOOLEAN)));
    private static final Schema MEMBER_SCHEMA = new Schema(
            new Field("id", Type.STRING),
            new Field("instanceId", Type.NULLABLE_STRING),
            new Field("clientId", Type.STRING),
            new Field("clientHost", Type.STRING),
            new Field("rebalanceTimeout", Type.INT32),
            new Field("sessionTimeout", Type.INT32),
            new Field("subscription", Type.BYTES),
            new Field("assignment", Type.BYTES));
    private static final Schema GROUP_SCHEMA = new Schema(
            new Field("protocolType", Type.STRING),
            new Field("generation", Type.INT32),
            new Field("protocol", Type.NULLABLE_STRING),
            new Field("leader", Type.NULLABLE_STRING),
            new Field("stateSince", Type.INT64),
            new Field("members", new ArrayOf(MEMBER_SCHEMA)));
    private static final String TAGS = "_tagged_fields";

    private GroupRecords() {}

    /** A tombstone if {@code committed} is null. */
    static SimpleRecord offset(
            String groupId, TopicPartition partition, @Nullable CommittedOffset committed, long nowMs) {
        Struct key = new Struct(OFFSET_KEY_SCHEMA)
                .set("group", groupId)
                .set("topic", partition.topic())
                .set("partition", partition.partition());
        if (committed == null) {
            return new SimpleRecord(nowMs, encode(OFFSET_KEY, key), null);
        }
        Uuid topicId = KafkaIds.toKafka(committed.topicId());
        TreeMap<Integer, Object> tags =
                new TreeMap<>(Map.of(TOPIC_ID_TAG, topicId, FIRST_REPLICA_TAG, committed.firstReplicaId()));
        if (committed.imported()) {
            tags.put(IMPORTED_TAG, true);
        }
        Struct value = new Struct(OFFSET_SCHEMA)
                .set("offset", committed.offset())
                .set("leaderEpoch", committed.leaderEpoch())
                .set("metadata", committed.metadata())
                .set("timestamp", committed.timestampMs())
                .set(TAGS, tags);
        return new SimpleRecord(nowMs, encode(OFFSET_KEY, key), encode(OFFSET_VALUE, value));
    }

    /** A group in the middle of a rebalance is stored with no leader, and restarts the rebalance when it is loaded. */
    static SimpleRecord group(ClassicGroup group, long nowMs) {
        boolean stable = group.state == ClassicGroup.State.STABLE;
        String protocol = stable || group.members.isEmpty() ? group.protocol : group.electProtocol();
        Object[] members = group.members.values().stream()
                .map(member -> new Struct(MEMBER_SCHEMA)
                        .set("id", member.id)
                        .set("instanceId", member.instanceId)
                        .set("clientId", member.clientId)
                        .set("clientHost", member.clientHost)
                        .set("rebalanceTimeout", member.rebalanceTimeoutMs)
                        .set("sessionTimeout", member.sessionTimeoutMs)
                        .set("subscription", ByteBuffer.wrap(member.metadataFor(protocol)))
                        .set("assignment", ByteBuffer.wrap(member.assignment)))
                .toArray();
        Struct value = new Struct(GROUP_SCHEMA)
                .set("protocolType", group.protocolType)
                .set("generation", group.generation)
                .set("protocol", members.length == 0 ? null : protocol)
                .set("leader", stable ? group.leader : null)
                .set("stateSince", group.stateSinceMs)
                .set("members", members);
        return new SimpleRecord(nowMs, groupKey(group.id), encode(GROUP_VALUE, value));
    }

    static SimpleRecord groupDeleted(String groupId, long nowMs) {
        return new SimpleRecord(nowMs, groupKey(groupId), null);
    }

    /** Throws for a record of a later release, which must not be skipped. */
    static void replay(ByteBuffer key, @Nullable ByteBuffer value, Map<String, Group> groups) throws IOException {
        short kind = readVersions(key, value);
        Struct names = (kind == OFFSET_KEY ? OFFSET_KEY_SCHEMA : GROUP_KEY_SCHEMA).read(key);
        String groupId = names.getString("group");
        if (value == null && kind == GROUP_KEY) {
            // Its offsets stay if it has become a consumer group. Otherwise their tombstones came before.
            groups.computeIfPresent(groupId, (id, group) -> {
                group.membership = new ClassicGroup(id);
                return group.offsets.isEmpty() && group.staged.isEmpty() ? null : group;
            });
        } else if (kind == GROUP_KEY) {
            groups.computeIfAbsent(groupId, Group::new).membership = restore(groupId, GROUP_SCHEMA.read(value));
        } else {
            TopicPartition partition = new TopicPartition(names.getString("topic"), names.getInt("partition"));
            Optional.ofNullable(groups.get(groupId)).ifPresent(group -> StagedOffsets.supersede(group, partition));
            if (value == null) {
                Optional.ofNullable(groups.get(groupId)).ifPresent(group -> group.offsets.remove(partition));
            } else {
                groups.computeIfAbsent(groupId, Group::new)
                        .offsets
                        .put(partition, committed(OFFSET_SCHEMA.read(value)));
            }
        }
    }

    /** Like {@link #replay}, for a record of a transactional batch. */
    static void replayStaged(
            OpenTransaction batch,
            ByteBuffer key,
            @Nullable ByteBuffer value,
            Map<String, Group> groups,
            StagedOffsets staged)
            throws IOException {
        if (readVersions(key, value) != OFFSET_KEY || value == null) {
            throw VersionedStruct.unknownRecord();
        }
        Struct names = OFFSET_KEY_SCHEMA.read(key);
        staged.stage(
                batch,
                groups.computeIfAbsent(names.getString("group"), Group::new),
                new TopicPartition(names.getString("topic"), names.getInt("partition")),
                committed(OFFSET_SCHEMA.read(value)));
    }

    /** Returns the key's version, which is the kind of record. */
    private static short readVersions(ByteBuffer key, @Nullable ByteBuffer value) throws IOException {
        short kind = key.getShort();
        if ((kind != OFFSET_KEY && kind != GROUP_KEY)
                || (value != null && value.getShort() != (kind == OFFSET_KEY ? OFFSET_VALUE : GROUP_VALUE))) {
            throw VersionedStruct.unknownRecord();
        }
        return kind;
    }

    private static CommittedOffset committed(Struct value) {
        Map<?, ?> tags = (Map<?, ?>) value.get(TAGS);
        Uuid topicId = (Uuid) requireNonNull(tags.get(TOPIC_ID_TAG));
        return new CommittedOffset(
                value.getLong("offset"),
                value.getInt("leaderEpoch"),
                value.getString("metadata"),
                value.getLong("timestamp"),
                KafkaIds.fromKafka(topicId),
                (Long) requireNonNull(tags.get(FIRST_REPLICA_TAG)),
                tags.containsKey(IMPORTED_TAG));
    }

    private static ClassicGroup restore(String groupId, Struct value) {
        ClassicGroup group = new ClassicGroup(groupId);
        group.protocolType = value.getString("protocolType");
        group.generation = value.getInt("generation");
        group.protocol = Objects.requireNonNullElse(value.getString("protocol"), "");
        group.leader = Objects.requireNonNullElse(value.getString("leader"), "");
        group.stateSinceMs = value.getLong("stateSince");

        for (Object each : value.getArray("members")) {
            Struct stored = (Struct) each;
            ClassicMember member = new ClassicMember(
                    stored.getString("id"),
                    stored.getString("instanceId"),
                    stored.getString("clientId"),
                    stored.getString("clientHost"));
            member.rebalanceTimeoutMs = stored.getInt("rebalanceTimeout");
            member.sessionTimeoutMs = stored.getInt("sessionTimeout");
            member.protocols =
                    Map.of(group.protocol, ByteBuffer.wrap(Utils.toArray((ByteBuffer) stored.get("subscription"))));
            member.assignment = Utils.toArray((ByteBuffer) stored.get("assignment"));
            group.members.put(member.id, member);
        }
        group.state = group.members.isEmpty() ? ClassicGroup.State.EMPTY : ClassicGroup.State.STABLE;
        group.noteStored();
        return group;
    }

    private static ByteBuffer groupKey(String groupId) {
        return encode(GROUP_KEY, new Struct(GROUP_KEY_SCHEMA).set("group", groupId));
    }
}
