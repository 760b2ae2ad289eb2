package dev.varve.node.config;

import dev.varve.node.util.Text;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;

/**
 * A listener's TLS and SASL settings.
 *
 * @param mechanisms empty unless the listener uses SASL
 * @param plainUsers the passwords for the mechanism PLAIN
 * @param login what this node logs in to other nodes with; only a controller listener with SASL has one
 * @param tlsMode always {@code REQUIRE} for clients
 */
public record ListenerSecurity(
        @Nullable TlsSettings tls,
        List<String> mechanisms,
        Map<String, Password> plainUsers,
        @Nullable Login login,
        @Nullable OAuthSettings oauth,
        TlsMode tlsMode) {
    public static final String PLAIN = "PLAIN";
    public static final String OAUTHBEARER = "OAUTHBEARER";
    static final String MECHANISMS = "sasl.enabled.mechanisms";
    static final String CONTROLLER_MECHANISM = "sasl.mechanism.controller.protocol";

    private static final List<String> OF_NODES = List.of(PLAIN, "SCRAM-SHA-256", "SCRAM-SHA-512");
    private static final List<String> KNOWN =
            Stream.concat(OF_NODES.stream(), Stream.of(OAUTHBEARER)).toList();

    public record Login(String user, Password password) {}

    ListenerSecurity(@Nullable TlsSettings tls, List<String> mechanisms, Map<String, Password> plainUsers) {
        this(tls, mechanisms, plainUsers, null, null, TlsMode.REQUIRE);
    }

    static ListenerSecurity ofClients(NodeProperties file, String listener, String protocol) {
        TlsSettings tls = tlsOf(file, listener, protocol);
        if (!protocol.startsWith("SASL_")) {
            return new ListenerSecurity(tls, List.of(), Map.of());
        }
        List<String> mechanisms = enabledOn(file, listener).stream()
                .map(name -> mechanism(MECHANISMS, name, KNOWN))
                .distinct()
                .toList();
        if (mechanisms.isEmpty()) {
            throw new ConfigException("the listener %s uses SASL, so set %s to some of %s"
                    .formatted(listener, MECHANISMS, String.join(", ", KNOWN)));
        }
        // SCRAM needs no entry, but one that is there must be right.
        mechanisms.forEach(mechanism -> JaasEntry.inline(file, listener, mechanism));
        return new ListenerSecurity(
                tls,
                mechanisms,
                mechanisms.contains(PLAIN) ? plainUsersOf(file, listener) : Map.of(),
                null,
                mechanisms.contains(OAUTHBEARER) ? OAuthSettings.read(file, listener) : null,
                TlsMode.REQUIRE);
    }

    /** The controller listener's settings. With TLS and no SASL it always requires client certificates. */
    static ListenerSecurity ofPeers(NodeProperties file, String listener, String protocol) {
        TlsMode mode = TlsMode.read(file, listener, protocol);
        if (protocol.startsWith("SASL_")) {
            return ofPeersWithSasl(file, listener, protocol, mode);
        }
        if (!protocol.equals("SSL")) {
            return new ListenerSecurity(null, List.of(), Map.of());
        }
        Map<String, String> values = TlsSettings.read(file, listener);
        values.put(TlsSettings.CLIENT_AUTH, "required");
        return new ListenerSecurity(TlsSettings.checked(listener, values), List.of(), Map.of(), null, null, mode);
    }

    public boolean admitsAnonymous() {
        return mechanisms.isEmpty()
                && (tls == null || admitsPlainText() || !tls.clientAuth().equals("required"));
    }

    public boolean admitsPlainText() {
        return tls == null || tlsMode != TlsMode.REQUIRE;
    }

    private static ListenerSecurity ofPeersWithSasl(
            NodeProperties file, String listener, String protocol, TlsMode mode) {
        String mechanism = file.text(CONTROLLER_MECHANISM)
                .map(name -> mechanism(CONTROLLER_MECHANISM, name, OF_NODES))
                .orElseThrow(() -> new ConfigException("the listener %s uses SASL, so set %s to one of %s"
                        .formatted(listener, CONTROLLER_MECHANISM, String.join(", ", OF_NODES))));
        enabledOn(file, listener); // Accepted, though only nodes log in here, and only in that one way.
        Optional<JaasEntry> entry = JaasEntry.find(file, listener, mechanism);
        Login login = entry.flatMap(found -> found.option("username")
                        .flatMap(user -> found.option("password").map(password -> new Login(user.value(), password))))
                .orElseThrow(() -> new ConfigException(
                        "nodes log in to each other on the listener %s, so set username=\"NAME\" and password=\"PASSWORD\" in %s"
                                .formatted(
                                        listener,
                                        entry.map(JaasEntry::where).orElse(JaasEntry.placesFor(listener, mechanism)))));
        Map<String, Password> users = entry.orElseThrow().users();
        if (!users.getOrDefault(login.user(), login.password()).equals(login.password())) {
            throw new ConfigException("in %s, password and %s differ, so nodes could not log in; make them the same"
                    .formatted(entry.orElseThrow().where(), Text.quote("user_" + login.user())));
        }
        return new ListenerSecurity(tlsOf(file, listener, protocol), List.of(mechanism), users, login, null, mode);
    }

    private static @Nullable TlsSettings tlsOf(NodeProperties file, String listener, String protocol) {
        if (!protocol.endsWith("SSL")) {
            return null;
        }
        String prefix = NodeProperties.prefixOf(listener);
        Map<String, String> values = TlsSettings.read(file, listener);
        if (protocol.startsWith("SASL_")
                && file.text(prefix + TlsSettings.CLIENT_AUTH).isEmpty()
                && !Objects.requireNonNullElse(values.remove(TlsSettings.CLIENT_AUTH), "none")
                        .equals("none")) {
            file.warn("as in Kafka, ssl.client.auth does not apply to the SASL_SSL listener %s; %sssl.client.auth would"
                    .formatted(listener, prefix));
        }
        return TlsSettings.checked(listener, values);
    }

    private static List<String> enabledOn(NodeProperties file, String listener) {
        List<String> own = file.list(NodeProperties.prefixOf(listener) + MECHANISMS);
        List<String> shared = file.list(MECHANISMS);
        return own.isEmpty() ? shared : own;
    }

    private static String mechanism(String key, String name, List<String> choices) {
        return ValueType.oneOf(choices.toArray(String[]::new)).normalise(key, name);
    }

    private static Map<String, Password> plainUsersOf(NodeProperties file, String listener) {
        Optional<JaasEntry> entry = JaasEntry.find(file, listener, PLAIN);
        return entry.map(JaasEntry::users)
                .filter(users -> !users.isEmpty())
                .orElseThrow(() -> new ConfigException("PLAIN needs its users in %s, each as user_NAME=\"PASSWORD\""
                        .formatted(entry.map(JaasEntry::where).orElse(JaasEntry.placesFor(listener, PLAIN)))));
    }
}
