package dev.varve.node.config;

import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.config.types.Password;

/**
 * One listener's {@code sasl.oauthbearer.*} settings, by Kafka's names.
 *
 * @param keySet the JSON Web Key Set, in a file or behind HTTPS
 * @param trust the {@code ssl.truststore.*} options for that server; without them the JVM's trust store counts
 */
public record OAuthSettings(
        URI keySet,
        String issuer,
        List<String> audiences,
        String subjectClaim,
        int clockSkewSeconds,
        int refreshMs,
        Map<String, Password> trust) {

    public static final String KEY_SET = "sasl.oauthbearer.jwks.endpoint.url";

    private static final String ISSUER = "sasl.oauthbearer.expected.issuer";
    private static final String AUDIENCE = "sasl.oauthbearer.expected.audience";
    private static final String SUBJECT = "sasl.oauthbearer.sub.claim.name";
    private static final String SKEW = "sasl.oauthbearer.clock.skew.seconds";
    private static final String REFRESH = "sasl.oauthbearer.jwks.endpoint.refresh.ms";
    private static final String VALIDATOR = "sasl.server.callback.handler.class";
    private static final String STANDARD_VALIDATOR =
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler";

    /** They tune what Varve has no use for: scopes, retries, and the login of Kafka's brokers to each other. */
    private static final List<String> WITHOUT_EFFECT = List.of(
            "sasl.oauthbearer.scope.claim.name",
            "sasl.oauthbearer.jwks.endpoint.retry.backoff.ms",
            "sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms",
            "sasl.oauthbearer.token.endpoint.url",
            "sasl.login.callback.handler.class");

    static boolean isKey(String key) {
        return List.of(KEY_SET, ISSUER, AUDIENCE, SUBJECT, SKEW, REFRESH).contains(key) || WITHOUT_EFFECT.contains(key);
    }

    static OAuthSettings read(NodeProperties file, String listener) {
        Lookup lookup = new Lookup(file, listener);
        lookup.find(VALIDATOR)
                .filter(name -> !name.replace(".secured.", ".").equals(STANDARD_VALIDATOR))
                .ifPresent(name -> {
                    throw ConfigException.badValue(
                            VALIDATOR, name, "Varve loads no plug-ins; remove it, or name " + STANDARD_VALIDATOR);
                });
        WITHOUT_EFFECT.stream()
                .filter(key -> lookup.find(key).isPresent())
                .forEach(key -> file.warn(key + " has no effect in Varve"));
        List<String> audiences = ValueType.split(lookup.require(AUDIENCE));
        if (audiences.isEmpty()) {
            throw new ConfigException(AUDIENCE + " names no audience");
        }
        return new OAuthSettings(
                urlOf(lookup.require(KEY_SET)),
                unquoted(ISSUER, lookup.require(ISSUER)),
                audiences.stream().map(audience -> unquoted(AUDIENCE, audience)).toList(),
                unquoted(SUBJECT, lookup.find(SUBJECT).orElse("sub")),
                lookup.integer(SKEW, ValueType.between(0, 3600), 30),
                lookup.integer(REFRESH, ValueType.intAtLeast(1000), 3_600_000),
                JaasEntry.findOptional(file, listener, ListenerSecurity.OAUTHBEARER)
                        .map(JaasEntry::trustOptions)
                        .orElse(Map.of()));
    }

    public boolean isFile() {
        return keySet.getScheme().equalsIgnoreCase("file");
    }

    private static String unquoted(String key, String value) {
        return ValueType.matching("[^\"'].*", "written without quotes").normalise(key, value);
    }

    /** Whoever can change the key set on its way can log in as anybody, so plain HTTP must stay on this machine. */
    private static URI urlOf(String text) {
        try {
            URI url = new URI(text);
            boolean usable = switch (String.valueOf(url.getScheme()).toLowerCase(Locale.ROOT)) {
                case "file" -> Path.of(url).isAbsolute();
                case "https" -> url.getHost() != null;
                case "http" ->
                    url.getHost() != null && new Address(url.getHost().replaceAll("^\\[|]$", ""), 0).isLoopback();
                default -> false;
            };
            if (usable) {
                return url;
            }
        } catch (URISyntaxException | IllegalArgumentException e) {
            // The message below shows the right forms.
        }
        throw ConfigException.badValue(KEY_SET, text, "must be https://HOST/PATH or file:///PATH");
    }

    /** As in Kafka, a key may have the listener's prefix, and after that the mechanism's. The longest counts. */
    private record Lookup(NodeProperties file, String listener) {
        Optional<String> find(String key) {
            String prefix = NodeProperties.prefixOf(listener);
            // All are read, or the others would count as unknown.
            return Stream.of(prefix + "oauthbearer.", prefix, "")
                    .flatMap(each -> file.text(each + key).stream())
                    .toList()
                    .stream()
                    .findFirst();
        }

        String require(String key) {
            return find(key)
                    .orElseThrow(() -> new ConfigException(
                            "the listener %s takes OAUTHBEARER, so set %s; Varve accepts only tokens whose signature, issuer and audience it has checked"
                                    .formatted(listener, key)));
        }

        int integer(String key, ValueType type, int otherwise) {
            return find(key)
                    .map(value -> Integer.parseInt(type.normalise(key, value)))
                    .orElse(otherwise);
        }
    }
}
