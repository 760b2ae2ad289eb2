package dev.varve.node.security;

import dev.varve.node.config.AccessPolicy;
import dev.varve.node.config.ConfigException;
import dev.varve.node.config.Listener;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslHandler;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Refuses new keys that load, but with which a listener would stop working. Each check throws {@link ConfigException}. */
record KeyReplacement(TlsKeys before, TlsKeys after) {

    void requireValidNow(String listener) {
        try {
            if (!after.certificate().equals(before.certificate())) {
                after.certificate().checkValidity();
            }
        } catch (CertificateException e) {
            throw new ConfigException("the new certificate of the listener %s is valid only from %s to %s"
                    .formatted(
                            listener,
                            after.certificate().getNotBefore().toInstant(),
                            after.certificate().getNotAfter().toInstant()));
        }
    }

    /** The other nodes' settings are taken to be like this one's. What did not hold before is not demanded. */
    void requireAcceptedByNodes(Listener peers, AccessPolicy policy) {
        String host = peers.advertised().host();
        Optional<String> failure = handshakeFailure(after, host);
        if (failure.isPresent() && handshakeFailure(before, host).isEmpty()) {
            throw new ConfigException("other nodes would refuse the new keys of the listener %s, as this node does: %s"
                    .formatted(peers.name(), failure.get()));
        }
        String name = after.ownPrincipal();
        if (peers.protection().login() == null
                && !name.equals(before.ownPrincipal())
                && !policy.superUsers().containsAll(List.of(name, before.ownPrincipal()))) {
            throw new ConfigException(
                    "the new certificate of the listener %s changes its name from %s to %s, so both must be in super.users"
                            .formatted(peers.name(), Text.quote(before.ownPrincipal()), Text.quote(name)));
        }
    }

    /** Has the keys shake hands with themselves, in memory. */
    private static Optional<String> handshakeFailure(TlsKeys keys, String host) {
        EmbeddedChannel client = new EmbeddedChannel(new SslHandler(keys.towards(host, 0)));
        EmbeddedChannel server = new EmbeddedChannel(new SslHandler(keys.forServer()));
        try {
            while (!client.outboundMessages().isEmpty()
                    || !server.outboundMessages().isEmpty()) {
                relay(client, server);
                relay(server, client);
            }
            return Optional.empty();
        } catch (DecoderException e) {
            return Optional.of(Failures.describe(Objects.requireNonNullElse(e.getCause(), e)));
        } finally {
            for (EmbeddedChannel channel : List.of(client, server)) {
                channel.unsafe().closeForcibly();
                channel.releaseOutbound();
            }
        }
    }

    private static void relay(EmbeddedChannel from, EmbeddedChannel to) {
        while (!from.outboundMessages().isEmpty()) {
            to.writeInbound(from.<Object>readOutbound());
        }
    }
}
