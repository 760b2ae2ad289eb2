package dev.varve.node.config;

import dev.varve.node.util.Text;
import dev.varve.replication.state.DiskBudget;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The defaults of topic settings on one node, under their node-level names: dynamic ones for this node, dynamic ones
 * for the cluster, and those in its file. Kafka's DynamicBrokerConfig.
 */
public record NodeDefaults(Map<String, String> node, Map<String, String> cluster, Map<String, String> file) {
    public static final NodeDefaults NONE = new NodeDefaults(Map.of(), Map.of(), Map.of());

    private static final String CATCH_UP_RATE = "leader.replication.throttled.rate";
    private static final String DIRECTORY_MOVE_RATE = "replica.alter.log.dirs.io.max.bytes.per.second";
    public static final String DISK_BUDGET = "disk.budget.bytes";

    /** The dynamic settings of the node itself. The least budget catches a figure that was meant in gigabytes. */
    static final Map<String, ValueType> OF_THE_NODE = Map.of(
            CATCH_UP_RATE,
            ValueType.atLeast(0),
            DIRECTORY_MOVE_RATE,
            ValueType.atLeast(0),
            DISK_BUDGET,
            ValueType.atLeast(8 << 20).orOff());

    /**
     * Accepted and ignored: Kafka's sizes of thread pools and buffers, which Varve picks itself, and the other
     * throttle that Kafka's reassignment tool sets.
     */
    private static final Pattern TUNING = Pattern.compile("follower\\.replication\\.throttled\\.rate|"
            + "num\\.(io|network)\\.threads|background\\.threads|num\\.replica\\.fetchers"
            + "|num\\.recovery\\.threads\\.per\\.data\\.dir|log\\.cleaner\\.(threads|backoff\\.ms|io\\.buffer\\.size)");

    /** Where a value comes from, in order of precedence. */
    public enum Source {
        TOPIC,
        GROUP,
        NODE,
        CLUSTER,
        FILE,
        BUILT_IN
    }

    /** A value as it was set: under that name, and in that name's unit. */
    public record Entry(String name, String value, Source source) {}

    public NodeDefaults {
        node = inForce(node);
        cluster = inForce(cluster);
    }

    /** The metadata may hold a retention time of 0 from before that was refused. It counts as not set. */
    public static Map<String, String> inForce(Map<String, String> stored) {
        Map<String, String> kept = new TreeMap<>(stored);
        kept.entrySet().removeIf(setting -> TopicSetting.isZeroRetentionDefault(setting.getKey(), setting.getValue()));
        return kept;
    }

    /** The values under any of these names, in order of precedence. */
    public List<Entry> entries(List<String> names) {
        List<Entry> entries = new ArrayList<>();
        for (Source source : List.of(Source.NODE, Source.CLUSTER, Source.FILE)) {
            Map<String, String> level = source == Source.NODE ? node : source == Source.CLUSTER ? cluster : file;
            names.forEach(name -> Optional.ofNullable(level.get(name))
                    .ifPresent(value -> entries.add(new Entry(name, value, source))));
        }
        return entries;
    }

    /** The bytes a second that this node reads for replicas that are not yet voters. */
    public long catchUpRate() {
        return number(CATCH_UP_RATE, Long.MAX_VALUE);
    }

    /** The bytes a second that this node copies between its data directories. */
    public long directoryMoveRate() {
        return number(DIRECTORY_MOVE_RATE, Long.MAX_VALUE);
    }

    /** The bytes that each data directory may use, or {@link DiskBudget#UNSET}. */
    public long diskBudget() {
        return number(DISK_BUDGET, DiskBudget.UNSET);
    }

    private long number(String name, long otherwise) {
        return entries(List.of(name)).stream()
                .mapToLong(entry -> Long.parseLong(entry.value()))
                .findFirst()
                .orElse(otherwise);
    }

    /** Returns dynamic settings in canonical form, or throws a {@link ConfigException} that says how to fix them. */
    public static SortedMap<String, String> validate(Map<String, String> settings) {
        SortedMap<String, String> valid = new TreeMap<>();
        settings.forEach((key, value) -> {
            requireDynamic(key);
            valid.put(
                    key,
                    TopicSetting.withNodeKey(key)
                            .map(setting -> setting.normalise(key, value))
                            .orElseGet(() -> OF_THE_NODE
                                    .getOrDefault(key, ValueType.atLeast(0))
                                    .normalise(key, value.strip())));
        });
        TopicSettings.requireOrderedLags(
                valid,
                TopicSetting.MIN_COMPACTION_LAG_MS.nodeKeys().get(0),
                TopicSetting.MAX_COMPACTION_LAG_MS.nodeKeys().get(0));
        return valid;
    }

    public static void requireDynamic(String key) {
        if (TopicSetting.withNodeKey(key).isPresent()
                || OF_THE_NODE.containsKey(key)
                || TUNING.matcher(key).matches()) {
            return;
        }
        if (NodeProperties.isKafkasOnly(key)) {
            throw new ConfigException(Text.quote(key) + " would have no effect in Varve");
        }
        if (ServerConfig.fixedKeys().contains(key)) {
            throw new ConfigException(key + " cannot change while a node runs; set it in the node's file");
        }
        List<String> known = Stream.concat(
                        Stream.of(DISK_BUDGET),
                        Arrays.stream(TopicSetting.values()).flatMap(setting -> setting.nodeKeys().stream()))
                .toList();
        String advice = TopicSetting.named(key)
                .map(setting -> setting.nodeKeys().stream()
                        .findFirst()
                        .map(name -> "use " + name)
                        .orElse("set it on each topic"))
                .orElseGet(() -> NameSuggester.suggest(key, known));
        throw new ConfigException(Text.quote(key) + " is not a setting of a node; " + advice);
    }
}
