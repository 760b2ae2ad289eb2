package dev.varve.node.config;

import static dev.varve.node.config.ValueType.atLeast;
import static dev.varve.node.config.ValueType.between;
import static dev.varve.node.config.ValueType.intAtLeast;
import static dev.varve.node.config.ValueType.listOf;
import static dev.varve.node.config.ValueType.matching;
import static dev.varve.node.config.ValueType.oneOf;
import static dev.varve.node.config.ValueType.only;
import static dev.varve.node.config.ValueType.ratio;

import dev.varve.storage.log.LogConfig;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Every topic setting, with its type, default and help, and the names of its node-level default. Kafka's TopicConfig.
 * The manual's table is generated from this one.
 */
@SuppressWarnings("ImmutableEnumChecker") // The types are stateless and the lists unmodifiable.
public enum TopicSetting {
    RETENTION_MS(
            Group.RETENTION,
            atLeast(-1),
            604_800_000,
            "How long records are kept. -1 is for ever. Only a topic may have 0.",
            "log.retention.ms",
            "log.retention.minutes",
            "log.retention.hours"),
    RETENTION_BYTES(
            Group.RETENTION,
            atLeast(-1),
            -1,
            "The most segment bytes of one replica. -1 is no limit.",
            "log.retention.bytes"),
    // Neither has a default on nodes, because only the topic itself can give its consent, or name its readers.
    RETENTION_MIN_MS(
            Group.RETENTION,
            atLeast(-1),
            -1,
            "Lets a disk budget delete records once they are this old. -1 never does."),
    RETENTION_GROUPS(
            Group.RETENTION,
            listOf(matching("(?s).{1,255}", "group ids")),
            "",
            "Groups that must commit past a record before retention.ms deletes it."),
    // With no slack at all, every batch would need a segment of its own.
    RETENTION_SLACK_RATIO(
            Group.RETENTION,
            ratio("0.01").orOff(),
            0.1,
            "How far retention may miss its limits. -1 gives Kafka's rules.",
            "log.retention.slack.ratio"),
    RETENTION_TIMESTAMP_SOURCE(
            Group.RETENTION,
            oneOf("arrival", "record"),
            "arrival",
            "What records age from. With a slack ratio of -1, the default is record.",
            "log.retention.timestamp.source"),
    LOG_RETENTION_CHECK_INTERVAL_MS(
            Group.RETENTION,
            atLeast(1),
            300_000,
            "How often Kafka's rules are applied.",
            "log.retention.check.interval.ms"),
    CLEANUP_POLICY(
            Group.RETENTION,
            listOf(oneOf("delete", "compact")),
            "delete",
            "Whether old segments are deleted, compacted or both.",
            "log.cleanup.policy"),
    FILE_DELETE_DELAY_MS(
            Group.RETENTION,
            atLeast(0),
            60_000,
            "How long a .deleted file stays, unless a limit needs it gone sooner.",
            "log.segment.delete.delay.ms"),
    SEGMENT_BYTES(
            Group.RETENTION,
            intAtLeast(LogConfig.MIN_SEGMENT_BYTES),
            LogConfig.DEFAULTS.segmentBytes(),
            "The largest segment.",
            "log.segment.bytes"),
    SEGMENT_MS(
            Group.RETENTION,
            atLeast(1),
            604_800_000,
            "How long after its first record a segment rolls.",
            "log.roll.ms",
            "log.segment.ms",
            "log.roll.hours"),
    SEGMENT_JITTER_MS(
            Group.RETENTION,
            atLeast(0),
            0,
            "The most that is taken off segment.ms, to spread rolls.",
            "log.roll.jitter.ms",
            "log.roll.jitter.hours"),
    DELETE_RETENTION_MS(
            Group.RETENTION,
            atLeast(0),
            86_400_000,
            "How long a tombstone stays after its first compaction.",
            "log.cleaner.delete.retention.ms"),
    MIN_CLEANABLE_DIRTY_RATIO(
            Group.RETENTION,
            ratio("0"),
            0.5,
            "The share of new bytes at which a log is compacted.",
            "log.cleaner.min.cleanable.ratio"),
    MIN_COMPACTION_LAG_MS(
            Group.RETENTION,
            atLeast(0),
            0,
            "How long after its arrival a record is safe from compaction.",
            "log.cleaner.min.compaction.lag.ms"),
    MAX_COMPACTION_LAG_MS(
            Group.RETENTION,
            atLeast(1),
            Long.MAX_VALUE,
            "How long after a record's arrival compaction starts at the latest.",
            "log.cleaner.max.compaction.lag.ms"),
    LOG_CLEANER_DEDUPE_BUFFER_SIZE(
            Group.RETENTION,
            between(1024, 256 << 20),
            128 << 20,
            "The bytes of the cleaner's key map, at most an eighth of the heap. More keys take more passes.",
            "log.cleaner.dedupe.buffer.size"),

