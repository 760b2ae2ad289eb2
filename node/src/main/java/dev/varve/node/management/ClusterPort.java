package dev.varve.node.management;

import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.varve.node.config.Address;
import dev.varve.node.limit.Limit;
import dev.varve.node.security.PeerAuthenticator;
import dev.varve.replication.net.Channels;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntSupplier;

/**
 * Listens on {@code cluster.port}, and forwards a bounded number of connections to Pekko on loopback, which would accept
 * any number. TLS passes through untouched, except while a cluster changes over to it. A new connection always gets in, so unknown clients cannot lock a node out.
 */
final class ClusterPort implements AutoCloseable {
    private final EventLoopGroup loop = new MultiThreadIoEventLoopGroup(
            1, new DefaultThreadFactory("varve-cluster-port", true), NioIoHandler.newFactory());
    private final IntSupplier maxConnections;
    private final Limit limit;
    private final Optional<PeerAuthenticator> trust;
    private final Channel server;

    /** The oldest first. It belongs to the loop. */
    private final Set<Forwarder> accepted = new LinkedHashSet<>();

    private volatile Address target =
            new Address(InetAddress.getLoopbackAddress().getHostAddress(), 0);

    /** Throws if it cannot listen. */
    ClusterPort(Address address, IntSupplier maxConnections, Limit limit, Optional<PeerAuthenticator> trust) {
        this.trust = trust;
        this.maxConnections = maxConnections;
        this.limit = limit;
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.AUTO_READ, false)
                .childHandler(Channels.initializer(this::accept))
                .bind(address.resolve())
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            stopLoop();
            throw new IllegalStateException("cannot listen on " + address + " for cluster.port", bound.cause());
        }
        server = bound.channel();
    }

    int port() {
        return ((InetSocketAddress) server.localAddress()).getPort();
    }

    /** Picks a free loopback port for the caller to bind, to which connections go from now on. */
    Address chooseTarget() {
        try (ServerSocket probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Address chosen = new Address(probe.getInetAddress().getHostAddress(), probe.getLocalPort());
            target = chosen;
            return chosen;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void accept(Channel outer) {
        if (!(outer.remoteAddress() instanceof InetSocketAddress remote)) {
            Channels.close(outer);
            return;
        }
        if (accepted.size() >= maxConnections.getAsInt()) {
            evict();
        }
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channel(NioSocketChannel.class)
                .option(ChannelOption.AUTO_READ, false)
                .handler(new Forwarder(outer, remote.getAddress()))
                .connect(target.resolve());
        Channel inner = connecting.channel();
        Forwarder inbound = new Forwarder(inner, remote.getAddress());
        accepted.add(inbound);
        trust.ifPresent(peers -> peers.adapt(outer, inner));
        outer.pipeline().addLast(inbound);
        outer.closeFuture().addListener(closed -> Channels.close(inner));
        inner.closeFuture().addListener(closed -> {
            accepted.remove(inbound);
            Channels.close(outer);
        });
        connecting.addListener(done -> {
            if (done.isSuccess()) {
                outer.read();
                inner.read();
            }
        });
    }

    /** The address with the most connections loses the one that has sent least. A real node sends all the time. */
    private void evict() {
        Map<InetAddress, Long> counts = accepted.stream().collect(groupingBy(each -> each.client, counting()));
        Forwarder chosen = Collections.min(
                accepted,
                Comparator.<Forwarder>comparingLong(each -> -counts.getOrDefault(each.client, 0L))
                        .thenComparingLong(each -> each.bytes));
        limit.reached("cluster.port has %d connections, and closes one from %s for each new one"
                .formatted(accepted.size(), chosen.client.getHostAddress()));
        accepted.remove(chosen);
        Channels.close(chosen.to);
    }

    /** One direction of a connection. It reads on only when the last read has been written. */
    private static final class Forwarder extends ChannelInboundHandlerAdapter {
        final Channel to;
        final InetAddress client;
        long bytes;

        Forwarder(Channel to, InetAddress client) {
            this.to = to;
            this.client = client;
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            bytes += ((ByteBuf) message).readableBytes();
            Channels.sendThen(to, message, context::read);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            Channels.close(context.channel());
        }
    }

    /** Closes the port and every connection. */
    @Override
    public void close() {
        // First, or a connection that is accepted while the loop stops would be logged as a failure.
        if (server.isOpen()) {
            server.close().awaitUninterruptibly();
        }
        stopLoop();
    }

    private void stopLoop() {
        loop.shutdownGracefully(0, 1, SECONDS).awaitUninterruptibly();
    }
}
