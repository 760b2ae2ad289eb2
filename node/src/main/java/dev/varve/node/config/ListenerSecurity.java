package dev.varve.node.config;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.jspecify.annotations.Nullable;

/**
 * A listener's TLS and SASL settings.
 *
 * @param mechanisms empty unless clients log in with SASL
 * @param plainUsers the passwords for the mechanism PLAIN
 */
public record ListenerSecurity(@Nullable TlsSettings tls, List<String> mechanisms, Map<String, Password> plainUsers) {
    public static final String PLAIN = "PLAIN";
    static final String MECHANISMS = "sasl.enabled.mechanisms";

    private static final String MODULES = "org.apache.kafka.common.security.";
    private static final String USER_PREFIX = "user_";
    private static final List<String> KNOWN = List.of(PLAIN, "SCRAM-SHA-256", "SCRAM-SHA-512");

    static ListenerSecurity ofClients(NodeProperties file, String listener, String protocol) {
        String prefix = NodeProperties.prefixOf(listener);
        boolean sasl = protocol.startsWith("SASL_");
        TlsSettings tls = null;
        if (protocol.endsWith("SSL")) {
            Map<String, String> values = TlsSettings.read(file, listener);
            if (sasl
                    && file.text(prefix + TlsSettings.CLIENT_AUTH).isEmpty()
                    && !Objects.requireNonNullElse(values.remove(TlsSettings.CLIENT_AUTH), "none")
                            .equals("none")) {
                file.warn(
                        "as in Kafka, ssl.client.auth does not apply to the SASL_SSL listener %s; %sssl.client.auth would"
                                .formatted(listener, prefix));
            }
            tls = TlsSettings.checked(listener, values);
        }
        if (!sasl) {
            return new ListenerSecurity(tls, List.of(), Map.of());
        }
        List<String> own = file.list(prefix + MECHANISMS);
        List<String> shared = file.list(MECHANISMS);
        List<String> mechanisms = (own.isEmpty() ? shared : own)
                .stream()
                        .map(name ->
                                ValueType.oneOf(KNOWN.toArray(String[]::new)).normalise(MECHANISMS, name))
                        .distinct()
                        .toList();
        if (mechanisms.isEmpty()) {
            throw new ConfigException("the listener %s uses SASL, so set %s to some of %s"
                    .formatted(listener, MECHANISMS, String.join(", ", KNOWN)));
        }
        Map<String, Password> users = new HashMap<>();
        mechanisms.forEach(mechanism -> users.putAll(usersOf(file, prefix, mechanism)));
        return new ListenerSecurity(tls, mechanisms, Map.copyOf(users));
    }

    /** The controller listener's settings. With TLS it always requires client certificates. */
    static ListenerSecurity ofPeers(NodeProperties file, String listener, String protocol) {
        if (protocol.startsWith("SASL_")) {
            throw new ConfigException(
                    "the listener %s uses %s, but nodes know each other only by their certificates; use SSL"
                            .formatted(listener, protocol));
        }
        if (!protocol.equals("SSL")) {
            return new ListenerSecurity(null, List.of(), Map.of());
        }
        Map<String, String> values = TlsSettings.read(file, listener);
        values.put(TlsSettings.CLIENT_AUTH, "required");
        return new ListenerSecurity(TlsSettings.checked(listener, values), List.of(), Map.of());
    }

    public boolean admitsAnonymous() {
        return mechanisms.isEmpty() && (tls == null || !tls.clientAuth().equals("required"));
    }

    private static Map<String, Password> usersOf(NodeProperties file, String prefix, String mechanism) {
        String key = prefix + mechanism.toLowerCase(Locale.ROOT) + ".sasl.jaas.config";
        boolean plain = mechanism.equals(PLAIN);
        Map<String, Password> users = new HashMap<>();
        file.text(key)
                .map(entry ->
                        optionsOf(key, entry, MODULES + (plain ? "plain.PlainLoginModule" : "scram.ScramLoginModule")))
                .orElse(Map.of())
                .forEach((option, value) -> {
                    if (plain && option.startsWith(USER_PREFIX)) {
                        users.put(option.substring(USER_PREFIX.length()), new Password(String.valueOf(value)));
                    } else if (!option.equals("username")
                            && !option.equals("password")) { // With those a Kafka broker logs in to its peers.
                        throw new ConfigException(key + " has an option that Varve does not implement");
                    }
                });
        if (plain && users.isEmpty()) {
            throw new ConfigException("PLAIN needs its users in " + key + ", each as user_NAME=\"PASSWORD\"");
        }
        return users;
    }

    private static Map<String, ?> optionsOf(String key, String entry, String module) {
        try {
            AppConfigurationEntry parsed = JaasContext.loadClientContext(
                            Map.of("sasl.jaas.config", new Password(entry)))
                    .configurationEntries()
                    .get(0);
            if (parsed.getLoginModuleName().equals(module)) {
                return parsed.getOptions();
            }
        } catch (IllegalArgumentException | KafkaException e) {
            // The parser's message may quote a password.
        }
        throw new ConfigException(
                "%s must read: %s required OPTION=\"VALUE\" ...; with a backslash at the end of each line but the last"
                        .formatted(key, module));
    }
}
