package dev.varve.replication.net;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A bound port. Binding comes first, so that a taken port stops a node before it has changed anything. */
public final class Acceptor {
    private final Channel server;
    private final CompletableFuture<Consumer<Channel>> setUp;
    private final long boundAtNanos = System.nanoTime();

    private Acceptor(Channel server, CompletableFuture<Consumer<Channel>> setUp) {
        this.server = server;
        this.setUp = setUp;
    }

    static Acceptor bind(ServerBootstrap bootstrap, InetSocketAddress address) throws IOException {
        CompletableFuture<Consumer<Channel>> setUp = new CompletableFuture<>();
        ChannelFuture bound = bootstrap
                .option(ChannelOption.AUTO_READ, false)
                .childHandler(Channels.initializer(channel -> setUp.join().accept(channel)))
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            String reason = address.isUnresolved()
                    ? "Unknown host"
                    : String.valueOf(bound.cause().getMessage());
            // The native transport puts the system call and its number before the reason.
            throw new IOException(reason.substring(reason.lastIndexOf(':') + 1).strip(), bound.cause());
        }
        return new Acceptor(bound.channel(), setUp);
    }

    public int port() {
        return ((InetSocketAddress) server.localAddress()).getPort();
    }

    public long msSinceBound() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - boundAtNanos);
    }

    /** Starts accepting. Connections have waited in the kernel's backlog until now. */
    public void accept(Consumer<Channel> newConnection) {
        setUp.complete(newConnection);
        server.config().setAutoRead(true);
    }

    public void close() {
        server.close().awaitUninterruptibly();
    }
}
