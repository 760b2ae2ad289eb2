package dev.varve.node.config;

import dev.varve.node.util.Text;
import java.io.Reader;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.provider.ConfigProvider;
import org.apache.kafka.common.config.provider.DirectoryConfigProvider;
import org.apache.kafka.common.config.provider.EnvVarConfigProvider;
import org.apache.kafka.common.config.provider.FileConfigProvider;

/**
 * Replaces placeholders such as {@code ${file:/etc/secrets:password}}, with the three providers that come with Kafka.
 * Kafka leaves one that it cannot resolve in place, where it can become a password that anybody could guess. Here that
 * is an error.
 */
public final class ConfigProviders {
    private static final String NAMES = "config.providers";
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{([\\w.-]+):(?:([^}:]*+):)?([^}]*+)}");

    /** Editors and {@code echo} add these to a file that holds one secret. */
    private static final Pattern NOT_THE_SECRET = Pattern.compile("\\A\uFEFF|[\\r\\n]\\s*\\z");

    private static final Pattern FITS_IN_QUOTES = Pattern.compile("(?:[^\"\\\\\\r\\n]|\\\\.)++");

    private static final List<Kind> KINDS = List.of(
            new Kind(FileConfigProvider.class, FileConfigProvider.ALLOWED_PATHS_CONFIG, "key", TextFiles::new),
            new Kind(
                    DirectoryConfigProvider.class,
                    DirectoryConfigProvider.ALLOWED_PATHS_CONFIG,
                    "file",
                    DirectoryConfigProvider::new),
            new Kind(
                    EnvVarConfigProvider.class,
                    EnvVarConfigProvider.ALLOWLIST_PATTERN_CONFIG,
                    "variable",
                    EnvVarConfigProvider::new));

    /** {@code allowList} is its only parameter, and {@code item} is what the last part of a placeholder names. */
    private record Kind(Class<?> type, String allowList, String item, Supplier<ConfigProvider> create) {}

    /** {@code hint} ends the error for a value that it does not find. */
    private record Provider(ConfigProvider source, String hint) {}

    /** Reads a file of secrets by the rules of the node's own file. */
    private static final class TextFiles extends FileConfigProvider {
        @Override
        protected Reader reader(Path file) {
            return new StringReader(PropertiesFile.textOf(file));
        }
    }

    private final Map<String, String> written;
    private final Map<String, Provider> providers = new HashMap<>();
    private final Map<String, String> resolved = new HashMap<>();
    private final Set<Path> files = new HashSet<>();

    /** Throws {@link ConfigException}. */
    public ConfigProviders(Map<String, String> written) {
        this.written = new TreeMap<>(written);
        for (String name : ValueType.split(written.getOrDefault(NAMES, ""))) {
            if (written.containsKey(NAMES + "." + name + ".class")) {
                providers.put(name, create(NAMES + "." + name));
            }
        }
        this.written.forEach((key, value) -> {
            if (!key.equals(NAMES) && !key.startsWith(NAMES + ".")) {
                resolved.put(
                        key, PLACEHOLDER.matcher(value).replaceAll(found -> Matcher.quoteReplacement(get(key, found))));
            }
        });
    }

    /** The settings with their placeholders replaced, and without those that declare the providers. */
    public Map<String, String> resolved() {
        return Map.copyOf(resolved);
    }

    /** The files that placeholders were read from. */
    Set<Path> files() {
        return Set.copyOf(files);
    }

    /** The same error, in which a quoted value that came from a provider is shown as its placeholder. */
    ConfigException redact(ConfigException error) {
        String message = String.valueOf(error.getMessage());
        for (Map.Entry<String, String> setting : resolved.entrySet()) {
            String asWritten = written.getOrDefault(setting.getKey(), "");
            List<String> parts = new ArrayList<>(List.of(setting.getValue()));
            for (String separators : List.of(",", ";", "[,:]")) { // An error may quote one entry of a list.
                parts.addAll(List.of(setting.getValue().split(separators, -1)));
            }
            for (String part : parts) {
                if (!asWritten.contains(part.strip())) {
                    String shown = PropertiesFile.isSecret(setting.getKey()) ? "a secret" : Text.quote(asWritten);
                    message = Pattern.compile(
                                    Text.quote(part.strip()),
                                    Pattern.LITERAL | Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE)
                            .matcher(message)
                            .replaceAll(Matcher.quoteReplacement(shown));
                }
            }
        }
        return new ConfigException(message);
    }

    private Provider create(String prefix) {
        String classKey = prefix + ".class";
        String type = written.getOrDefault(classKey, "").strip();
        Kind kind = KINDS.stream()
                .filter(each -> each.type().getName().equals(type))
                .findFirst()
                .orElseThrow(() -> ConfigException.badValue(
                        Text.oneLine(classKey),
                        type,
                        "Varve loads no plug-ins; put the secrets into a file, a directory or the environment, and use %s, or DirectoryConfigProvider or EnvVarConfigProvider of that package"
                                .formatted(FileConfigProvider.class.getName())));
        String allowList = prefix + ".param." + kind.allowList();
        for (String key : written.keySet()) {
            // A misspelt allow-list would allow everything.
            if (key.startsWith(prefix + ".param") && !key.equals(allowList)) {
                throw new ConfigException("%s is not a parameter of that provider, which has only %s"
                        .formatted(Text.quote(key), Text.quote(allowList)));
            }
        }
        String allowed = written.get(allowList);
        ConfigProvider source = kind.create().get();
        try {
            source.configure(allowed == null ? Map.of() : Map.of(kind.allowList(), allowed.strip()));
        } catch (KafkaException | IllegalArgumentException e) {
            throw new ConfigException(Text.oneLine(allowList + " cannot be used: " + e.getMessage()));
        }
        return new Provider(
                source,
                "there is no such " + kind.item()
                        + (allowed == null ? "" : ", or " + Text.quote(allowList) + " does not allow it"));
    }

    private boolean isQuotedInJaas(String key, MatchResult placeholder) {
        return key.endsWith(".jaas.config") && written.getOrDefault(key, "").startsWith("\"", placeholder.start() - 1);
    }

    private String get(String key, MatchResult placeholder) {
        String name = placeholder.group(1);
        Provider provider = providers.get(name);
        if (provider == null) {
            // It may be part of a password after all, so most of it is not shown.
            throw new ConfigException(
                    "%s has the placeholder ${%s:...}, but there is no such provider; add %s to %s, and set %s.%s.class"
                            .formatted(Text.quote(key), name, name, NAMES, NAMES, name));
        }
        String path = placeholder.group(2) == null ? "" : placeholder.group(2);
        String item = placeholder.group(3);
        String problem;
        try {
            String value = provider.source().get(path, Set.of(item)).data().get(item);
            if (value != null) {
                if (!(provider.source() instanceof EnvVarConfigProvider)) {
                    files.add(
                            provider.source() instanceof DirectoryConfigProvider ? Path.of(path, item) : Path.of(path));
                }
                String secret = NOT_THE_SECRET.matcher(value).replaceAll("");
                if (!isQuotedInJaas(key, placeholder)
                        || FITS_IN_QUOTES.matcher(secret).matches()) {
                    return secret;
                }
            }
            problem = value == null
                    ? provider.hint()
                    : "its value is empty, or has a line break, a quote or a last backslash, which a JAAS entry needs escaped";
        } catch (ConfigException | KafkaException | IllegalArgumentException e) {
            problem = Text.oneLine(String.valueOf(e.getMessage()));
        }
        throw new ConfigException("%s has the placeholder %s, which cannot be resolved: %s"
                .formatted(Text.quote(key), Text.quote(placeholder.group()), problem));
    }
}
