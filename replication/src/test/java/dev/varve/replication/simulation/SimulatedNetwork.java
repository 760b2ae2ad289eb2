package dev.varve.replication.simulation;

import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.raft.ReplicaId;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Links between nodes. Leader announcements arrive in order while a link lasts, as over TCP, and each end learns of a
 * break in its own time. Replica messages are also lost, repeated and reordered, which is worse than TCP.
 */
final class SimulatedNetwork {
    double lossRate;
    int maxDelayMs = 2;
    Predicate<ReplicaMessage> dropIf = message -> false;

    /** One direction of one connection. */
    private static final class Stream {
        long lastArrivalMs;
        boolean open = true;
    }

    private final SimulatedCluster cluster;
    private final Set<List<Integer>> blocked = new HashSet<>();
    private final Map<List<Integer>, Stream> streams = new LinkedHashMap<>();
    private final Map<List<Integer>, Long> closedAtMs = new HashMap<>();
    private final Set<List<Integer>> changing = new HashSet<>();

    SimulatedNetwork(SimulatedCluster cluster) {
        this.cluster = cluster;
    }

    /** Stops traffic in one direction. */
    void block(int from, int to) {
        blocked.add(List.of(from, to));
        reconsider();
    }

    void isolate(SimulatedNode node) {
        cluster.nodes.forEach(other -> cut(node, other));
    }

    void cut(SimulatedNode one, SimulatedNode other) {
        block(one.id, other.id);
        block(other.id, one.id);
    }

    void heal() {
        blocked.clear();
        reconsider();
    }

    boolean isCongested() {
        return cluster.random.nextDouble() < lossRate;
    }

    void send(int from, int to, ReplicaMessage message, @Nullable ByteBuffer batches) {
        if (!streams.containsKey(List.of(from, to)) || blocked.contains(List.of(from, to)) || dropIf.test(message)) {
            return;
        }
        int copies = isCongested() ? 0 : isCongested() ? 2 : 1;
        for (int i = 0; i < copies; i++) {
            long delayMs = isCongested() ? cluster.random.nextInt(3000) : cluster.random.nextInt(maxDelayMs + 1);
            cluster.scheduler.after(delayMs, () -> cluster.nodes.get(to).receive(from, message, batches));
        }
    }

    void broadcast(int from, LeaderAnnouncements announcements) {
        for (SimulatedNode to : cluster.nodes) {
            Stream stream = streams.get(List.of(from, to.id));
            if (stream != null && blocked.contains(List.of(from, to.id))) {
                stream.open = false; // TCP delivers nothing past a gap.
                reconsider();
            } else if (stream != null && stream.open) {
                deliver(stream, to, 0, () -> to.leaders.onAnnouncements(from, announcements));
            }
        }
    }

    /** The kernel closes a dead process's connections, so its peers need no timeout. */
    void onProcessEnded(int node) {
        for (SimulatedNode other : cluster.nodes) {
            disconnect(cluster.nodes.get(node), other, blocked.contains(List.of(node, other.id)) ? 1500 : 0);
        }
    }

    /** Starts connecting the pairs that can, and timing out those that cannot. */
    void reconsider() {
        for (SimulatedNode one : cluster.nodes) {
            for (SimulatedNode other : cluster.nodes.subList(one.id + 1, cluster.nodes.size())) {
                boolean connected = streams.containsKey(List.of(one.id, other.id));
                if (connected != shouldBeConnected(one, other) && changing.add(List.of(one.id, other.id))) {
                    cluster.scheduler.after(
                            connected ? 1000 + cluster.random.nextInt(500) : cluster.random.nextInt(100),
                            () -> change(one, other));
                }
            }
        }
    }

    private boolean shouldBeConnected(SimulatedNode one, SimulatedNode other) {
        return one.isResponsive() && other.isResponsive() && carries(one.id, other.id) && carries(other.id, one.id);
    }

    private boolean carries(int from, int to) {
        Stream stream = streams.get(List.of(from, to));
        return !blocked.contains(List.of(from, to)) && (stream == null || stream.open);
    }

    private void change(SimulatedNode one, SimulatedNode other) {
        changing.remove(List.of(one.id, other.id));
        if (!shouldBeConnected(one, other)) {
            disconnect(one, other, 200);
        } else if (!streams.containsKey(List.of(one.id, other.id))) {
            connect(one, other);
            connect(other, one);
        }
        reconsider();
    }

    private void connect(SimulatedNode from, SimulatedNode to) {
        Stream stream = new Stream();
        stream.lastArrivalMs = closedAtMs.getOrDefault(List.of(from.id, to.id), 0L);
        streams.put(List.of(from.id, to.id), stream);
        LeaderAnnouncements announcements = from.leaders.allOwnAnnouncements();
        deliver(stream, to, 0, () -> to.leaders.onLinkUp(new ReplicaId(from.id, -1), announcements));
    }

    private void disconnect(SimulatedNode one, SimulatedNode other, int maxNoticeMs) {
        for (List<SimulatedNode> ends : List.of(List.of(one, other), List.of(other, one))) {
            SimulatedNode from = ends.get(0);
            SimulatedNode to = ends.get(1);
            Stream stream = streams.remove(List.of(from.id, to.id));
            if (stream != null) {
                deliver(stream, to, cluster.random.nextInt(maxNoticeMs + 1), () -> to.leaders.onLinkDown(from.id));
                closedAtMs.put(List.of(from.id, to.id), stream.lastArrivalMs);
            }
        }
    }

    private void deliver(Stream stream, SimulatedNode to, int extraDelayMs, Runnable arrival) {
        long nowMs = cluster.scheduler.nowMs();
        stream.lastArrivalMs =
                Math.max(stream.lastArrivalMs, nowMs + extraDelayMs + cluster.random.nextInt(maxDelayMs + 1));
        LeaderRegistry addressee = to.leaders;
        cluster.scheduler.after(stream.lastArrivalMs - nowMs, () -> {
            if (to.leaders == addressee) {
                to.run(arrival);
            }
        });
    }
}
