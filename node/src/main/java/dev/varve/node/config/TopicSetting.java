package dev.varve.node.config;

import static dev.varve.node.config.ValueType.atLeast;
import static dev.varve.node.config.ValueType.between;
import static dev.varve.node.config.ValueType.intAtLeast;
import static dev.varve.node.config.ValueType.listOf;
import static dev.varve.node.config.ValueType.oneOf;
import static dev.varve.node.config.ValueType.ratio;

import dev.varve.storage.LogConfig;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Every setting of a topic: its values, its default, and the names of its default in a node's file. */
@SuppressWarnings("ImmutableEnumChecker") // The types are stateless and the lists unmodifiable.
public enum TopicSetting {
    CLEANUP_POLICY(Use.STORED, listOf(oneOf("delete", "compact")), "delete", "log.cleanup.policy"),
    COMPRESSION_TYPE(
            Use.STORED,
            oneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"),
            "producer",
            "compression.type"),
    DELETE_RETENTION_MS(Use.STORED, atLeast(0), 86_400_000, "log.cleaner.delete.retention.ms"),
    FILE_DELETE_DELAY_MS(Use.STORED, atLeast(0), 60_000, "log.segment.delete.delay.ms"),
    FLUSH_MESSAGES(Use.APPLIED, atLeast(1), 1, "log.flush.interval.messages"),
    FLUSH_MS(Use.APPLIED, atLeast(0), Long.MAX_VALUE, "log.flush.interval.ms"),
    INDEX_INTERVAL_BYTES(
            Use.APPLIED, intAtLeast(0), LogConfig.DEFAULTS.indexIntervalBytes(), "log.index.interval.bytes"),
    MAX_COMPACTION_LAG_MS(Use.STORED, atLeast(1), Long.MAX_VALUE, "log.cleaner.max.compaction.lag.ms"),
    MAX_MESSAGE_BYTES(Use.APPLIED, intAtLeast(0), 1_048_588, "message.max.bytes"),
    MESSAGE_TIMESTAMP_AFTER_MAX_MS(Use.APPLIED, atLeast(0), 3_600_000, "log.message.timestamp.after.max.ms"),
    MESSAGE_TIMESTAMP_BEFORE_MAX_MS(Use.APPLIED, atLeast(0), Long.MAX_VALUE, "log.message.timestamp.before.max.ms"),
    MESSAGE_TIMESTAMP_TYPE(
            Use.APPLIED, oneOf("CreateTime", "LogAppendTime"), "CreateTime", "log.message.timestamp.type"),
    MIN_CLEANABLE_DIRTY_RATIO(Use.STORED, ratio(false), 0.5, "log.cleaner.min.cleanable.ratio"),
    MIN_COMPACTION_LAG_MS(Use.STORED, atLeast(0), 0, "log.cleaner.min.compaction.lag.ms"),
    MIN_INSYNC_REPLICAS(Use.APPLIED, between(1, Short.MAX_VALUE), 1, "min.insync.replicas"),
    PREALLOCATE(Use.STORED, ValueType.BOOLEAN, false, "log.preallocate"),
    RETENTION_BYTES(Use.STORED, atLeast(-1), -1, "log.retention.bytes"),
    RETENTION_MS(
            Use.STORED, atLeast(-1), 604_800_000, "log.retention.ms", "log.retention.minutes", "log.retention.hours"),
    RETENTION_SLACK_RATIO(Use.STORED, ratio(true), 0.1, "log.retention.slack.ratio"),
    RETENTION_TIMESTAMP_SOURCE(Use.STORED, oneOf("record", "arrival"), "record", "log.retention.timestamp.source"),
    SEGMENT_BYTES(
            Use.APPLIED,
            intAtLeast(LogConfig.MIN_SEGMENT_BYTES),
            LogConfig.DEFAULTS.segmentBytes(),
            "log.segment.bytes"),
    SEGMENT_INDEX_BYTES(
            Use.APPLIED,
            intAtLeast(LogConfig.MIN_SEGMENT_INDEX_BYTES),
            LogConfig.DEFAULTS.segmentIndexBytes(),
            "log.index.size.max.bytes"),
    SEGMENT_JITTER_MS(Use.STORED, atLeast(0), 0, "log.roll.jitter.ms", "log.roll.jitter.hours"),
    SEGMENT_MS(Use.STORED, atLeast(1), 604_800_000, "log.roll.ms", "log.segment.ms", "log.roll.hours"),
    // Varve never elects a replica that lacks acknowledged records.
    UNCLEAN_LEADER_ELECTION_ENABLE(Use.APPLIED, oneOf("false"), false, "unclean.leader.election.enable");

    /** Whether replicas act on a setting, or it is only checked and kept. */
    public enum Use {
        APPLIED,
        STORED
    }

    private final Use use;
    private final ValueType type;
    private final String defaultValue;
    private final List<String> nodeKeys;

    TopicSetting(Use use, ValueType type, Object defaultValue, String... nodeKeys) {
        this.use = use;
        this.type = type;
        this.defaultValue = defaultValue.toString();
        this.nodeKeys = List.of(nodeKeys);
    }

    public static Optional<TopicSetting> named(String key) {
        return Arrays.stream(values())
                .filter(setting -> setting.key().equals(key))
                .findFirst();
    }

    public String key() {
        return name().toLowerCase(Locale.ROOT).replace('_', '.');
    }

    public Use use() {
        return use;
    }

    public String defaultValue() {
        return defaultValue;
    }

    /** In order of precedence. */
    public List<String> nodeKeys() {
        return nodeKeys;
    }

    /** Checks a value under any of this setting's names, and gives it in the setting's own unit. */
    String normalise(String name, String value) {
        long unitMs = name.endsWith(".hours") ? 3_600_000 : name.endsWith(".minutes") ? 60_000 : 1;
        String normal = type.normalise(name, value.strip());
        if (unitMs == 1 || normal.equals("-1")) {
            return normal;
        }
        return Long.toString(unitMs * Long.parseLong(intAtLeast(0).normalise(name, normal)));
    }
}
