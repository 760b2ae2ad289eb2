package dev.varve.node.config;

import static dev.varve.node.config.TopicSetting.CLEANUP_POLICY;
import static dev.varve.node.config.TopicSetting.COMPRESSION_TYPE;
import static dev.varve.node.config.TopicSetting.DELETE_RETENTION_MS;
import static dev.varve.node.config.TopicSetting.FILE_DELETE_DELAY_MS;
import static dev.varve.node.config.TopicSetting.FLUSH_MESSAGES;
import static dev.varve.node.config.TopicSetting.FLUSH_MS;
import static dev.varve.node.config.TopicSetting.INDEX_INTERVAL_BYTES;
import static dev.varve.node.config.TopicSetting.LOG_CLEANER_DEDUPE_BUFFER_SIZE;
import static dev.varve.node.config.TopicSetting.LOG_RETENTION_CHECK_INTERVAL_MS;
import static dev.varve.node.config.TopicSetting.MAX_COMPACTION_LAG_MS;
import static dev.varve.node.config.TopicSetting.MAX_MESSAGE_BYTES;
import static dev.varve.node.config.TopicSetting.MESSAGE_TIMESTAMP_AFTER_MAX_MS;
import static dev.varve.node.config.TopicSetting.MESSAGE_TIMESTAMP_BEFORE_MAX_MS;
import static dev.varve.node.config.TopicSetting.MESSAGE_TIMESTAMP_TYPE;
import static dev.varve.node.config.TopicSetting.MIN_CLEANABLE_DIRTY_RATIO;
import static dev.varve.node.config.TopicSetting.MIN_COMPACTION_LAG_MS;
import static dev.varve.node.config.TopicSetting.MIN_INSYNC_REPLICAS;
import static dev.varve.node.config.TopicSetting.RETENTION_BYTES;
import static dev.varve.node.config.TopicSetting.RETENTION_GROUPS;
import static dev.varve.node.config.TopicSetting.RETENTION_MIN_MS;
import static dev.varve.node.config.TopicSetting.RETENTION_MS;
import static dev.varve.node.config.TopicSetting.RETENTION_SLACK_RATIO;
import static dev.varve.node.config.TopicSetting.RETENTION_TIMESTAMP_SOURCE;
import static dev.varve.node.config.TopicSetting.SEGMENT_BYTES;
import static dev.varve.node.config.TopicSetting.SEGMENT_INDEX_BYTES;
import static dev.varve.node.config.TopicSetting.SEGMENT_JITTER_MS;
import static dev.varve.node.config.TopicSetting.SEGMENT_MS;

import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.batch.Codec;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.retention.BudgetConsent;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A topic's effective settings on one node: its overrides on top of that node's defaults. Kafka's LogConfig. */
public record TopicSettings(Map<String, String> own, NodeDefaults defaults) {
    /**
     * Kafka refuses a batch that is larger than a segment. Varve does so only from this segment size up; below it, a
     * large batch gets a segment of its own.
     */
    private static final int KAFKAS_SMALLEST_SEGMENT = 1 << 20;

    private static final int MAX_HOLDING_GROUPS = 16;

    /**
     * Marks {@code retention.timestamp.source} as not set, so that a dry run which changes the slack ratio changes its
     * default too.
     */
    private static final String SOURCE_IS_DEFAULT = "retention.timestamp.source.is.default";

    /** Returns the settings in canonical form, or throws a {@link ConfigException} that says how to fix them. */
    public static SortedMap<String, String> validate(Map<String, String> settings) {
        SortedMap<String, String> valid = new TreeMap<>();
        settings.forEach((key, value) -> valid.put(key, require(key).normalise(key, value)));
        requireOrderedLags(valid, MIN_COMPACTION_LAG_MS.key(), MAX_COMPACTION_LAG_MS.key());
        return valid;
    }

