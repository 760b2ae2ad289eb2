package dev.varve.node.security;

import dev.varve.node.config.AccessPolicy;
import dev.varve.node.config.Listener;
import dev.varve.node.config.TlsMode;
import dev.varve.node.util.Text;
import dev.varve.proto.common.Endpoint;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.util.ReferenceCountUtil;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * Mutual TLS between nodes. Clients' certificates often come from the same authority, so a peer must also be
 * a super user or have this node's own name. Thread-safe.
 */
record PeerTlsAuthenticator(Tls tls, Listener listener, AccessPolicy policy, Executor handshakes)
        implements PeerAuthenticator {
    @Override
    public SSLEngine forServer() {
        return tls.keys().forServer();
    }

    @Override
    public SSLEngine towards(String host, int port) {
        return tls.keys().towards(host, port);
    }

    @Override
    public Optional<Throwable> objectionTo(SSLSession session) {
        if (!tls.stillTrusts(session)) {
            return Optional.of(new SSLPeerUnverifiedException("its certificate is no longer trusted"));
        }
        String principal = tls.keys().principalOf(session).orElse(Authorizer.ANONYMOUS);
        boolean admitted = !principal.equals(Authorizer.ANONYMOUS)
                && (principal.equals(tls.keys().ownPrincipal())
                        || policy.superUsers().contains(principal));
        return admitted
                ? Optional.empty()
                : Optional.of(new SSLPeerUnverifiedException(
                        Text.quote(principal) + " is no node, for it is not in super.users"));
    }

    @Override
    public boolean encryptsClusterPort() {
        return listener.protection().tlsMode() != TlsMode.ALLOW;
    }

    @Override
    public void adapt(Channel accepted, Channel toActorSystem) {
        if (listener.protection().tlsMode() == TlsMode.REQUIRE) {
            return;
        }
        accepted.pipeline().addLast(new TlsDetector(encrypted -> {
            if (!encrypted && encryptsClusterPort()) {
                toActorSystem
                        .pipeline()
                        .addFirst(Tls.handler(towards(listener.advertised().host(), 0), handshakes));
            }
            return encrypted && !encryptsClusterPort() ? handlersOf(forServer()) : List.of();
        }));
    }

    @Override
    public void secure(Channel channel, @Nullable Endpoint dialled) {
        TlsDetector.secure(
                channel,
                dialled != null,
                listener.protection().tlsMode(),
                () -> handlersOf(dialled == null ? forServer() : towards(dialled.getHost(), dialled.getPort())));
    }

    private List<ChannelHandler> handlersOf(SSLEngine engine) {
        return List.of(Tls.handler(engine, handshakes), new ChannelInboundHandlerAdapter() {
            private boolean admitted;

            @Override
            public void channelRead(ChannelHandlerContext context, Object message) {
                Optional<Throwable> objection = admitted ? Optional.empty() : objectionTo(engine.getSession());
                admitted = objection.isEmpty();
                if (admitted) {
                    context.fireChannelRead(message);
                } else {
                    ReferenceCountUtil.release(message);
                    context.fireExceptionCaught(objection.get());
                }
            }
        });
    }
}
