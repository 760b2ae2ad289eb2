package dev.varve.replication.peer;

import com.google.protobuf.ByteString;
import dev.varve.proto.common.Endpoint;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.net.Acceptor;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.net.NetworkFault;
import dev.varve.replication.raft.Payload;
import io.netty.channel.Channel;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** This node's links to all other nodes: sends replica messages and calls, and keeps the links up. Thread-safe. */
public final class PeerNetwork implements ReplicaTransport {
    /** The largest batch that can be replicated. */
    public static final int MAX_BATCH_BYTES = 256 << 20;

    /** How far past its high-water mark a data connection still takes messages without batches. */
    private static final int SMALL_MESSAGE_RESERVE_BYTES = MAX_BATCH_BYTES + (16 << 20);

    /** Catching up leaves this much of a data connection to new writes, or a rebuild would hold up every partition on it. */
    private static final int NEW_WRITES_RESERVE_BYTES = 16 << 20;

    private final PeerLinkManager links;
    private final PeerRpc rpc;
    private final AtomicBoolean announcementsChanged = new AtomicBoolean();

    /**
     * Makes no connection before {@link #start}.
     *
     * @param replicas takes each replica message, with the reference to its payload
     * @param callHandler answers other nodes' {@link #call}s; it runs on the RPC loop, and must not block
     */
    public PeerNetwork(
            EventLoops loops,
            PeerTls tls,
            ClusterBootstrap cluster,
            LeaderRegistry leaders,
            Consumer<Envelope> replicas,
            Function<ByteString, CompletionStage<ByteString>> callHandler,
            PeerLimits limits) {
        rpc = new PeerRpc(loops.rpc(), callHandler, limits.calls());
        links = new PeerLinkManager(loops, tls, cluster, leaders, rpc, replicas, limits);
        leaders.addListener(new LeaderRegistry.Listener() {
            @Override
            public void onOwnAnnouncementChanged(PartitionId partition) {
                if (!announcementsChanged.getAndSet(true)) {
                    links.execute(() -> {
                        announcementsChanged.set(false);
                        links.sendChangedAnnouncements();
                    });
                }
            }
        });
    }

    /** Applies injected faults to the traffic to each node. Call it before {@link #start}. */
    public void injectFaults(IntFunction<NetworkFault> networkFaults) {
        links.networkFaults = networkFaults;
    }

    public void start(Acceptor port) {
        links.execute(() -> links.start(port.msSinceBound()));
        port.accept(links::accept);
    }

    /** Gives the addresses of the registered nodes. This node stays linked to them, and to its first contacts. */
    public void useAddresses(Map<Integer, Endpoint> addresses) {
        links.execute(() -> links.useAddresses(addresses));
    }

    /**
     * Fails if the node is not linked, goes away, replies with a {@link RemoteCallException} or takes too long. It may
     * have acted all the same.
     */
    public CompletableFuture<ByteString> call(int nodeId, ByteString request, int timeoutMs) {
        return rpc.call(links.to(nodeId), request, timeoutMs);
    }

    @Override
    public void send(int nodeId, Envelope envelope) {
        Channel channel = dataChannel(nodeId, envelope.partition());
        if (channel == null) {
            return;
        }
        // What a full connection drops, the leader's next probe finds missing and reads again from the log.
        PeerMessage.Builder message = PeerMessage.newBuilder().setReplica(envelope.toProto());
        Optional<Payload> batches = envelope.message().payload();
        if (batches.isPresent() && channel.isWritable()) {
            PeerFrames.send(channel, message.build(), batches.get());
        } else if (batches.isEmpty() && channel.bytesBeforeWritable() < SMALL_MESSAGE_RESERVE_BYTES) {
            PeerFrames.send(channel, message);
        }
    }

    @Override
    public boolean hasRoom(int nodeId, PartitionId partition) {
        Channel channel = dataChannel(nodeId, partition);
        return channel != null && channel.bytesBeforeUnwritable() > NEW_WRITES_RESERVE_BYTES;
    }

    private @Nullable Channel dataChannel(int nodeId, PartitionId partition) {
        PeerLink link = links.to(nodeId);
        return link == null ? null : link.dataChannel(partition);
    }
}
