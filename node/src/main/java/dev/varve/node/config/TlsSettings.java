package dev.varve.node.config;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** One listener's {@code ssl.*} settings, by Kafka's names. Some are secrets, so it never prints them. */
public record TlsSettings(String listener, Map<String, String> values) {
    public static final String CLIENT_AUTH = "ssl.client.auth";
    public static final String PRINCIPAL_RULES = "ssl.principal.mapping.rules";
    static final List<String> KEYS = List.of(
            CLIENT_AUTH,
            PRINCIPAL_RULES,
            "ssl.keystore.type",
            "ssl.keystore.location",
            "ssl.keystore.password",
            "ssl.key.password",
            "ssl.keystore.key",
            "ssl.keystore.certificate.chain",
            "ssl.truststore.type",
            "ssl.truststore.location",
            "ssl.truststore.password",
            "ssl.truststore.certificates",
            "ssl.protocol",
            "ssl.enabled.protocols",
            "ssl.cipher.suites",
            "ssl.provider",
            "ssl.keymanager.algorithm",
            "ssl.trustmanager.algorithm",
            "ssl.endpoint.identification.algorithm",
            "ssl.secure.random.implementation");

    /** A setting with the prefix {@code listener.name.NAME.} overrides the one without. */
    static Map<String, String> read(NodeProperties file, String listener) {
        Map<String, String> values = new HashMap<>();
        for (String key : KEYS) {
            Optional<String> own = file.evenIfEmpty(NodeProperties.prefixOf(listener) + key);
            Optional<String> shared = file.evenIfEmpty(key);
            // As in Kafka, an empty algorithm turns the check of host names off.
            own.or(() -> shared)
                    .filter(value -> !value.isEmpty() || key.equals("ssl.endpoint.identification.algorithm"))
                    .ifPresent(value -> values.put(key, normalise(key, value)));
        }
        return values;
    }

    private static String normalise(String key, String value) {
        return key.equals(CLIENT_AUTH)
                ? ValueType.oneOf("required", "requested", "none").normalise(key, value)
                : key.endsWith(".type")
                        ? ValueType.oneOf("JKS", "PKCS12", "PEM").normalise(key, value)
                        : value;
    }

    static TlsSettings checked(String listener, Map<String, String> values) {
        TlsSettings settings = new TlsSettings(listener, Map.copyOf(values));
        if (!values.containsKey("ssl.keystore.location") && !values.containsKey("ssl.keystore.key")) {
            throw new ConfigException("the listener " + listener
                    + " uses TLS, and has neither ssl.keystore.location nor ssl.keystore.key");
        }
        // Without a trust store the JDK would trust the public authorities, and accept any certificate that they have
        // signed.
        if (!settings.clientAuth().equals("none")
                && !values.containsKey("ssl.truststore.location")
                && !values.containsKey("ssl.truststore.certificates")) {
            throw new ConfigException("the listener " + listener
                    + " checks certificates, and has neither ssl.truststore.location nor ssl.truststore.certificates");
        }
        return settings;
    }

    /** These settings with the key store and trust store of {@code newer}. Nothing else changes while a node runs. */
    public TlsSettings withStoresOf(TlsSettings newer) {
        Map<String, String> merged = new HashMap<>(values);
        for (String key : KEYS) {
            if (key.matches("ssl\\.(key|keystore|truststore)\\..*")) {
                merged.compute(key, (same, old) -> newer.values.get(key));
            }
        }
        return checked(listener, merged);
    }

    public Stream<Path> files() {
        return Stream.of("ssl.keystore.location", "ssl.truststore.location")
                .flatMap(key -> Stream.ofNullable(values.get(key)))
                .map(Path::of);
    }

    public String clientAuth() {
        return values.getOrDefault(CLIENT_AUTH, "none");
    }

    @Override
    public String toString() {
        return "the TLS settings of " + listener;
    }
}
