package dev.varve.node.security;

import dev.varve.node.config.ConfigException;
import java.util.Map;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.ChannelBuilders;
import org.apache.kafka.common.network.NetworkReceive;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.LogContext;

/**
 * Opens connections with the network layer of Kafka's clients, so that TLS and SASL settings mean exactly what they do
 * there.
 */
public final class ClientChannels {
    private ClientChannels() {}

    public static Selector selector(AbstractConfig client, Metrics metrics) {
        return selector(client, metrics, NetworkReceive.UNLIMITED);
    }

    public static Selector selector(AbstractConfig client, Metrics metrics, int maxResponseBytes) {
        LogContext context = new LogContext();
        var channels = ChannelBuilders.clientChannelBuilder(
                SecurityProtocol.forName(client.getString("security.protocol")),
                JaasContext.Type.CLIENT,
                client,
                null,
                client.getString("sasl.mechanism"),
                Time.SYSTEM,
                context);
        return new Selector(
                maxResponseBytes,
                Selector.NO_IDLE_TIMEOUT_MS,
                metrics,
                Time.SYSTEM,
                "varve",
                Map.of(),
                false,
                channels,
                context);
    }

    /** Throws {@link ConfigException} where Kafka's clients would fail obscurely, or quote a password. */
    public static void requireUsableLogin(Map<String, String> settings) {
        if (!settings.getOrDefault("security.protocol", "").startsWith("SASL_")) {
            return;
        }
        if (!loginModuleOf(settings).contains("Krb5") && !settings.containsKey("sasl.mechanism")) {
            throw new ConfigException("SASL needs sasl.mechanism, such as PLAIN or SCRAM-SHA-512");
        }
    }

    /** The class that {@code sasl.jaas.config} names, which is not loaded. */
    public static String loginModuleOf(Map<String, String> settings) {
        String entry = settings.get("sasl.jaas.config");
        try {
            return JaasContext.loadClientContext(
                            entry == null ? Map.of() : Map.of("sasl.jaas.config", new Password(entry)))
                    .configurationEntries()
                    .get(0)
                    .getLoginModuleName();
        } catch (IllegalArgumentException | KafkaException e) {
            throw new ConfigException(
                    "SASL needs sasl.jaas.config=LOGIN_MODULE required username=\"NAME\" password=\"PASSWORD\";");
        }
    }
}
