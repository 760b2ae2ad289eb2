package dev.varve.replication.net;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A node's network threads: data loops, which replica actors run on too, one for heartbeats, and one for calls between nodes. */
public final class EventLoops implements AutoCloseable {
    public static final ByteBufAllocator BUFFERS = PooledByteBufAllocator.DEFAULT;
    private static final boolean EPOLL = Epoll.isAvailable();

    private final EventLoopGroup dataGroup;
    private final EventLoopGroup controlGroup;
    private final EventLoopGroup rpcGroup;
    private final List<Acceptor> acceptors = new CopyOnWriteArrayList<>();
    private final List<EventLoop> data = new ArrayList<>();
    private final List<TimeoutBatcher> timeoutBatchers;

    public EventLoops(int dataLoops) {
        IoHandlerFactory transport = EPOLL ? EpollIoHandler.newFactory() : NioIoHandler.newFactory();
        dataGroup = new MultiThreadIoEventLoopGroup(dataLoops, new DefaultThreadFactory("varve-loop", true), transport);
        controlGroup = new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("varve-heartbeat", true), transport);
        rpcGroup = new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("varve-rpc", true), transport);
        dataGroup.forEach(loop -> data.add((EventLoop) loop));
        timeoutBatchers = data.stream().map(TimeoutBatcher::new).toList();
    }

    /** Half of the cores; the kernel's network and file system work needs the rest. */
    public static int defaultCount() {
        return Math.max(1, Math.min(16, Runtime.getRuntime().availableProcessors() / 2));
    }

    public int count() {
        return data.size();
    }

    public EventLoop data(int index) {
        return data.get(index % data.size());
    }

    public TimeoutBatcher timeouts(int index) {
        return timeoutBatchers.get(index % data.size());
    }

    public EventLoop control() {
        return controlGroup.next();
    }

    public EventLoop rpc() {
        return rpcGroup.next();
    }

    public Bootstrap dialOn(EventLoop loop) {
        return new Bootstrap()
                .group(loop)
                .channel(EPOLL ? EpollSocketChannel.class : NioSocketChannel.class)
                .option(ChannelOption.ALLOCATOR, BUFFERS)
                .option(ChannelOption.TCP_NODELAY, true);
    }

    /** Spreads the accepted connections over the data loops. */
    public Acceptor listenForClients(InetSocketAddress address) throws IOException {
        return listen(dataGroup, address);
    }

    /** Leaves the accepted connections on the control loop. */
    public Acceptor listenForPeers(InetSocketAddress address) throws IOException {
        return listen(controlGroup, address);
    }

    private Acceptor listen(EventLoopGroup children, InetSocketAddress address) throws IOException {
        Acceptor acceptor = Acceptor.bind(server(children), address);
        acceptors.add(acceptor);
        return acceptor;
    }

    private ServerBootstrap server(EventLoopGroup children) {
        return new ServerBootstrap()
                .group(controlGroup, children)
                .channel(EPOLL ? EpollServerSocketChannel.class : NioServerSocketChannel.class)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.ALLOCATOR, BUFFERS)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true);
    }

    /** Closes every connection. */
    @Override
    public void close() {
        // First, or a connection that is accepted while its loop stops would be logged as a failure.
        acceptors.forEach(Acceptor::close);
        acceptors.clear();
        controlGroup.shutdownGracefully(0, 2, SECONDS).awaitUninterruptibly();
        rpcGroup.shutdownGracefully(0, 2, SECONDS).awaitUninterruptibly();
        dataGroup.shutdownGracefully(0, 2, SECONDS).awaitUninterruptibly();
    }
}
