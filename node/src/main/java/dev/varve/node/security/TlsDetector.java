package dev.varve.node.security;

import dev.varve.node.config.TlsMode;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Looks at a connection's first byte, on a port that takes both TLS and plain text. It then puts the handlers for that kind
 * in its own place.
 */
final class TlsDetector extends ByteToMessageDecoder {

    /** The type of a TLS handshake record. A plain connection begins with a small length, or with Pekko's magic. */
    private static final byte HANDSHAKE = 22;

    private final Function<Boolean, List<ChannelHandler>> handlersIfEncrypted;

    TlsDetector(Function<Boolean, List<ChannelHandler>> handlersIfEncrypted) {
        this.handlersIfEncrypted = handlersIfEncrypted;
    }

    /** Adds the handlers of TLS to a connection between nodes, as far as the mode calls for them. */
    static void secure(Channel channel, boolean dials, TlsMode mode, Supplier<List<ChannelHandler>> tls) {
        if (mode == TlsMode.REQUIRE || (dials && mode == TlsMode.PREFER)) {
            tls.get().forEach(channel.pipeline()::addLast);
        } else if (!dials) {
            channel.pipeline().addLast(new TlsDetector(encrypted -> encrypted ? tls.get() : List.of()));
        }
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf input, List<Object> output) {
        List<ChannelHandler> handlers = handlersIfEncrypted.apply(input.getByte(input.readerIndex()) == HANDSHAKE);
        for (int at = handlers.size() - 1; at >= 0; at--) {
            context.pipeline().addAfter(context.name(), null, handlers.get(at));
        }
        context.pipeline().remove(this);
    }
}
