package dev.varve.replication.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelInitializer;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.util.function.Consumer;

/** Channel operations whose failure needs no handling, because it closes the channel. */
@SuppressWarnings("FutureReturnValueIgnored")
public final class Channels {
    private static final int MAX_WRITES_PER_FLUSH = 256;

    private Channels() {}

    public static ChannelInitializer<Channel> initializer(Consumer<Channel> setUp) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                setUp.accept(channel);
            }
        };
    }

    /** Sets a channel up to hand whole frames to a handler, and to share one system call among a pass's writes. */
    public static void frame(Channel channel, FrameReader reader, ChannelHandler handler) {
        channel.pipeline().addLast(new FlushConsolidationHandler(MAX_WRITES_PER_FLUSH, true), reader, handler);
    }

    public static void send(Channel channel, Object message) {
        channel.writeAndFlush(message, channel.voidPromise());
    }

    public static void sendThen(Channel channel, Object message, Runnable afterwards) {
        channel.writeAndFlush(message).addListener(written -> afterwards.run());
    }

    public static void close(Channel channel) {
        channel.close();
    }
}
