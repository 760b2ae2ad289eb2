package dev.varve.replication.peer;

import com.google.protobuf.ByteString;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.net.Channels;
import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The connections between two nodes, which are opened and closed together. By index, they are the control connection
 * for heartbeats and leader announcements, the data connections for replica messages, and the RPC connection if the
 * peer supports one. It belongs to the control loop, except where a member says otherwise.
 */
final class PeerLink {
    static final int CONTROL = 0;

    final int nodeId;
    final long id;

    /** Where this node dialled the link, or null if the peer did. */
    final @Nullable Contact dialledAt;

    final int dataConnections;

    /** The peer's hello on the control connection, from which {@link #hasRpcConnection} is known too. */
    @Nullable
    Hello hello;

    volatile boolean hasRpcConnection;

    final ControlProtocol control;

    /** This node's calls that the peer has not answered, by their ids. It belongs to the RPC loop. */
    final Map<Long, CompletableFuture<ByteString>> pendingCalls = new HashMap<>();

    private final AtomicReferenceArray<@Nullable Channel> channels;
    private final List<Channel> owned = new ArrayList<>();

    PeerLink(int nodeId, long id, int dataConnections, @Nullable Contact dialledAt, LeaderRegistry leaders) {
        this.nodeId = nodeId;
        this.id = id;
        this.dialledAt = dialledAt;
        this.dataConnections = dataConnections;
        this.channels = new AtomicReferenceArray<>(dataConnections + 2);
        this.control = new ControlProtocol(nodeId, leaders, this::send);
    }

    void onControlHello(Hello theirs) {
        hello = theirs;
        hasRpcConnection = theirs.getHasRpcConnection();
    }

    /** Only after {@link #onControlHello}, as on a link that is alive. */
    NodeInfo peer() {
        return Objects.requireNonNull(hello).getNode();
    }

    /** Whether the peer answers introductions and takes addresses, which the first release does not. */
    boolean hasDiscovery() {
        return hello != null && hello.hasDiscovery();
    }

    int connectionCount() {
        return 1 + dataConnections + (hasRpcConnection ? 1 : 0);
    }

    /** For any thread. */
    boolean isData(int index) {
        return index != CONTROL && index <= dataConnections;
    }

    /** Closes this channel with the link. */
    void own(Channel channel) {
        owned.add(channel);
    }

    /** The handshake on this connection is done. */
    void ready(int index, Channel channel) {
        channels.set(index, channel);
    }

    boolean isComplete() {
        return IntStream.range(0, connectionCount()).allMatch(index -> channels.get(index) != null);
    }

    /** For any thread. */
    @Nullable
    Channel dataChannel(PartitionId partition) {
        return channels.get(1 + partition.lane(dataConnections));
    }

    /** For any thread. */
    @Nullable
    Channel rpcChannel() {
        return channels.get(hasRpcConnection ? dataConnections + 1 : CONTROL);
    }

    /** Sends on the control connection. */
    void send(PeerMessage.Builder message) {
        Channel channel = channels.get(CONTROL);
        if (channel != null) {
            PeerFrames.send(channel, message);
        }
    }

    void close() {
        owned.forEach(Channels::close);
    }
}
