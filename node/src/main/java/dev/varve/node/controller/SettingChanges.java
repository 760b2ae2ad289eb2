package dev.varve.node.controller;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.ValueType;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.Defaults;
import dev.varve.proto.metadata.GroupSettingsChanged;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.TopicSettingsChanged;
import dev.varve.replication.Protos;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Applies a request's changes to the settings of one topic, group or node, or of the cluster. They are idempotent. */
public final class SettingChanges {
    private static final int MAX_GROUPS = 10_000;

    private SettingChanges() {}

    static ControllerResult decide(ControllerCommand.AlterSettings request, MetadataImage image) {
        if (request.hasGroup()) {
            return decideForGroup(request, image);
        }
        if (request.hasTopicId()) {
            TopicImage topic = image.topic(Protos.fromProto(request.getTopicId()))
                    .orElseThrow(() -> new UnknownTopicOrPartitionException("The topic does not exist."));
            Map<String, String> settings = applyToTopic(request, topic);
            requireAllowed(settings, image);
            if (TopicNames.isReserved(topic.name())) { // Committed offsets are durable only with these.
                for (TopicSetting fixed : List.of(TopicSetting.CLEANUP_POLICY, TopicSetting.FLUSH_MESSAGES)) {
                    if (!Objects.equals(
                            settings.get(fixed.key()), topic.settings().get(fixed.key()))) {
                        throw new ConfigException(fixed.key() + " of " + topic.name() + " cannot be changed");
                    }
                }
            }
            return settings.equals(topic.settings())
                    ? ControllerResult.NOTHING_TO_DO
                    : ControllerResult.write(MetadataEvent.newBuilder()
                            .setTopicSettingsChanged(TopicSettingsChanged.newBuilder()
                                    .setTopicId(request.getTopicId())
                                    .putAllSettings(settings)));
        }
        int scope = request.getNodeId();
        if (scope != MetadataImage.WHOLE_CLUSTER && !image.nodes().containsKey(scope)) {
            throw new InvalidRequestException("There is no node %d; the nodes are %s."
                    .formatted(scope, image.nodes().keySet()));
        }
        request.getChangesList().forEach(change -> NodeDefaults.requireDynamic(change.getName()));
        Map<String, String> settings = NodeDefaults.validate(
                apply(request, NodeDefaults.inForce(image.defaultsOf(scope)), TopicSetting::withNodeKey));
        if (settings.containsKey(NodeDefaults.DISK_BUDGET)) {
            image.require(FeatureLevel.DISK_BUDGETS, "a dynamic " + NodeDefaults.DISK_BUDGET);
        }
        if (request.getChangesList().stream()
                .anyMatch(change -> TopicSetting.withNodeKey(change.getName())
                        .filter(Set.of(TopicSetting.RETENTION_MS, TopicSetting.CLEANUP_POLICY)::contains)
                        .isPresent())) {
            image.topics().values().forEach(topic -> requireWorkableUnder(settings, topic));
        }
        return settings.equals(image.defaultsOf(scope))
                ? ControllerResult.NOTHING_TO_DO
                : ControllerResult.write(MetadataEvent.newBuilder()
                        .setDefaultsChanged(image.defaults().toBuilder()
                                .setVersion(image.defaults().getVersion() + 1)
                                .putScopes(
                                        scope,
                                        Defaults.Scope.newBuilder()
                                                .putAllSettings(settings)
                                                .build())));
    }

    /** The topic's own settings after the request. */
    public static Map<String, String> applyToTopic(ControllerCommand.AlterSettings request, TopicImage topic) {
        request.getChangesList().forEach(change -> TopicSettings.require(change.getName()));
        return TopicSettings.validate(apply(request, topic.settings(), TopicSetting::named));
    }

    /** Holds a topic's own settings against each other. The node that got the request has held them against its defaults. */
    static void requireAllowed(Map<String, String> own, MetadataImage image) {
        if (TopicSettings.usesBudgetOrGroups(own)) {
            image.require(FeatureLevel.DISK_BUDGETS, "retention.min.ms or retention.groups");
            Map<String, String> alone = new HashMap<>(own);
            alone.putIfAbsent(TopicSetting.RETENTION_MS.key(), "-1");
            new TopicSettings(alone, NodeDefaults.NONE).requireWorkable();
        }
    }

    private static void requireWorkableUnder(Map<String, String> defaults, TopicImage topic) {
        try {
            new TopicSettings(topic.settings(), new NodeDefaults(Map.of(), defaults, Map.of("log.retention.ms", "-1")))
                    .requireWorkable();
        } catch (ConfigException e) {
            throw new ConfigException("for the topic %s, %s".formatted(topic.name(), e.getMessage()));
        }
    }

    /** The node that got the request has checked the values, since their ranges are in its file. */
    private static ControllerResult decideForGroup(ControllerCommand.AlterSettings request, MetadataImage image) {
        Map<String, String> before = image.settingsOfGroup(request.getGroup());
        Map<String, String> settings = apply(request, before, name -> Optional.empty());
        if (before.isEmpty() && !settings.isEmpty() && image.groupSettings().size() >= MAX_GROUPS) {
            throw new PolicyViolationException(
                    "%d groups have settings of their own, which is the limit. Delete those of groups that are gone."
                            .formatted(MAX_GROUPS));
        }
        return settings.equals(before)
                ? ControllerResult.NOTHING_TO_DO
                : ControllerResult.write(MetadataEvent.newBuilder()
                        .setGroupSettingsChanged(GroupSettingsChanged.newBuilder()
                                .setGroup(request.getGroup())
                                .putAllSettings(settings)));
    }

    private static Map<String, String> apply(
            ControllerCommand.AlterSettings request,
            Map<String, String> before,
            Function<String, Optional<TopicSetting>> table) {
        Map<String, String> after = new HashMap<>(request.getReplaceAll() ? Map.of() : before);
        for (ControllerCommand.Change change : request.getChangesList()) {
            String name = change.getName();
            switch (change.getOperation()) {
                case SET -> after.put(name, change.getValue());
                case DELETE -> after.remove(name);
                case APPEND, SUBTRACT -> {
                    TopicSetting list = table.apply(name)
                            .orElseThrow(() -> new ConfigException(name + " is not a list"))
                            .requireList(name);
                    after.put(name, edit(after.getOrDefault(name, list.defaultValue()), change));
                }
                case UNRECOGNIZED ->
                    throw new InvalidRequestException("The change to " + name + " is of no known kind.");
            }
        }
        return after;
    }

    private static String edit(String list, ControllerCommand.Change change) {
        Set<String> elements = new LinkedHashSet<>(ValueType.split(list));
        boolean keepsCase = change.getName().equals(TopicSetting.RETENTION_GROUPS.key());
        List<String> named = ValueType.split(
                keepsCase ? change.getValue() : change.getValue().toLowerCase(Locale.ROOT));
        if (change.getOperation() == ControllerCommand.Operation.APPEND) {
            elements.addAll(named);
        } else {
            named.forEach(elements::remove);
        }
        return String.join(",", elements);
    }
}
