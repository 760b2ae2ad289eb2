package dev.varve.node.config;

import dev.varve.node.util.Text;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Judges a security setting that nothing has read. One that Varve does not implement is refused, because whoever set it
 * relies on it. No message quotes a value, which may be a secret.
 */
record UnreadSecuritySettings(NodeProperties file, Set<String> listeners) {
    private static final Pattern SECURITY = Pattern.compile(
            "(?i)(ssl|tls|sasl|listener\\.name|delegation\\.token|(java\\.)?security|authorizer|super|allow\\.everyone|principal)[._].*"
                    + "|config\\.providers.*|.*\\.policy\\.class\\.name|max\\.connection.*|http\\.(ssl|tls|https|auth|login|user|pass|client|cert|key|token).*");

    /** Those that Varve implements, but reads only if a listener uses TLS or SASL. */
    private static final Pattern FOR_A_LISTENER = Pattern.compile(
            "(?:listener\\.name\\.([^.]+)\\.)?(?:(ssl\\..*)|sasl\\.enabled\\.mechanisms|(?:plain|scram-sha-256|scram-sha-512|oauthbearer)\\.sasl\\.jaas\\.config)");

    /** Kafka's brokers ignore these too: two settings of clients, and the inputs of the Docker image's start script. */
    private static final Pattern NOT_FOR_BROKERS = Pattern.compile(
            "security\\.protocol|sasl\\.mechanism|ssl\\.(keystore|truststore)\\.filename|ssl\\.(key|keystore|truststore)\\.credentials");

    /** The first that matches a name says how to do without it. */
    private static final List<Fix> FIXES = List.of(
            new Fix(
                    ".*(kerberos|gssapi).*",
                    "remove it, and use PLAIN, SCRAM, OAuth or certificates in place of Kerberos"),
            new Fix(
                    ".*oauthbearer.*",
                    "remove it, or add OAUTHBEARER to sasl.enabled.mechanisms and use the settings that docs/authentication.md lists"),
            new Fix(".*\\.connections\\.max\\.reauth\\.ms", "remove its prefix, because it holds for the whole node"),
            new Fix(
                    "(listener\\.name\\.[^.]+\\.)?sasl\\.jaas\\.config",
                    "Kafka's brokers ignore it too, so remove it, or rename it to listener.name.LISTENER.MECHANISM.sasl.jaas.config"),
            new Fix(
                    ".*principal\\.builder\\.class",
                    "remove it, and map certificates to users with ssl.principal.mapping.rules"),
            new Fix(
                    ".*callback\\.handler\\.class",
                    "remove it, and list the users as user_NAME in the JAAS entry, or create them with SCRAM"),
            new Fix(".*\\.class(\\.name)?|security\\.providers", "remove it, because Varve loads no plug-ins"),
            new Fix(
                    ".*max\\.connection.*",
                    "remove it, and limit the whole node with max.connections and max.connections.per.ip"),
            new Fix("delegation\\.token.*", "remove it, and give those clients SCRAM users"));

    private record Fix(String names, String advice) {}

    static boolean isAboutSecurity(String key) {
        return SECURITY.matcher(key).matches();
    }

    /** Warns, or throws {@link ConfigException}. */
    void judge(String key) {
        if (NOT_FOR_BROKERS.matcher(key).matches()) {
            file.warn(Text.quote(key) + " has no effect, as on a Kafka broker");
            return;
        }
        if (OAuthSettings.isKey(key.replaceFirst("^listener\\.name\\.[^.]+\\.(oauthbearer\\.)?", ""))) {
            if (key.startsWith("listener.name.")) {
                requireKnownListener(key);
            }
            file.warn(Text.quote(key) + " has no effect, because it is for no listener that takes OAUTHBEARER");
            return;
        }
        Matcher parts = FOR_A_LISTENER.matcher(key);
        boolean forAListener = parts.matches()
                && (parts.group(2) == null
                        ? parts.group(1) != null || key.equals(ListenerSecurity.MECHANISMS)
                        : TlsSettings.KEYS.contains(parts.group(2)));
        if (!forAListener && !key.equals(ListenerSecurity.CONTROLLER_MECHANISM) && !key.equals(JaasFile.KEY)) {
            throw new ConfigException(
                    Text.quote(key) + " is a security setting that Varve does not implement; " + fixFor(key));
        }
        if (forAListener && parts.group(1) != null) {
            requireKnownListener(key);
        }
        file.warn(Text.quote(key) + " has no effect, because no listener's protocol and mechanisms call for it");
    }

    /** Tools write the same lines for brokers and controllers, so a listener may be one of other nodes only. */
    private void requireKnownListener(String key) {
        if (Stream.concat(listeners.stream(), ListenerConfig.protocols(file).keySet().stream())
                .noneMatch(name -> key.startsWith(NodeProperties.prefixOf(name)))) {
            throw new ConfigException(Text.quote(key) + " names none of the listeners, which are, in lower case: "
                    + String.join(", ", new TreeSet<>(listeners)).toLowerCase(Locale.ROOT));
        }
    }

    private static String fixFor(String key) {
        return FIXES.stream()
                .filter(fix -> key.matches(fix.names()))
                .map(Fix::advice)
                .findFirst()
                .orElse("correct or remove it. docs/security.md and docs/authentication.md list those that it does");
    }
}