    /** Throws a {@link ConfigException} if the topic's consent or its groups could not work with its other settings. */
    public TopicSettings requireWorkable() {
        long minMs = number(RETENTION_MIN_MS);
        if (minMs != RetentionPolicy.NO_LIMIT && !givesConsent()) {
            throw new ConfigException(
                    "retention.min.ms needs cleanup.policy=delete, because a compacted topic would lose keys; remove it, or change the policy");
        }
        if (limit(RETENTION_MS) != RetentionPolicy.NO_LIMIT && minMs > limit(RETENTION_MS)) {
            throw new ConfigException(
                    "retention.min.ms is %s, but retention.ms deletes records after %s; lower the first, or raise the second"
                            .formatted(HumanFormat.duration(minMs), HumanFormat.duration(limit(RETENTION_MS))));
        }
        if (!groups().isEmpty() && !deletes()) {
            throw new ConfigException(
                    "retention.groups holds only what retention.ms would delete, and not what compaction does; remove it, or add delete to cleanup.policy");
        }
        if (groups().size() > MAX_HOLDING_GROUPS) {
            throw new ConfigException("retention.groups names %d groups, but may name at most %d"
                    .formatted(groups().size(), MAX_HOLDING_GROUPS));
        }
        return this;
    }

    /** Whether a topic's own settings include one that the first release would ignore. */
    public static boolean usesBudgetOrGroups(Map<String, String> own) {
        return own.containsKey(RETENTION_MIN_MS.key()) || own.containsKey(RETENTION_GROUPS.key());
    }

    /** The groups of {@code retention.groups} in a topic's own settings. */
    public static List<String> groupsIn(Map<String, String> own) {
        return ValueType.split(own.getOrDefault(RETENTION_GROUPS.key(), ""));
    }

    private List<String> groups() {
        return groupsIn(own);
    }

    /** A node's default policy can turn to {@code compact} later, and that ends the consent. */
    private boolean givesConsent() {
        return deletes() && !compacts();
    }

    /** Like {@link #validate}, for a dry run, which may also name settings that only nodes have. */
    public static String validateOne(String key, String value) {
        return TopicSetting.named(key).orElseGet(() -> require(key)).normalise(key, value);
    }

    public static TopicSetting require(String key) {
        return TopicSetting.named(key).filter(TopicSetting::isForTopics).orElseThrow(() -> {
            List<String> known = Arrays.stream(TopicSetting.values())
                    .filter(TopicSetting::isForTopics)
                    .map(TopicSetting::key)
                    .toList();
            String advice = TopicSetting.withNodeKey(key)
                    .map(setting -> setting.isForTopics()
                            ? "use " + setting.key()
                            : "set it on a node or as the cluster's default")
                    .orElseGet(() -> NameSuggester.suggest(key, known));
            return new ConfigException(Text.quote(key) + " is not a topic setting; " + advice);
        });
    }

    static void requireOrderedLags(Map<String, String> valid, String minKey, String maxKey) {
        String least = valid.get(minKey);
        String most = valid.get(maxKey);
        if (least != null && most != null && Long.parseLong(least) > Long.parseLong(most)) {
            throw ConfigException.badValue(minKey, least, "must be at most " + maxKey + ", which is " + most);
        }
    }

    /** The setting's values at every level, in order of precedence: Kafka's synonyms. The built-in default is last. */
    public List<NodeDefaults.Entry> entries(TopicSetting setting) {
        List<NodeDefaults.Entry> entries = new ArrayList<>();
        Optional.ofNullable(own.get(setting.key()))
                .ifPresent(
                        value -> entries.add(new NodeDefaults.Entry(setting.key(), value, NodeDefaults.Source.TOPIC)));
        entries.addAll(defaults.entries(setting.nodeKeys()));
        entries.add(new NodeDefaults.Entry(
                setting.nodeKeys().stream().findFirst().orElse(setting.key()),
                builtIn(setting),
                NodeDefaults.Source.BUILT_IN));
        return entries;
    }

    /** With {@code retention.slack.ratio=-1}, records age from their timestamps by default, as in Kafka. */
    private String builtIn(TopicSetting setting) {
        return setting == RETENTION_TIMESTAMP_SOURCE && slackRatio() == RetentionPolicy.KAFKAS_RULES
                ? "record"
                : setting.defaultValue();
    }

    private double slackRatio() {
        return Double.parseDouble(get(RETENTION_SLACK_RATIO));
    }

    public String get(TopicSetting setting) {
        NodeDefaults.Entry first = entries(setting).get(0);
        return TopicSetting.inOwnUnit(first.name(), first.value());
    }

    public long number(TopicSetting setting) {
        return Long.parseLong(get(setting));
    }

    public int integer(TopicSetting setting) {
        return Integer.parseInt(get(setting));
    }

    public boolean deletes() {
        return get(CLEANUP_POLICY).contains("delete");
    }

    public boolean compacts() {
        return get(CLEANUP_POLICY).contains("compact");
    }