    FLUSH_MESSAGES(
            Group.WRITING,
            atLeast(1),
            1,
            "1 makes acks=all wait for fsync. More bounds the unsynced records.",
            "log.flush.interval.messages"),
    FLUSH_MS(
            Group.WRITING,
            atLeast(0),
            Long.MAX_VALUE,
            "The longest that a record stays unsynced.",
            "log.flush.interval.ms"),
    MIN_INSYNC_REPLICAS(
            Group.WRITING,
            between(1, Short.MAX_VALUE),
            1,
            "The replicas that acks=all waits for, if more than a majority.",
            "min.insync.replicas"),
    MAX_MESSAGE_BYTES(Group.WRITING, intAtLeast(0), 1_048_588, "The largest batch.", "message.max.bytes"),
    MESSAGE_TIMESTAMP_TYPE(
            Group.WRITING,
            oneOf("CreateTime", "LogAppendTime"),
            "CreateTime",
            "Whether the producer or the leader sets timestamps.",
            "log.message.timestamp.type"),
    MESSAGE_TIMESTAMP_BEFORE_MAX_MS(
            Group.WRITING,
            atLeast(0),
            Long.MAX_VALUE,
            "How far a timestamp may be behind the leader's clock.",
            "log.message.timestamp.before.max.ms"),
    MESSAGE_TIMESTAMP_AFTER_MAX_MS(
            Group.WRITING,
            atLeast(0),
            3_600_000,
            "How far a timestamp may be ahead of the leader's clock.",
            "log.message.timestamp.after.max.ms"),
    COMPRESSION_TYPE(
            Group.WRITING,
            oneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"),
            "producer",
            "The codec that batches are stored in.",
            "compression.type"),
    COMPRESSION_GZIP_LEVEL(
            Group.WRITING,
            between(1, 9).orOff(),
            -1,
            "For batches that the leader recompresses.",
            "compression.gzip.level"),
    COMPRESSION_LZ4_LEVEL(
            Group.WRITING, between(1, 17), 9, "For batches that the leader recompresses.", "compression.lz4.level"),
    COMPRESSION_ZSTD_LEVEL(
            Group.WRITING,
            between(-131_072, 22),
            3,
            "For batches that the leader recompresses.",
            "compression.zstd.level"),
    INDEX_INTERVAL_BYTES(
            Group.WRITING,
            intAtLeast(0),
            LogConfig.DEFAULTS.indexIntervalBytes(),
            "The bytes of batches between index entries.",
            "log.index.interval.bytes"),
    SEGMENT_INDEX_BYTES(
            Group.WRITING,
            intAtLeast(LogConfig.MIN_SEGMENT_INDEX_BYTES),
            LogConfig.DEFAULTS.segmentIndexBytes(),
            "The largest index. A full one rolls its segment.",
            "log.index.size.max.bytes"),

