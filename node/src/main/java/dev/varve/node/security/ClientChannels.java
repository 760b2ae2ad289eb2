package dev.varve.node.security;

import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.ChannelBuilders;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.LogContext;

/** The channels of Kafka's own clients, so that a client's TLS and SASL settings mean just what they mean there. */
public final class ClientChannels {
    private ClientChannels() {}

    public static Selector selector(AbstractConfig client, Metrics metrics) {
        LogContext context = new LogContext();
        var channels = ChannelBuilders.clientChannelBuilder(
                SecurityProtocol.forName(client.getString("security.protocol")),
                JaasContext.Type.CLIENT,
                client,
                null,
                client.getString("sasl.mechanism"),
                Time.SYSTEM,
                context);
        return new Selector(Selector.NO_IDLE_TIMEOUT_MS, metrics, Time.SYSTEM, "varve", channels, context);
    }
}
