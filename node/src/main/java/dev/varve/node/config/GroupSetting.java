package dev.varve.node.config;

import static java.util.stream.Collectors.joining;

import dev.varve.node.util.Text;
import java.util.Arrays;

/** What can be set for one group of the consumer protocol. Kafka's GroupConfig. */
public enum GroupSetting {
    SESSION_TIMEOUT_MS("session.timeout.ms", 45_000, 45_000, 60_000),
    HEARTBEAT_INTERVAL_MS("heartbeat.interval.ms", 5000, 5000, 15_000),
    ASSIGNMENT_INTERVAL_MS("assignment.interval.ms", 1000, 0, 15_000);

    /** A node's value for groups that set none, and the range in which they may set one. */
    record Range(int usual, int least, int most) {}

    private final String suffix;
    private final int usual;
    private final int least;
    private final int most;

    GroupSetting(String suffix, int usual, int least, int most) {
        this.suffix = suffix;
        this.usual = usual;
        this.least = least;
        this.most = most;
    }

    public String key() {
        return "consumer." + suffix;
    }

    public String nodeKey() {
        return "group." + key();
    }

    /** Throws {@link ConfigException} for an unknown name. */
    public static GroupSetting require(String key) {
        return Arrays.stream(values())
                .filter(setting -> setting.key().equals(key))
                .findFirst()
                .orElseThrow(() -> new ConfigException("%s is not a setting of groups; they have %s"
                        .formatted(
                                Text.quote(key),
                                Arrays.stream(values()).map(GroupSetting::key).collect(joining(", ")))));
    }

    Range read(NodeProperties file) {
        int floor = Math.min(least, 1);
        int value = file.integer(nodeKey(), ValueType.intAtLeast(floor), usual);
        return new Range(
                value,
                file.integer("group.consumer.min." + suffix, ValueType.between(floor, value), Math.min(least, value)),
                file.integer("group.consumer.max." + suffix, ValueType.intAtLeast(value), Math.max(most, value)));
    }
}