    UNCLEAN_LEADER_ELECTION_ENABLE(
            Group.IGNORED,
            only(false, "Varve never elects a replica that lacks acknowledged records"),
            false,
            "Elections are never unclean.",
            "unclean.leader.election.enable"),
    PREALLOCATE(Group.IGNORED, ValueType.BOOLEAN, false, "Nothing is preallocated.", "log.preallocate"),
    MAX_DECOMPRESSED_MESSAGE_BYTES(
            Group.IGNORED,
            intAtLeast(128 << 20),
            Integer.MAX_VALUE - 8,
            "Whole batches have a limit of their own.",
            "max.decompressed.message.bytes"),
    LEADER_REPLICATION_THROTTLED_REPLICAS(
            Group.IGNORED,
            listOf(matching("\\*|[0-9]+:[0-9]+", "PARTITION:NODE or *")),
            "",
            "The throttle applies to every replica that is not yet a voter."),
    FOLLOWER_REPLICATION_THROTTLED_REPLICAS(
            Group.IGNORED,
            listOf(matching("\\*|[0-9]+:[0-9]+", "PARTITION:NODE or *")),
            "",
            "The throttle applies to every replica that is not yet a voter."),
    ERRORS_DEADLETTERQUEUE_GROUP_ENABLE(Group.IGNORED, ValueType.BOOLEAN, false, "There are no share groups."),
    REMOTE_STORAGE_ENABLE(
            Group.IGNORED, only(false, "Varve has no tiered storage"), false, "There is no tiered storage."),
    LOCAL_RETENTION_MS(Group.IGNORED, atLeast(-2), -2, "Only for tiered storage.", "log.local.retention.ms"),
    LOCAL_RETENTION_BYTES(Group.IGNORED, atLeast(-2), -2, "Only for tiered storage.", "log.local.retention.bytes"),
    REMOTE_COPY_LAG_MS(Group.IGNORED, atLeast(-1), 0, "Only for tiered storage.", "log.remote.copy.lag.ms"),
    REMOTE_COPY_LAG_BYTES(Group.IGNORED, atLeast(-1), -1, "Only for tiered storage.", "log.remote.copy.lag.bytes"),
    REMOTE_LOG_COPY_DISABLE(Group.IGNORED, ValueType.BOOLEAN, false, "Only for tiered storage."),
    REMOTE_LOG_DELETE_ON_DISABLE(Group.IGNORED, ValueType.BOOLEAN, false, "Only for tiered storage.");

    public enum Group {
        /** Reported by each replica, so that the tools can explain its retention. */
        RETENTION,
        WRITING,
        /** Kafka's settings that have no effect here. Only values that are safe to ignore are accepted. */
        IGNORED
    }

    private final String key = name().toLowerCase(Locale.ROOT).replace('_', '.');
    private final Group group;
    private final ValueType type;
    private final String defaultValue;
    private final String help;
    private final List<String> nodeKeys;

    TopicSetting(Group group, ValueType type, Object defaultValue, String help, String... nodeKeys) {
        this.group = group;
        this.type = type;
        this.defaultValue = defaultValue.toString();
        this.help = help;
        this.nodeKeys = List.of(nodeKeys);
    }

    public static Optional<TopicSetting> named(String key) {
        return Arrays.stream(values())
                .filter(setting -> setting.key.equals(key))
                .findFirst();
    }

    public static Optional<TopicSetting> withNodeKey(String key) {
        return Arrays.stream(values())
                .filter(setting -> setting.nodeKeys.contains(key))
                .findFirst();
    }

    public String key() {
        return key;
    }

    /** As in Kafka, the settings that have only a {@code log.} name cannot be set on a topic. */
    public boolean isForTopics() {
        return !key.startsWith("log.");
    }

    public Group group() {
        return group;
    }

    public ValueType type() {
        return type;
    }

    public String defaultValue() {
        return defaultValue;
    }

    public String help() {
        return help;
    }

    /** The names of this setting's node-level default, in order of precedence. */
    public List<String> nodeKeys() {
        return nodeKeys;
    }

    public TopicSetting requireList(String name) {
        if (type.kind() != ValueType.Kind.LIST) {
            throw new ConfigException(name + " is not a list, so it can only be set or deleted");
        }
        return this;
    }

    /** Validates a value given under any of this setting's names, and returns its canonical form. */
    String normalise(String name, String value) {
        String normal = type.normalise(name, value.strip());
        if (isZeroRetentionDefault(name, normal)) {
            throw ConfigException.badValue(name, value, "must be at least 1, or -1 to keep records for ever");
        }
        return unitMsOf(name) == 1 ? normal : intAtLeast(-1).normalise(name, normal);
    }

    /** Such a default would empty every topic. Kafka refuses it too. */
    static boolean isZeroRetentionDefault(String name, String value) {
        return value.equals("0") && RETENTION_MS.nodeKeys.contains(name);
    }

    /**
     * Converts a valid value to the setting's own unit, such as that of {@code log.retention.hours} to milliseconds.
     */
    static String inOwnUnit(String name, String value) {
        return unitMsOf(name) == 1 || value.equals("-1")
                ? value
                : Long.toString(unitMsOf(name) * Long.parseLong(value));
    }

    private static long unitMsOf(String name) {
        return name.endsWith(".hours") ? 3_600_000 : name.endsWith(".minutes") ? 60_000 : 1;
    }
}
