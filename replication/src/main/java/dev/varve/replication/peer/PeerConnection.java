package dev.varve.replication.peer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.FrameReader;
import dev.varve.replication.net.NetworkFault;
import dev.varve.replication.net.NetworkFaultHandler;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.WriteBufferWaterMark;
import java.io.IOException;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One connection of a {@link PeerLink}: decodes its frames and passes them on. Anything malformed closes it. */
final class PeerConnection extends SimpleChannelInboundHandler<ByteBuf> {
    private static final Logger LOG = LoggerFactory.getLogger(PeerConnection.class);

    private static final int MAX_FRAME_BYTES = PeerNetwork.MAX_BATCH_BYTES + (1 << 20);
    private static final long HELLO_TIMEOUT_MS = 10_000;
    private static final WriteBufferWaterMark UNSENT_BYTES =
            new WriteBufferWaterMark(PeerLimits.MAX_UNSENT_BYTES / 4 * 3, PeerLimits.MAX_UNSENT_BYTES);

    private final PeerLinkManager links;
    private final ReplicaInbox inbox;
    private final PeerRpc rpc;
    private final Channel channel;
    private final BiConsumer<PeerConnection, PeerMessage> onHello;
    private final FrameReader frames = new FrameReader(PeerLimits.MAX_HELLO_BYTES);

    /** Known from the start on the dialling side, and from the hello on the other. An introduction has none. */
    private volatile @Nullable PeerLink link;

    private volatile int index;
    private volatile boolean helloReceived;

    /** {@code onHello} gets the first message, on the control loop. */
    PeerConnection(
            PeerLinkManager links,
            ReplicaInbox inbox,
            PeerRpc rpc,
            Channel channel,
            BiConsumer<PeerConnection, PeerMessage> onHello) {
        this.onHello = onHello;
        this.links = links;
        this.inbox = inbox;
        this.rpc = rpc;
        this.channel = channel;
        channel.config().setWriteBufferWaterMark(UNSENT_BYTES);
        Channels.frame(channel, frames, this);
        IntFunction<NetworkFault> networkFaults = links.networkFaults;
        if (networkFaults != null) {
            channel.pipeline().addLast(new NetworkFaultHandler(() -> faultOn(networkFaults)));
        }
        var unused = channel.eventLoop().schedule(this::closeUnlessHelloReceived, HELLO_TIMEOUT_MS, MILLISECONDS);
    }

    /** Announcements, heartbeats and calls rely on TCP to lose nothing, so only replica messages are dropped one by one. */
    private NetworkFault faultOn(IntFunction<NetworkFault> networkFaults) {
        PeerLink current = link;
        NetworkFault all = current == null ? NetworkFault.NONE : networkFaults.apply(current.nodeId);
        return current != null && current.control.isAlive() && current.isData(index)
                ? all
                : new NetworkFault(all.cut(), all.delayMs(), 0);
    }

    private void closeUnlessHelloReceived() {
        if (!helloReceived) {
            Channels.close(channel);
        }
    }

    Channel channel() {
        return channel;
    }

    @Nullable
    PeerLink link() {
        return link;
    }

    int index() {
        return index;
    }

    void join(PeerLink newLink, int newIndex) {
        frames.allowFramesUpTo(MAX_FRAME_BYTES);
        index = newIndex;
        link = newLink;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf frame) throws IOException {
        PeerFrames.Decoded decoded = PeerFrames.decode(frame);
        PeerMessage message = decoded.message();
        PeerLink current = link;
        if (!helloReceived) {
            helloReceived = true;
            links.execute(() -> onHello.accept(this, message));
        } else if (current != null && !current.isData(index) && message.hasCall()) {
            rpc.onCall(current, message.getCall());
        } else if (current != null && !current.isData(index) && message.hasCallReply()) {
            rpc.onReply(current, message.getCallReply());
        } else if (current != null && index == PeerLink.CONTROL) {
            links.onControlMessage(current, message);
        } else if (current != null && current.isData(index) && message.hasReplica()) {
            inbox.deliver(current.nodeId, message.getReplica(), frame, decoded.batches());
        } else {
            throw new IOException("a message of the kind " + message.getKindCase() + " does not belong here");
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        links.execute(() -> Optional.ofNullable(link).ifPresent(closed -> links.drop(closed, "its connection closed")));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (cause instanceof InvalidProtocolBufferException
                || cause instanceof SSLPeerUnverifiedException
                || !(cause instanceof IOException)) {
            links.execute(() -> links.warn(-1, "closed a connection between nodes: " + cause.getMessage()));
        }
        LOG.debug("closing {}", channel, cause);
        Channels.close(channel);
    }
}
