package dev.varve.node.config;

import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.storage.LogConfig;
import dev.varve.storage.batch.BatchRules;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** A topic's settings as one node resolves them: the topic's own, then the node's file, then the default. */
public record TopicSettings(Map<String, String> own, ServerConfig node) {
    /** Returns the settings in their stored spelling, or throws {@link ConfigException} with the fix. */
    public static SortedMap<String, String> validate(Map<String, String> settings) {
        SortedMap<String, String> valid = new TreeMap<>();
        settings.forEach((key, value) -> valid.put(
                key, TopicSetting.named(key).orElseThrow(() -> unknown(key)).normalise(key, value)));
        return valid;
    }

    private static ConfigException unknown(String key) {
        List<TopicSetting> all = List.of(TopicSetting.values());
        String advice = all.stream()
                .filter(setting -> setting.nodeKeys().contains(key))
                .map(setting -> "use " + setting.key())
                .findFirst()
                .orElseGet(() -> "the nearest is "
                        + Text.nearest(key, all.stream().map(TopicSetting::key).toList()));
        return new ConfigException(Text.quote(key) + " is not a topic setting; " + advice);
    }

    public String get(TopicSetting setting) {
        return own.getOrDefault(setting.key(), node.topicDefaults().getOrDefault(setting, setting.defaultValue()));
    }

    public ReplicaConfig forReplica() {
        boolean compacted = get(TopicSetting.CLEANUP_POLICY).contains("compact");
        LogConfig log = new LogConfig(
                integer(TopicSetting.SEGMENT_BYTES),
                integer(TopicSetting.SEGMENT_INDEX_BYTES),
                integer(TopicSetting.INDEX_INTERVAL_BYTES),
                compacted,
                node.limits().producerExpiryMs());
        BatchRules rules = new BatchRules(
                integer(TopicSetting.MAX_MESSAGE_BYTES),
                log.segmentBytes(),
                get(TopicSetting.MESSAGE_TIMESTAMP_TYPE).equals("LogAppendTime"),
                number(TopicSetting.MESSAGE_TIMESTAMP_BEFORE_MAX_MS),
                number(TopicSetting.MESSAGE_TIMESTAMP_AFTER_MAX_MS),
                compacted);
        return new ReplicaConfig(
                log,
                rules,
                number(TopicSetting.FLUSH_MESSAGES),
                number(TopicSetting.FLUSH_MS),
                integer(TopicSetting.MIN_INSYNC_REPLICAS),
                node.limits().maxLagMs(),
                ReplicaConfig.RELAXED_COMMIT_NOTICE_MS);
    }

    private long number(TopicSetting setting) {
        return Long.parseLong(get(setting));
    }

    private int integer(TopicSetting setting) {
        return Integer.parseInt(get(setting));
    }
}
