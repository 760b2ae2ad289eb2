package dev.varve.node.mirror.source;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.util.KafkaIds;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.jspecify.annotations.Nullable;

/** Decodes what a restore needs of the records in Kafka's {@code __cluster_metadata} and {@code __consumer_offsets}. */
public final class KafkaRecords {

    private static final int TOPIC = 2;
    private static final int PARTITION = 3;
    private static final int CONFIG = 4;
    private static final int REMOVE_TOPIC = 9;
    private static final byte OF_TOPIC = 2;
    private static final byte OF_BROKER = 4;

    private static final short LAST_OFFSET_KEY = 1;
    private static final short FIRST_WITH_LEADER_EPOCH = 3;
    private static final short FIRST_FLEXIBLE = 4;

    private final Map<UUID, String> names = new HashMap<>();
    private final Map<UUID, Integer> partitions = new HashMap<>();
    private final Map<UUID, Integer> replicas = new HashMap<>();
    private final Map<String, Map<String, String>> topicSettings = new HashMap<>();
    private final Map<String, String> clusterDefaults = new HashMap<>();
    private final Map<List<?>, SourceAdmin.GroupOffset> offsets = new HashMap<>();

    /** Later versions of these records only add fields after those that are read. */
    public void replayMetadata(ByteBuffer value) {
        var input = new ByteBufferAccessor(value.duplicate());
        input.readUnsignedVarint(); // The frame's version.
        int kind = input.readUnsignedVarint();
        input.readUnsignedVarint(); // The record's version.
        switch (kind) {
            case TOPIC -> {
                String name = requireNonNull(compactString(input));
                names.put(KafkaIds.fromKafka(input.readUuid()), name);
            }
            case PARTITION -> {
                int index = input.readInt();
                UUID topic = KafkaIds.fromKafka(input.readUuid());
                partitions.merge(topic, index + 1, Math::max);
                replicas.put(topic, input.readUnsignedVarint() - 1);
            }
            case CONFIG ->
                replayConfig(
                        input.readByte(),
                        requireNonNull(compactString(input)),
                        requireNonNull(compactString(input)),
                        compactString(input));
            case REMOVE_TOPIC -> topicSettings.remove(names.remove(KafkaIds.fromKafka(input.readUuid())));
            default -> {}
        }
    }

    private void replayConfig(byte type, String resource, String name, @Nullable String value) {
        if (type == OF_TOPIC) {
            topicSettings.computeIfAbsent(resource, none -> new HashMap<>()).compute(name, (key, old) -> value);
        } else if (type == OF_BROKER && resource.isEmpty()) {
            TopicSetting.withNodeKey(name)
                    .ifPresent(setting -> clusterDefaults.compute(setting.key(), (key, old) -> value));
        }
    }

    /** By name. Settings that only the brokers' files have are not known, and are left out. */
    public Map<String, SourceTopic> topics() {
        Map<String, SourceTopic> topics = new TreeMap<>();
        names.forEach((id, name) -> {
            Map<String, String> own = topicSettings.getOrDefault(name, Map.of());
            Map<String, String> settings = new HashMap<>(Map.of(TopicSetting.CLEANUP_POLICY.key(), "delete"));
            settings.putAll(clusterDefaults);
            settings.putAll(own);
            topics.put(
                    name,
                    new SourceTopic(
                            name,
                            id,
                            partitions.getOrDefault(id, 0),
                            replicas.getOrDefault(id, 0),
                            settings,
                            own.keySet()));
        });
        return topics;
    }

    /** Takes a committed record of the offsets topic. */
    public void replayOffset(ByteBuffer key, @Nullable ByteBuffer value) {
        var fields = new ByteBufferAccessor(key.duplicate());
        if (fields.readShort() > LAST_OFFSET_KEY) {
            return;
        }
        String group = fields.readString(fields.readShort());
        String topic = fields.readString(fields.readShort());
        int partition = fields.readInt();
        if (value == null) {
            offsets.remove(List.of(group, topic, partition));
            return;
        }
        var input = new ByteBufferAccessor(value.duplicate());
        short version = input.readShort();
        long offset = input.readLong();
        if (version >= FIRST_WITH_LEADER_EPOCH) {
            input.readInt();
        }
        String metadata = version >= FIRST_FLEXIBLE ? compactString(input) : input.readString(input.readShort());
        offsets.put(
                List.of(group, topic, partition),
                new SourceAdmin.GroupOffset(group, topic, partition, offset, Objects.requireNonNullElse(metadata, "")));
    }

    public Collection<SourceAdmin.GroupOffset> groupOffsets() {
        return offsets.values();
    }

    private static @Nullable String compactString(ByteBufferAccessor input) {
        int length = input.readUnsignedVarint() - 1;
        return length < 0 ? null : input.readString(length);
    }
}
