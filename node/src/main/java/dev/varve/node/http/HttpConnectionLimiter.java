package dev.varve.node.http;

import dev.varve.node.limit.Limit;
import dev.varve.replication.net.Channels;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ServerChannel;
import io.vertx.core.impl.transports.NioTransport;
import io.vertx.core.transport.Transport;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Limits the HTTP port's connections. It hooks into the transport because Vert.x reports a connection only after its
 * TLS handshake. At the limit the oldest is closed, so that idle connections cannot lock others out; HTTP clients
 * reconnect. Thread-safe.
 */
final class HttpConnectionLimiter implements Transport {
    static final int MAX_CONNECTIONS = 256;

    private final Limit limit;
    private final Set<Channel> open = new LinkedHashSet<>();

    HttpConnectionLimiter(Limit limit) {
        this.limit = limit;
    }

    @Override
    public io.vertx.core.spi.transport.Transport implementation() {
        return new NioTransport() {
            @Override
            public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
                ChannelFactory<? extends ServerChannel> plain = super.serverChannelFactory(domainSocket);
                return () -> watched(plain.newChannel());
            }
        };
    }

    private ServerChannel watched(ServerChannel listener) {
        listener.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object accepted) {
                context.fireChannelRead(accepted);
                admit((Channel) accepted);
            }
        });
        return listener;
    }

    private synchronized void admit(Channel connection) {
        if (open.size() >= MAX_CONNECTIONS) {
            Channel oldest = open.iterator().next();
            open.remove(oldest);
            Channels.close(oldest);
            limit.reached("the HTTP port has " + MAX_CONNECTIONS + " connections, and closes the oldest");
        }
        open.add(connection);
        connection.closeFuture().addListener(closed -> forget(connection));
    }

    private synchronized void forget(Channel connection) {
        open.remove(connection);
    }

    @Override
    public String name() {
        return "nio";
    }

    @Override
    public boolean available() {
        return true;
    }

    @Override
    public @Nullable Throwable unavailabilityCause() {
        return null;
    }
}
