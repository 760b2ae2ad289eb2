package dev.varve.replication.peer;

import dev.varve.proto.peer.Heartbeat;
import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.raft.ReplicaId;
import java.util.function.Consumer;

/**
 * One end of a link's control connection: the heartbeats that tell whether the peer is alive, and the exchange of leader
 * announcements. It has no socket, thread or clock, so a node and the simulator run the same rules. For one thread.
 *
 * <p>The node that dialled sends its announcements once all connections of the link are open. The other answers with its
 * own. Each counts its peer as alive from when it has the peer's announcements, until the link closes.
 */
public final class ControlProtocol {
    /** How often {@link #onTimer} is to be called. */
    public static final long HEARTBEAT_MS = 250;

    /** Counted in heartbeats and not by the clock, so that a pause of this process does not make its peers look dead. */
    static final int MAX_MISSED_HEARTBEATS = 4;

    private static final int CONNECT_TIMEOUT_HEARTBEATS = 24;

    private final int peerId;
    private final LeaderRegistry leaders;
    private final Consumer<PeerMessage.Builder> connection;

    /** Whether the peer has this node's leader announcements, and so must get their changes. */
    private boolean announcementsSent;

    private volatile boolean alive;
    private int missedHeartbeats;

    /** {@code connection} sends messages to the peer, in order. */
    public ControlProtocol(int peerId, LeaderRegistry leaders, Consumer<PeerMessage.Builder> connection) {
        this.peerId = peerId;
        this.leaders = leaders;
        this.connection = connection;
    }

    /** For any thread. */
    public boolean isAlive() {
        return alive;
    }

    /** Only at the end that dialled: all connections of the link are open. */
    public void onConnected() {
        sendAnnouncements();
    }

    /** Sends a heartbeat. Returns false instead if the peer has been silent for so long that the link must be closed. */
    public boolean onTimer() {
        if (++missedHeartbeats > (alive ? MAX_MISSED_HEARTBEATS : CONNECT_TIMEOUT_HEARTBEATS)) {
            return false;
        }
        if (alive) {
            connection.accept(PeerMessage.newBuilder().setHeartbeat(Heartbeat.getDefaultInstance()));
        }
        return true;
    }

    /** Only an echo shows that traffic flows both ways. */
    public void onHeartbeat(Heartbeat heartbeat) {
        if (heartbeat.getEcho()) {
            missedHeartbeats = 0;
        } else {
            connection.accept(
                    PeerMessage.newBuilder().setHeartbeat(Heartbeat.newBuilder().setEcho(true)));
        }
    }

    /** {@code peer} is the peer's replica of the metadata. */
    public void onAnnouncements(ReplicaId peer, LeaderAnnouncements announcements) {
        if (alive) {
            leaders.onAnnouncements(peerId, announcements);
            return;
        }
        if (!announcementsSent) {
            sendAnnouncements();
        }
        alive = true;
        missedHeartbeats = 0;
        leaders.onLinkUp(peer, announcements);
    }

    /** Passes on what {@link LeaderRegistry#takeChanges} gave. */
    public void onOwnChanges(LeaderAnnouncements changes) {
        if (announcementsSent) {
            connection.accept(PeerMessage.newBuilder().setAnnouncements(changes));
        }
    }

    /** The peer's announcements end with the link, which starts elections for what it led. */
    public void onClosed() {
        if (alive) {
            alive = false;
            leaders.onLinkDown(peerId);
        }
    }

    private void sendAnnouncements() {
        announcementsSent = true;
        connection.accept(PeerMessage.newBuilder().setAnnouncements(leaders.allOwnAnnouncements()));
    }
}
