package dev.varve.replication.simulator;

import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.peer.ControlProtocol;
import dev.varve.replication.raft.ReplicaId;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * One node's end of a control connection. As over TCP, what it sends arrives in order, and waits while the way is
 * blocked.
 */
final class SimulatedLink {
    final SimulatedNode node;
    final SimulatedLink other;
    final ControlProtocol control;

    private final Simulator cluster;
    private final int life;
    private final ArrayDeque<Runnable> unsent = new ArrayDeque<>();
    private long lastArrivalMs;

    /** Makes both ends. */
    SimulatedLink(SimulatedNode node, SimulatedNode peer) {
        this(node, peer, null);
    }

    private SimulatedLink(SimulatedNode node, SimulatedNode peer, @Nullable SimulatedLink other) {
        this.node = node;
        this.cluster = node.cluster;
        this.life = node.life();
        this.other = other != null ? other : new SimulatedLink(peer, node, this);
        this.control = new ControlProtocol(peer.id, node.leaders, this::sendMessage);
    }

    private void sendMessage(PeerMessage.Builder message) {
        PeerMessage sent = message.build();
        send(() -> other.receive(sent));
    }

    private void receive(PeerMessage message) {
        if (!cluster.network.isCurrent(this)) {
            return;
        }
        if (message.hasHeartbeat()) {
            control.onHeartbeat(message.getHeartbeat());
        } else {
            control.onAnnouncements(new ReplicaId(other.node.id, -1), message.getAnnouncements());
        }
    }

    /** Has something run in the process at the other end. */
    void send(Runnable arrival) {
        unsent.addLast(arrival);
        flush();
    }

    /** Returns whether nothing is left to send. */
    boolean flush() {
        while (!unsent.isEmpty() && !cluster.network.isBlocked(node.id, other.node.id)) {
            Runnable arrival = unsent.removeFirst();
            long nowMs = cluster.scheduler.nowMs();
            lastArrivalMs = Math.max(lastArrivalMs, nowMs + cluster.random.nextInt(cluster.network.maxDelayMs + 1));
            cluster.scheduler.after(lastArrivalMs - nowMs, () -> {
                if (other.life == other.node.life()) {
                    other.node.run(arrival);
                }
            });
        }
        return unsent.isEmpty();
    }
}
