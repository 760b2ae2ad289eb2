package dev.varve.node.mirror.source;

import dev.varve.node.config.ConfigException;
import dev.varve.node.security.ClientChannels;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.Mirror;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.security.scram.ScramLoginModule;

/**
 * The client settings with which a node may connect to a source. Kafka's clients can load classes and read files, so a node
 * takes only those that do neither, and keys come inline as PEM.
 */
public final class SourceSettings {

    public static final Set<String> ALLOWED = Set.of(
            "security.protocol",
            "sasl.mechanism",
            "sasl.jaas.config",
            "ssl.truststore.type",
            "ssl.truststore.certificates",
            "ssl.keystore.type",
            "ssl.keystore.key",
            "ssl.keystore.certificate.chain",
            "ssl.key.password",
            "ssl.endpoint.identification.algorithm",
            "ssl.protocol",
            "ssl.enabled.protocols",
            "ssl.cipher.suites");

    private static final Set<String> MECHANISMS = Set.of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512");
    private static final Set<String> LOGIN_MODULES =
            Set.of(PlainLoginModule.class.getName(), ScramLoginModule.class.getName());

    private SourceSettings() {}

    /** Throws {@link ConfigException}, whose message has no value of a setting. */
    public static Map<String, Object> forClients(Mirror mirror) {
        Map<String, String> given = mirror.getClientSettingsMap();
        given.keySet().stream()
                .filter(key -> !ALLOWED.contains(key))
                .findFirst()
                .ifPresent(key -> {
                    throw new ConfigException("a mirror does not take the client setting " + Text.quote(key));
                });
        if (given.getOrDefault("security.protocol", "").startsWith("SASL_")
                && !(LOGIN_MODULES.contains(ClientChannels.loginModuleOf(given))
                        && MECHANISMS.contains(given.getOrDefault("sasl.mechanism", "")))) {
            throw new ConfigException(
                    "a mirror logs in with a sasl.mechanism of PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, or with a certificate");
        }
        Map<String, Object> settings = new HashMap<>(given);
        settings.put("bootstrap.servers", mirror.getBootstrapServers());
        settings.put("client.id", "varve-mirror");
        settings.put("enable.metrics.push", false);
        settings.put("metric.reporters", "");
        settings.put("request.timeout.ms", 10_000);
        settings.put("default.api.timeout.ms", 15_000);
        return settings;
    }
}
