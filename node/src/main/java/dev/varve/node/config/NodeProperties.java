package dev.varve.node.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.varve.node.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Typed access to {@code server.properties}. It records which keys are read, so that it can warn about the others. */
final class NodeProperties {
    private static final Set<String> KAFKA_ONLY = kafkaOnlyNames();

    private final SortedMap<String, String> values;
    private final Set<String> known = new HashSet<>();
    private final Map<String, String> used = new HashMap<>();
    private final Map<String, String> builtIn = new HashMap<>();
    private final List<String> warnings = new ArrayList<>();

    NodeProperties(Map<String, String> values) {
        this.values = new TreeMap<>(values);
    }

    /** An empty value counts as none, as it does for Kafka's optional settings. */
    Optional<String> text(String key) {
        known.add(key);
        Optional<String> found =
                Optional.ofNullable(values.get(key)).map(String::trim).filter(value -> !value.isEmpty());
        found.filter(value -> !PropertiesFile.isSecret(key)).ifPresent(value -> used.put(key, value));
        return found;
    }

    String text(String key, String otherwise) {
        builtIn.put(key, otherwise);
        return text(key).orElse(otherwise);
    }

    Optional<String> evenIfEmpty(String key) {
        return text(key).or(() -> Optional.ofNullable(values.get(key)).map(String::trim));
    }

    static String prefixOf(String listener) {
        return "listener.name." + listener.toLowerCase(Locale.ROOT) + ".";
    }

    void warn(String warning) {
        warnings.add(warning);
    }

    /** Validates a value, and keeps it in canonical form. */
    void check(String key, ValueType.Check type) {
        text(key).ifPresent(value -> used.put(key, type.normalise(key, value)));
    }

    /** The keys that have been read, whether or not they are set. */
    Set<String> known() {
        return Set.copyOf(known);
    }

    /** The keys that have been read and are set, with their values. Secrets are left out. */
    Map<String, String> used() {
        return Map.copyOf(used);
    }

    /** The default values of the keys that have been read with one. */
    Map<String, String> builtIn() {
        return Map.copyOf(builtIn);
    }

    static boolean isKafkasOnly(String key) {
        return KAFKA_ONLY.contains(key);
    }

    List<String> list(String key) {
        List<String> entries = ValueType.split(text(key).orElse(""));
        used.replace(key, String.join(",", entries));
        return entries;
    }

    int integer(String key, ValueType type, int otherwise) {
        if (otherwise >= 0) {
            builtIn.put(key, Integer.toString(otherwise));
        }
        return text(key)
                .map(value -> Integer.parseInt(type.normalise(key, value)))
                .orElse(otherwise);
    }

    /**
     * Empty if the node may pick a free port. Beyond loopback it may not, because firewall rules name the default port.
     */
    OptionalInt port(String key, String host, int usual) {
        int port = integer(key, ValueType.between(1, 65_535), usual);
        return text(key).isEmpty() && new Address(host, usual).isLoopback()
                ? OptionalInt.empty()
                : OptionalInt.of(port);
    }

    boolean flag(String key, boolean otherwise) {
        builtIn.put(key, Boolean.toString(otherwise));
        return text(key)
                .map(value -> Boolean.parseBoolean(ValueType.BOOLEAN.normalise(key, value)))
                .orElse(otherwise);
    }

    /** Call it after all keys are read. */
    void refuseUnreadSecuritySettings(Set<String> listeners) {
        UnreadSecuritySettings unread = new UnreadSecuritySettings(this, listeners);
        for (String key : values.keySet()) {
            if (!known.contains(key)
                    && UnreadSecuritySettings.isAboutSecurity(key)
                    && text(key).isPresent()) {
                unread.judge(key);
            }
        }
    }

    /** The warnings so far, and one for each key that nothing has read. */
    List<String> allWarnings() {
        List<String> unused = new ArrayList<>();
        Set<String> names = new HashSet<>(known);
        names.addAll(KAFKA_ONLY);
        for (String key : values.keySet()) {
            if (key.equals("zookeeper.connect")) {
                warnings.add(
                        "zookeeper.connect is ignored; nodes form one cluster only through controller.quorum.voters"
                                + " or controller.quorum.bootstrap.servers");
            } else if (!names.contains(key)) {
                warnings.add("%s is not a known setting and is ignored; the nearest is %s"
                        .formatted(Text.quote(key), nearest(key, names)));
            } else if (!known.contains(key)) {
                unused.add(key);
            }
        }
        if (!unused.isEmpty()) {
            warnings.add("these settings of Kafka's have no effect in Varve: " + String.join(", ", unused));
        }
        return List.copyOf(warnings);
    }

    private static String nearest(String key, Set<String> names) {
        return TopicSetting.named(key)
                .flatMap(setting -> setting.nodeKeys().stream().findFirst())
                .orElseGet(() -> NameSuggester.nearest(key, names));
    }

    private static Set<String> kafkaOnlyNames() {
        try (InputStream list = requireNonNull(NodeProperties.class.getResourceAsStream("kafka-only-settings.txt"))) {
            return new String(list.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.startsWith("#"))
                    .collect(Collectors.toUnmodifiableSet());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