    public RetentionPolicy retention() {
        CompactionPolicy compaction = !compacts()
                ? null
                : new CompactionPolicy(
                        number(DELETE_RETENTION_MS),
                        Double.parseDouble(get(MIN_CLEANABLE_DIRTY_RATIO)),
                        number(MIN_COMPACTION_LAG_MS),
                        number(MAX_COMPACTION_LAG_MS),
                        Math.min(
                                number(LOG_CLEANER_DEDUPE_BUFFER_SIZE),
                                MemoryLimits.OF_THIS_PROCESS.cleanerMapBytes()));
        return new RetentionPolicy(
                limit(RETENTION_MS),
                limit(RETENTION_BYTES),
                slackRatio(),
                get(RETENTION_TIMESTAMP_SOURCE).equals("arrival"),
                number(SEGMENT_MS),
                number(SEGMENT_JITTER_MS),
                number(LOG_RETENTION_CHECK_INTERVAL_MS),
                number(FILE_DELETE_DELAY_MS),
                compaction,
                new GroupHold(groups(), Map.of()),
                givesConsent() ? BudgetConsent.after(number(RETENTION_MIN_MS)) : BudgetConsent.NONE);
    }

    /** {@code Long.MAX_VALUE} is a common way to write "no limit". */
    private long limit(TopicSetting setting) {
        return deletes() && number(setting) != Long.MAX_VALUE ? number(setting) : RetentionPolicy.NO_LIMIT;
    }

    public ReplicaConfig forReplica(ServerConfig.Limits limits, long version) {
        LogConfig log = new LogConfig(
                integer(SEGMENT_BYTES),
                integer(SEGMENT_INDEX_BYTES),
                integer(INDEX_INTERVAL_BYTES),
                limits.producerExpiryMs(),
                retention());
        BatchValidator rules = new BatchValidator(
                integer(MAX_MESSAGE_BYTES),
                Math.max(log.segmentBytes(), KAFKAS_SMALLEST_SEGMENT),
                get(MESSAGE_TIMESTAMP_TYPE).equals("LogAppendTime"),
                number(MESSAGE_TIMESTAMP_BEFORE_MAX_MS),
                number(MESSAGE_TIMESTAMP_AFTER_MAX_MS),
                compacts(),
                codec());
        return new ReplicaConfig(
                log,
                rules,
                number(FLUSH_MESSAGES),
                number(FLUSH_MS),
                integer(MIN_INSYNC_REPLICAS),
                limits.maxLagMs(),
                ReplicaConfig.RELAXED_COMMIT_NOTICE_MS,
                version,
                forTools());
    }

    /**
     * The retention settings that differ from their defaults. The timestamp source is always listed, because its
     * default differs between releases.
     */
    public Map<String, String> forTools() {
        Map<String, String> listed = new TreeMap<>();
        for (TopicSetting setting : TopicSetting.values()) {
            if (setting.group() == TopicSetting.Group.RETENTION && !get(setting).equals(setting.defaultValue())) {
                listed.put(setting.key(), get(setting));
            }
        }
        NodeDefaults.Entry source = entries(RETENTION_TIMESTAMP_SOURCE).get(0);
        listed.put(RETENTION_TIMESTAMP_SOURCE.key(), source.value());
        if (source.source() == NodeDefaults.Source.BUILT_IN) {
            listed.put(SOURCE_IS_DEFAULT, "true");
        }
        return Map.copyOf(listed);
    }

    /** Rebuilds the settings from what {@link #forTools} listed, with a dry run's changes. */
    public static TopicSettings fromReplica(Map<String, String> listed, Map<String, String> changes) {
        Map<String, String> own = new TreeMap<>(listed);
        // If no source is listed, the log is Kafka's, a RecordLog or an older node's, and all of those use record
        // timestamps.
        own.putIfAbsent(RETENTION_TIMESTAMP_SOURCE.key(), "record");
        if (own.remove(SOURCE_IS_DEFAULT) != null) {
            own.remove(RETENTION_TIMESTAMP_SOURCE.key());
        }
        own.putAll(changes);
        return new TopicSettings(own, NodeDefaults.NONE);
    }

    private @Nullable Codec codec() {
        String name = get(COMPRESSION_TYPE);
        OptionalInt level = TopicSetting.named("compression." + name + ".level")
                .map(setting -> OptionalInt.of(integer(setting)))
                .orElse(OptionalInt.empty());
        return name.equals("producer") ? null : Codec.named(name, level);
    }
}
