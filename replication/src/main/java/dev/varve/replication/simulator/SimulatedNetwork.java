package dev.varve.replication.simulator;

import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.peer.ControlProtocol;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Links between nodes. Each end runs a node's {@link ControlProtocol}, on a {@link SimulatedLink}. Replica messages are
 * also lost, repeated and reordered, which is worse than TCP.
 *
 * <p>Heartbeats pause while they could change nothing, which is when exactly the nodes that can reach each other are
 * linked. So days pass in no time, and an idle cluster runs out of events.
 */
public final class SimulatedNetwork {
    private static final int MAX_INTRODUCTION_MS = 100;

    public double lossRate;
    public int maxDelayMs = 2;
    public Predicate<ReplicaMessage> dropIf = message -> false;

    private record Direction(int from, int to) {}

    private final Simulator cluster;
    private final Set<Direction> blocked = new HashSet<>();
    private final Set<Direction> dropping = new HashSet<>();
    private final Map<Direction, SimulatedLink> links = new LinkedHashMap<>();

    /** Closed ends whose peers have yet to hear of it. */
    private final List<SimulatedLink> closing = new ArrayList<>();

    /** The nodes whose heartbeat timer runs. */
    private final Set<Integer> beating = new HashSet<>();

    SimulatedNetwork(Simulator cluster) {
        this.cluster = cluster;
    }

    /** Stops traffic in one direction. */
    public void block(int from, int to) {
        blocked.add(new Direction(from, to));
        resumeHeartbeats();
    }

    /** Loses the replica messages in one direction. Heartbeats and leader announcements still pass. */
    public void dropReplication(int from, int to) {
        dropping.add(new Direction(from, to));
    }

    public void isolate(SimulatedNode node) {
        cluster.nodes.forEach(other -> cut(node, other));
    }

    public void cut(SimulatedNode one, SimulatedNode other) {
        block(one.id, other.id);
        block(other.id, one.id);
    }

    public void heal() {
        blocked.clear();
        dropping.clear();
        links.values().forEach(SimulatedLink::flush);
        closing.removeIf(SimulatedLink::flush);
        resumeHeartbeats();
    }

    boolean isBlocked(int from, int to) {
        return blocked.contains(new Direction(from, to));
    }

    boolean isCongested() {
        return cluster.random.nextDouble() < lossRate;
    }

    void send(int from, int to, ReplicaMessage message, @Nullable ByteBuffer batches) {
        Direction direction = new Direction(from, to);
        if (!links.containsKey(direction)
                || blocked.contains(direction)
                || dropping.contains(direction)
                || dropIf.test(message)) {
            return;
        }
        int copies = isCongested() ? 0 : isCongested() ? 2 : 1;
        for (int i = 0; i < copies; i++) {
            long delayMs = isCongested() ? cluster.random.nextInt(3000) : cluster.random.nextInt(maxDelayMs + 1);
            cluster.scheduler.after(delayMs, () -> cluster.node(to).receive(from, message, batches));
        }
    }

    void sendChangedAnnouncements(SimulatedNode node) {
        LeaderAnnouncements changes = node.leaders.takeChanges();
        linksOf(node).forEach(link -> link.control.onOwnChanges(changes));
    }

    /** A node that starts introduces itself, so nobody waits for a heartbeat to dial it. */
    void onProcessStarted(SimulatedNode started) {
        cluster.nodes.forEach(node -> node.later(cluster.random.nextInt(MAX_INTRODUCTION_MS), () -> dialMissing(node)));
        beating.remove(started.id);
        resumeHeartbeats();
    }

    /** The kernel closes a dead process's connections, so its peers need no timeout. */
    void onProcessEnded(SimulatedNode node) {
        linksOf(node).forEach(this::close);
        resumeHeartbeats();
    }

    /** For whenever it changes who can reach whom. */
    void resumeHeartbeats() {
        for (SimulatedNode node : cluster.nodes) {
            if (node.isUp() && beating.add(node.id)) {
                node.later(cluster.random.nextLong(ControlProtocol.HEARTBEAT_MS), () -> heartbeat(node));
            }
        }
    }

    private void heartbeat(SimulatedNode node) {
        if (isSettled()) {
            beating.remove(node.id);
            return;
        }
        for (SimulatedLink link : linksOf(node)) {
            if (!link.control.onTimer()) {
                drop(link);
            }
        }
        dialMissing(node);
        node.later(ControlProtocol.HEARTBEAT_MS, () -> heartbeat(node));
    }

    private boolean isSettled() {
        for (SimulatedNode node : cluster.nodes) {
            for (SimulatedNode peer : cluster.nodes) {
                SimulatedLink link = links.get(new Direction(node.id, peer.id));
                boolean settled = canReach(node, peer)
                        ? link != null && link.control.isAlive() && isCurrent(link.other)
                        : link == null || !node.isResponsive();
                if (!settled) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean canReach(SimulatedNode one, SimulatedNode other) {
        return one.id != other.id
                && one.isResponsive()
                && other.isResponsive()
                && !isBlocked(one.id, other.id)
                && !isBlocked(other.id, one.id);
    }

    /** The higher id dials. One round trip stands for the hellos on all of a link's connections. */
    private void dialMissing(SimulatedNode node) {
        for (SimulatedNode peer : cluster.nodes) {
            if (peer.id < node.id && canReach(node, peer) && !links.containsKey(new Direction(node.id, peer.id))) {
                SimulatedLink link = new SimulatedLink(node, peer);
                links.put(directionOf(link), link);
                link.send(() -> accept(link.other));
            }
        }
    }

    private void accept(SimulatedLink link) {
        Optional.ofNullable(links.get(directionOf(link))).ifPresent(this::drop);
        links.put(directionOf(link), link);
        resumeHeartbeats();
        link.send(() -> {
            if (isCurrent(link.other)) {
                link.other.control.onConnected();
            }
        });
    }

    private void drop(SimulatedLink link) {
        if (isCurrent(link)) {
            close(link);
            link.control.onClosed();
            resumeHeartbeats();
        }
    }

    private void close(SimulatedLink link) {
        links.remove(directionOf(link));
        link.send(() -> drop(link.other));
        if (!link.flush()) {
            closing.add(link);
        }
    }

    boolean isCurrent(SimulatedLink link) {
        return link.equals(links.get(directionOf(link)));
    }

    private static Direction directionOf(SimulatedLink link) {
        return new Direction(link.node.id, link.other.node.id);
    }

    private List<SimulatedLink> linksOf(SimulatedNode node) {
        return links.values().stream().filter(link -> link.node.id == node.id).toList();
    }
}
