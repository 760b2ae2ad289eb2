package dev.varve.replication.net;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import java.util.ArrayDeque;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/** Applies a {@link NetworkFault} to what a connection sends. Each write must be a whole message. */
public final class NetworkFaultHandler extends ChannelOutboundHandlerAdapter {
    private static final long MAX_HELD_BYTES = 64 << 20;
    private static final long RECHECK_MS = 100;

    private record Held(ByteBuf message, ChannelPromise promise, long dueNanos) {}

    private final Supplier<NetworkFault> networkFault;
    private final ArrayDeque<Held> held = new ArrayDeque<>();
    private long heldBytes;
    private boolean severed;

    public NetworkFaultHandler(Supplier<NetworkFault> networkFault) {
        this.networkFault = networkFault;
    }

    @Override
    public void write(ChannelHandlerContext context, Object written, ChannelPromise promise) {
        NetworkFault now = networkFault.get();
        ByteBuf message = (ByteBuf) written;
        if (now.cut() && !severed) {
            severed = true;
            closeOnceHealed(context);
        }
        if (severed || ThreadLocalRandom.current().nextDouble() < now.dropShare()) {
            message.release();
            promise.trySuccess();
            return;
        }
        held.addLast(new Held(message, promise, System.nanoTime() + MILLISECONDS.toNanos(now.delayMs())));
        heldBytes += message.readableBytes();
        if (heldBytes > MAX_HELD_BYTES && held.size() > 1) {
            Channels.close(context.channel());
        }
        if (held.size() == 1) {
            sendDue(context);
        }
    }

    /** TCP delivers nothing past a gap, so the connection is of no more use. */
    private void closeOnceHealed(ChannelHandlerContext context) {
        if (!networkFault.get().cut()) {
            Channels.close(context.channel());
        } else if (context.channel().isOpen()) {
            var unused = context.executor().schedule(() -> closeOnceHealed(context), RECHECK_MS, MILLISECONDS);
        }
    }

    private void sendDue(ChannelHandlerContext context) {
        while (!held.isEmpty()) {
            long waitNanos = held.getFirst().dueNanos() - System.nanoTime();
            if (waitNanos > 0
                    && context.channel().isOpen()
                    && networkFault.get().delayMs() > 0) {
                var unused = context.executor()
                        .schedule(
                                () -> sendDue(context),
                                Math.min(waitNanos, MILLISECONDS.toNanos(RECHECK_MS)),
                                NANOSECONDS);
                return;
            }
            Held next = held.removeFirst();
            heldBytes -= next.message().readableBytes();
            var unused = context.writeAndFlush(next.message(), next.promise());
        }
    }
}
