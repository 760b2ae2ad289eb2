package dev.varve.node.config;

import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Pattern;

/** Reads a node's settings from {@code KAFKA_} variables, by the rules of Apache Kafka's container image. */
public final class EnvironmentSettings {
    /** Where that image looks for keystores and the files with their passwords. */
    public static final Path SECRETS = Path.of("/etc/kafka/secrets");

    private static final String PREFIX = "KAFKA_";

    /** These are for Kafka's start scripts and its logging. */
    private static final Pattern NOT_A_SETTING = Pattern.compile(
            "KAFKA_(VERSION|OPTS|(HEAP|JMX|JVM_PERFORMANCE|GC_LOG)_OPTS|JMX_(HOSTNAME|PORT)|(TOOLS_)?LOG4J_.*)");

    private EnvironmentSettings() {}

    /** The file's settings, with the environment's over them. Throws {@link ConfigException}. */
    public static Map<String, String> over(Map<String, String> file, Map<String, String> environment, Path secrets) {
        Map<String, String> settings = new HashMap<>(file);
        environment.forEach((variable, value) -> {
            if (variable.startsWith(PREFIX) && !NOT_A_SETTING.matcher(variable).matches()) {
                settings.put(keyOf(variable), valueOf(variable, value));
            }
        });
        String advertised = environment.getOrDefault("KAFKA_ADVERTISED_LISTENERS", "");
        if (settings.getOrDefault("listeners", "").isBlank() && !advertised.isBlank()) {
            settings.put("listeners", advertised.replaceAll("://[^,]*:", "://0.0.0.0:"));
        }
        for (String store : List.of("keystore", "truststore")) {
            takeSecret(settings, "ssl." + store + ".filename", secrets)
                    .ifPresent(path -> settings.put("ssl." + store + ".location", path.toString()));
        }
        for (String owner : List.of("key", "keystore", "truststore")) {
            takeSecret(settings, "ssl." + owner + ".credentials", secrets)
                    .ifPresent(path -> settings.put(
                            "ssl." + owner + ".password",
                            PropertiesFile.textOf(path).replaceFirst("[\\r\\n]+$", "")));
        }
        return settings;
    }

    /** One underscore stands for a dot, two for an underscore, and three for a hyphen. */
    private static String keyOf(String variable) {
        return Pattern.compile("_{1,3}")
                .matcher(variable.substring(PREFIX.length()).toLowerCase(Locale.ROOT))
                .replaceAll(run -> switch (run.group().length()) {
                    case 1 -> ".";
                    case 2 -> "_";
                    default -> "-";
                });
    }

    /** Kafka's image writes each value into a properties file, so a backslash is an escape. */
    private static String valueOf(String variable, String value) {
        if (!value.contains("\\")) {
            return value;
        }
        Properties line = new Properties();
        try {
            line.load(new StringReader("value=" + value));
        } catch (IOException | IllegalArgumentException e) {
            throw new ConfigException(variable + " has a backslash before a 'u'; write a backslash as two");
        }
        if (line.size() > 1) {
            throw new ConfigException(
                    variable + " has backslashes and several lines; end each line but the last with a backslash");
        }
        return line.getProperty("value");
    }

    /** Removes a key whose value names a file among the secrets, and returns that file. */
    private static Optional<Path> takeSecret(Map<String, String> settings, String key, Path secrets) {
        return Optional.ofNullable(settings.remove(key))
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .map(secrets::resolve);
    }
}
