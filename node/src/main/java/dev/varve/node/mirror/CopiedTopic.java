package dev.varve.node.mirror;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.TopicCopy;
import dev.varve.proto.mirror.MirrorPlan;
import dev.varve.replication.Protos;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;

/**
 * What a source's topic becomes here. It keeps the behaviour that its applications rely on, and none that is less safe.
 *
 * @param differences a sentence for each thing that is not as at the source
 */
public record CopiedTopic(int replicationFactor, Map<String, String> settings, List<String> differences) {

    /** Always set on the topic, because a default that is changed here later must not delete what the source keeps. */
    private static final Set<TopicSetting> PINNED =
            EnumSet.of(TopicSetting.CLEANUP_POLICY, TopicSetting.RETENTION_MS, TopicSetting.RETENTION_BYTES);

    private static final Set<TopicSetting> LESS_SAFE = EnumSet.of(TopicSetting.FLUSH_MESSAGES, TopicSetting.FLUSH_MS);

    static CopiedTopic of(SourceTopic source, NodeDefaults defaults, int brokers) {
        TopicSettings here = new TopicSettings(Map.of(), defaults);
        Map<String, String> settings = new TreeMap<>();
        List<String> differences = new ArrayList<>();
        new TreeMap<>(source.settings()).forEach((name, value) -> {
            boolean own = source.ownSettings().contains(name);
            Optional<TopicSetting> setting = TopicSetting.named(name).filter(TopicSetting::isForTopics);
            try {
                String valid = translate(
                        setting.orElseThrow(() -> new ConfigException("Varve has no such setting")), value, here);
                if (own || PINNED.contains(setting.get()) || !valid.equals(here.get(setting.get()))) {
                    settings.put(name, valid);
                }
            } catch (ConfigException e) {
                if (own || setting.filter(PINNED::contains).isPresent()) {
                    differences.add(Text.oneLine("%s=%s is not copied: %s".formatted(name, value, e.getMessage())));
                }
            }
        });
        if (PINNED.stream()
                .anyMatch(setting -> setting != TopicSetting.RETENTION_BYTES && !settings.containsKey(setting.key()))) {
            settings.put(TopicSetting.RETENTION_MS.key(), "-1");
            differences.add("its retention.ms at the source is not known, so it is -1 here, and nothing expires");
        }
        settings.putIfAbsent(TopicSetting.RETENTION_BYTES.key(), "-1");
        settings.putIfAbsent(TopicSetting.CLEANUP_POLICY.key(), "delete");
        int replicas = Math.min(brokers, Math.max(source.replicationFactor(), MetadataImage.SAFE_REPLICAS));
        if (replicas != source.replicationFactor() && source.replicationFactor() > 0) {
            differences.add("it gets %s, and has %d at the source%s"
                    .formatted(
                            HumanFormat.count(replicas, "replica"),
                            source.replicationFactor(),
                            replicas < source.replicationFactor() ? ", because this cluster has no more brokers" : ""));
        }
        return new CopiedTopic(replicas, settings, differences);
    }

    /** The source's settings, as far as Varve has them. */
    public static TopicSettings settingsOf(SourceTopic source) {
        return new TopicSettings(
                of(source, NodeDefaults.NONE, source.replicationFactor()).settings(), NodeDefaults.NONE);
    }

    /** The exception says why the setting is not copied. */
    private static String translate(TopicSetting setting, String value, TopicSettings here) {
        boolean noLimit = (setting == TopicSetting.RETENTION_MS || setting == TopicSetting.RETENTION_BYTES)
                && value.startsWith("-");
        String valid = TopicSettings.validateOne(setting.key(), noLimit ? "-1" : value);
        if (setting.group() == TopicSetting.Group.IGNORED) {
            throw new ConfigException("it has no effect here");
        }
        if (LESS_SAFE.contains(setting) && Long.parseLong(valid) > here.number(setting)) {
            throw new ConfigException("acknowledged records would not be on disk");
        }
        if (setting == TopicSetting.MIN_INSYNC_REPLICAS && Long.parseLong(valid) < here.number(setting)) {
            throw new ConfigException("this cluster's default is higher");
        }
        return valid;
    }

    /** With settings that the operator has chosen, which outdate what was said of them. */
    CopiedTopic with(Map<String, String> overrides) {
        Map<String, String> all = new TreeMap<>(settings);
        all.putAll(overrides);
        return new CopiedTopic(
                replicationFactor,
                all,
                differences.stream()
                        .filter(sentence -> overrides.keySet().stream().noneMatch(sentence::contains))
                        .toList());
    }

    ControllerCommand.CreateTopic creation(String name, int partitions, String clusterId, UUID sourceTopicId) {
        return ControllerCommand.CreateTopic.newBuilder()
                .setTopicId(Protos.toProto(Protos.randomId()))
                .setName(name)
                .setPartitions(partitions)
                .setReplicationFactor(replicationFactor)
                .putAllSettings(settings)
                .setCopy(TopicCopy.newBuilder()
                        .setClusterId(clusterId)
                        .setSourceTopicId(Protos.toProto(sourceTopicId))
                        .putAllCopiedSettings(settings))
                .build();
    }

    MirrorPlan.Topic.Builder toPlan(String name, int partitions) {
        return MirrorPlan.Topic.newBuilder()
                .setName(name)
                .setPartitions(partitions)
                .setReplicationFactor(replicationFactor)
                .putAllSettings(settings)
                .addAllDifferences(differences);
    }
}
