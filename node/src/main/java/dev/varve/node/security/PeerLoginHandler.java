package dev.varve.node.security;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.proto.peer.PeerLogin;
import dev.varve.replication.Failures;
import dev.varve.replication.net.Channels;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.util.ReferenceCountUtil;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.security.cert.CertificateException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import javax.security.sasl.SaslException;

/**
 * Runs a {@link LoginExchange} on a new connection between nodes, and removes itself when that is complete. Until then
 * nothing passes it in either direction. The peer link's timeout for the hello also bounds the login.
 */
final class PeerLoginHandler extends ChannelDuplexHandler {
    private static final int MAX_BYTES = 16 << 10;

    private record HeldWrite(Object message, ChannelPromise promise) {}

    private final LoginExchange exchange;
    private final ClusterPortKeys keys;
    private final Executor hashing;
    private final long refusalDelayMs;
    private final Consumer<String> onFailure;

    /** Only the hello, since a node sends nothing more until it has an answer. */
    private final List<HeldWrite> held = new ArrayList<>();

    /** On the heap, so that it needs no release. */
    private final ByteBuf received = Unpooled.wrappedBuffer(new byte[MAX_BYTES]).clear();

    private boolean ownTurn;
    private boolean failed;

    PeerLoginHandler(
            LoginExchange exchange,
            ClusterPortKeys keys,
            Executor hashing,
            long refusalDelayMs,
            Consumer<String> onFailure) {
        this.exchange = exchange;
        this.keys = keys;
        this.hashing = hashing;
        this.refusalDelayMs = refusalDelayMs;
        this.onFailure = onFailure;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) throws SaslException {
        exchange.begin().ifPresent(first -> send(context, first));
        context.fireChannelActive();
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        held.add(new HeldWrite(message, promise));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf input = (ByteBuf) message;
        try {
            if (ownTurn || input.readableBytes() > received.writableBytes()) {
                fail(context, "it sent something other than a login");
            } else if (!failed) {
                received.writeBytes(input);
                readLogin(context);
            }
        } catch (InvalidProtocolBufferException e) {
            fail(context, "it sent something other than a login");
        } finally {
            input.release();
        }
    }

    private void readLogin(ChannelHandlerContext context) throws InvalidProtocolBufferException {
        if (received.readableBytes() < Integer.BYTES) {
            return;
        }
        long frameBytes = Integer.BYTES + received.getUnsignedInt(0);
        if (frameBytes > MAX_BYTES || frameBytes < received.readableBytes()) {
            fail(context, "it sent something other than a login; is the listener's protocol the same on all nodes?");
        } else if (frameBytes == received.readableBytes()) {
            PeerLogin login =
                    PeerLogin.parseFrom(received.skipBytes(Integer.BYTES).nioBuffer());
            received.clear();
            ownTurn = true;
            var unused = CompletableFuture.supplyAsync(() -> answer(login), hashing)
                    .whenCompleteAsync(
                            (answer, failure) -> {
                                if (failure != null) {
                                    fail(context, Failures.describe(failure));
                                } else if (!failed && context.channel().isActive()) {
                                    proceed(context, answer);
                                }
                            },
                            context.executor());
        }
    }

    private Optional<PeerLogin> answer(PeerLogin login) {
        try {
            return exchange.answer(login);
        } catch (SaslException e) {
            throw new CompletionException(e);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The writer has the promise.
    private void proceed(ChannelHandlerContext context, Optional<PeerLogin> answer) {
        ownTurn = false;
        if (!exchange.isComplete()) {
            answer.ifPresent(next -> send(context, next));
            return;
        }
        try {
            Runnable distrust = keys.trust(exchange.peerCertificate());
            context.channel().closeFuture().addListener(closed -> distrust.run());
        } catch (CertificateException e) {
            fail(context, "its certificate for cluster.port is malformed");
            return;
        }
        answer.ifPresent(last -> send(context, last));
        held.forEach(write -> context.write(write.message(), write.promise()));
        held.clear();
        context.flush();
        context.pipeline().remove(this);
    }

    private void fail(ChannelHandlerContext context, String reason) {
        if (failed) {
            return;
        }
        failed = true;
        onFailure.accept(reason);
        // The delay slows down the guessing of passwords.
        var unused = context.executor()
                .schedule(
                        () -> {
                            if (exchange instanceof LoginExchange.Listener) {
                                send(context, LoginExchange.refusal());
                            }
                            Channels.close(context.channel());
                        },
                        refusalDelayMs,
                        MILLISECONDS);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel.
    private static void send(ChannelHandlerContext context, PeerLogin login) {
        byte[] bytes = login.toByteArray();
        context.writeAndFlush(Unpooled.wrappedBuffer(ByteBuffer.allocate(Integer.BYTES + bytes.length)
                .putInt(bytes.length)
                .put(bytes)
                .array()));
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        // A message that is still being evaluated may be the refusal, which is the better reason.
        if (!ownTurn && exchange instanceof LoginExchange.Dialler) {
            fail(context, "the connection closed; is the listener's protocol the same on all nodes?");
        }
        context.fireChannelInactive();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        for (HeldWrite write : held) {
            ReferenceCountUtil.release(write.message());
            if (!write.promise().isVoid()) {
                write.promise().tryFailure(new ClosedChannelException());
            }
        }
        held.clear();
    }
}
