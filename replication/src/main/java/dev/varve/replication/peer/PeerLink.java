package dev.varve.replication.peer;

import com.google.protobuf.ByteString;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.net.Channels;
import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The connections between two nodes: one for heartbeats, claims and calls, and one or more lanes for
 * replica messages. They live and die together. Only {@link #lane} may be used off the control loop.
 */
final class PeerLink {
    final int nodeId;
    final long id;
    final boolean dialled;

    @Nullable
    NodeInfo peer;

    /** Whether the other side has this node's claims, and so must get their changes. */
    boolean announcementsSent;

    /** Whether this side has the other's claims, which makes that node count as alive. */
    volatile boolean alive;

    int missedHeartbeats;

    /** This node's calls that the other has not answered, by their ids. */
    final Map<Long, CompletableFuture<ByteString>> pendingCalls = new HashMap<>();

    private final AtomicReferenceArray<@Nullable Channel> channels;
    private final List<Channel> all = new ArrayList<>();

    PeerLink(int nodeId, long id, int lanes, boolean dialled) {
        this.nodeId = nodeId;
        this.id = id;
        this.dialled = dialled;
        this.channels = new AtomicReferenceArray<>(lanes + 1);
    }

    int lanes() {
        return channels.length() - 1;
    }

    /** Closes this channel with the link. */
    void own(Channel channel) {
        all.add(channel);
    }

    /** The handshake on this channel is done. Lane 0 is the control connection. */
    void ready(int lane, Channel channel) {
        channels.set(lane, channel);
    }

    boolean isComplete() {
        return IntStream.range(0, channels.length()).allMatch(lane -> channels.get(lane) != null);
    }

    @Nullable
    Channel lane(PartitionId partition) {
        return channels.get(1 + partition.lane(lanes()));
    }

    void send(PeerMessage.Builder message) {
        Channel control = channels.get(0);
        if (control != null) {
            PeerFrames.send(control, message);
        }
    }

    void close() {
        all.forEach(Channels::close);
    }
}
