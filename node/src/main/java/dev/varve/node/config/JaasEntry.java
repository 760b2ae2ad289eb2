package dev.varve.node.config;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.security.scram.ScramLoginModule;

/**
 * The options of the login module for one mechanism on one listener.
 *
 * @param where names the entry in an error
 */
record JaasEntry(String where, Map<String, Password> options) {
    private static final String USER_PREFIX = "user_";
    private static final Set<String> OTHER_OPTIONS = Set.of("username", "password", "serviceName", "debug");

    private static final Pattern TRUST_OPTION =
            Pattern.compile("ssl\\.truststore\\.(type|location|password|certificates)");

    /** With these a broker of Kafka's gets a token of its own, which a node never needs. */
    private static final Pattern OWN_TOKEN_OPTION =
            Pattern.compile("clientId|clientSecret|scope|(extension_|unsecuredLogin).*");

    static String keyOf(String listener, String mechanism) {
        return NodeProperties.prefixOf(listener) + mechanism.toLowerCase(Locale.ROOT) + ".sasl.jaas.config";
    }

    /** The entry in the node's own file. */
    static Optional<JaasEntry> inline(NodeProperties file, String listener, String mechanism) {
        String key = keyOf(listener, mechanism);
        return file.text(key).map(text -> of(key, List.of(parse(key, text, moduleOf(mechanism))), mechanism));
    }

    /** As in Kafka, the entry in the node's own file, or else the one in the JAAS file. */
    static Optional<JaasEntry> find(NodeProperties file, String listener, String mechanism) {
        return inline(file, listener, mechanism)
                .or(() -> JaasFile.namedBy(file)
                        .map(jaas -> jaas.sectionFor(listener))
                        .map(section -> of(section.where(), section.modules(), mechanism)));
    }

    /** Like {@link #find}, for a mechanism that the JAAS file need not mention. */
    static Optional<JaasEntry> findOptional(NodeProperties file, String listener, String mechanism) {
        return inline(file, listener, mechanism)
                .or(() -> JaasFile.namedBy(file)
                        .flatMap(jaas -> jaas.findSection(listener))
                        .filter(section -> section.modules().stream()
                                .anyMatch(module -> module.getLoginModuleName().equals(moduleOf(mechanism))))
                        .map(section -> of(section.where(), section.modules(), mechanism)));
    }

    /** For an error that says where a missing entry belongs. */
    static String placesFor(String listener, String mechanism) {
        return "%s, or in the section %s of a file named by -D%s"
                .formatted(keyOf(listener, mechanism), JaasFile.SECTION, JaasFile.KEY);
    }

    /** The passwords of the options {@code user_NAME}, by name. */
    Map<String, Password> users() {
        Map<String, Password> users = new HashMap<>();
        options.forEach((option, value) -> {
            if (option.startsWith(USER_PREFIX)) {
                users.put(option.substring(USER_PREFIX.length()), value);
            }
        });
        return Map.copyOf(users);
    }

    Map<String, Password> trustOptions() {
        return options.entrySet().stream()
                .filter(option -> TRUST_OPTION.matcher(option.getKey()).matches())
                .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    Optional<Password> option(String name) {
        return Optional.ofNullable(options.get(name))
                .filter(value -> !value.value().isEmpty());
    }

    /** A section has a module for each mechanism, and may have several for one. The first value of an option counts. */
    private static JaasEntry of(String where, List<AppConfigurationEntry> modules, String mechanism) {
        List<AppConfigurationEntry> fitting = modules.stream()
                .filter(module -> module.getLoginModuleName().equals(moduleOf(mechanism)))
                .toList();
        if (fitting.isEmpty()) {
            throw new ConfigException("%s lacks %s, which %s needs".formatted(where, moduleOf(mechanism), mechanism));
        }
        Map<String, Password> options = new HashMap<>();
        fitting.forEach(module -> module.getOptions()
                .forEach((option, value) -> options.putIfAbsent(option, new Password(String.valueOf(value)))));
        boolean plain = mechanism.equals(ListenerSecurity.PLAIN);
        for (String option : options.keySet()) {
            if (mechanism.equals(ListenerSecurity.OAUTHBEARER)) {
                if (!TRUST_OPTION.matcher(option).matches()
                        && !OWN_TOKEN_OPTION.matcher(option).matches()) {
                    throw new ConfigException(
                            where
                                    + " has an option that Varve does not implement; keep only ssl.truststore.type, .location, .password and .certificates");
                }
            } else if (!OTHER_OPTIONS.contains(option) && !(plain && option.startsWith(USER_PREFIX))) {
                // Its name is not shown, because it may be the rest of a password with a quote in it.
                throw new ConfigException(
                        "%s has an option that Varve does not implement; keep only %susername, password, serviceName and debug"
                                .formatted(where, plain ? "user_NAME, " : ""));
            }
        }
        return new JaasEntry(where, Map.copyOf(options));
    }

    private static String moduleOf(String mechanism) {
        return switch (mechanism) {
            case ListenerSecurity.PLAIN -> PlainLoginModule.class.getName();
            case ListenerSecurity.OAUTHBEARER -> OAuthBearerLoginModule.class.getName();
            default -> ScramLoginModule.class.getName();
        };
    }

    private static AppConfigurationEntry parse(String key, String text, String module) {
        try {
            AppConfigurationEntry parsed = JaasContext.loadClientContext(Map.of("sasl.jaas.config", new Password(text)))
                    .configurationEntries()
                    .get(0);
            if (parsed.getLoginModuleName().equals(module)) {
                return parsed;
            }
        } catch (IllegalArgumentException | KafkaException e) {
            // The parser's message may quote a password.
        }
        throw new ConfigException(
                "%s must read: %s required OPTION=\"VALUE\" ...; with a backslash at the end of each line but the last"
                        .formatted(key, module));
    }
}
