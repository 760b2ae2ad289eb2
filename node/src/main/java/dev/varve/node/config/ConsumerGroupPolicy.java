package dev.varve.node.config;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * The node's {@code group.consumer.*} settings, which each group's own {@link GroupSetting}s override.
 *
 * @param assignors the first is the default
 * @param upgrades whether a classic group with members may become a consumer group
 */
public record ConsumerGroupPolicy(
        Map<GroupSetting, GroupSetting.Range> ranges, int maxSize, List<String> assignors, boolean upgrades) {
    private static final String ASSIGNORS = "group.consumer.assignors";
    private static final String KAFKAS_PACKAGE = "org.apache.kafka.coordinator.group.assignor.";
    private static final Map<String, String> BY_CLASS =
            Map.of(KAFKAS_PACKAGE + "UniformAssignor", "uniform", KAFKAS_PACKAGE + "RangeAssignor", "range");

    static ConsumerGroupPolicy read(NodeProperties file) {
        List<String> assignors = ValueType.split(file.text(ASSIGNORS, "uniform,range")).stream()
                .map(name ->
                        ValueType.oneOf("uniform", "range").normalise(ASSIGNORS, BY_CLASS.getOrDefault(name, name)))
                .distinct()
                .toList();
        if (assignors.isEmpty()) {
            throw new ConfigException(ASSIGNORS + " names no assignor");
        }
        String key = "group.consumer.migration.policy";
        String migration = ValueType.oneOf("upgrade", "bidirectional", "downgrade", "disabled")
                .normalise(key, file.text(key, "upgrade"));
        var policy = new ConsumerGroupPolicy(
                Arrays.stream(GroupSetting.values())
                        .collect(Collectors.toUnmodifiableMap(setting -> setting, setting -> setting.read(file))),
                file.integer("group.consumer.max.size", ValueType.intAtLeast(1), 10_000),
                assignors,
                migration.equals("upgrade") || migration.equals("bidirectional"));
        policy.requireHeartbeatsWithinSession(Map.of(), "group.");
        return policy;
    }

    /** The value for a group with these settings. One that another node has accepted is brought into this node's range. */
    public int valueOf(GroupSetting setting, Map<String, String> ofGroup) {
        GroupSetting.Range range = requireNonNull(ranges.get(setting));
        String own = ofGroup.get(setting.key());
        return own == null ? range.usual() : Math.max(range.least(), Math.min(range.most(), Integer.parseInt(own)));
    }

    /** Returns the value in its canonical form, or throws {@link ConfigException}. */
    public String normalise(String key, String value) {
        GroupSetting.Range range = requireNonNull(ranges.get(GroupSetting.require(key)));
        return ValueType.between(range.least(), range.most()).normalise(key, value.strip());
    }

    /** Throws {@link ConfigException}, with this prefix on the names. */
    public void requireHeartbeatsWithinSession(Map<String, String> ofGroup, String prefix) {
        int heartbeatMs = valueOf(GroupSetting.HEARTBEAT_INTERVAL_MS, ofGroup);
        int sessionMs = valueOf(GroupSetting.SESSION_TIMEOUT_MS, ofGroup);
        if (heartbeatMs >= sessionMs) {
            throw new ConfigException("%s is %d, and must be less than %s, which is %d"
                    .formatted(
                            prefix + GroupSetting.HEARTBEAT_INTERVAL_MS.key(),
                            heartbeatMs,
                            prefix + GroupSetting.SESSION_TIMEOUT_MS.key(),
                            sessionMs));
        }
    }
}
