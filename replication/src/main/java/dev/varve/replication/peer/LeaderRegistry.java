package dev.varve.replication.peer;

import static java.util.Objects.requireNonNull;

import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.LedPartition;
import dev.varve.proto.peer.PeerLeaderReport;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Tracks which nodes are alive, and which partitions each of them, this one included, has announced that it leads.
 * Elections and Metadata responses both read it, so a failover needs no controller. Thread-safe.
 */
public final class LeaderRegistry {
    /** Called on the thread that made the change, with no lock held. */
    public interface Listener {
        default void onNodesChanged() {}

        default void onPeerAnnouncementChanged(PartitionId partition) {}

        default void onOwnAnnouncementChanged(PartitionId partition) {}
    }

    private record Peer(ReplicaId metadataReplica, Map<PartitionId, LeaderAnnouncement> announcements) {}

    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final Map<Integer, Peer> peers = new TreeMap<>();
    private final Map<PartitionId, LeaderAnnouncement> own = new LinkedHashMap<>();
    private final Set<PartitionId> unsent = new LinkedHashSet<>();
    private final Set<PartitionId> awaitingSuccessor = new HashSet<>();
    private boolean stopping;
    private Map<Integer, Long> links = Map.of();
    private long linkCount;

    public void addListener(Listener listener) {
        listeners.add(listener);
    }

    /** Follows a local replica's status. */
    public void update(ReplicaSpec replica, ReplicaStatus status) {
        PartitionId partition = replica.partition();
        synchronized (this) {
            if (status.leading()) {
                own.put(
                        partition,
                        new LeaderAnnouncement(
                                partition, replica.self(), status.epoch(), status.serving(), status.inSyncNodes()));
            } else {
                LeaderAnnouncement ended = own.remove(partition);
                // A higher epoch means that another replica is campaigning.
                if (stopping && ended != null && status.epoch() > ended.epoch()) {
                    awaitingSuccessor.add(partition);
                }
            }
            unsent.add(partition);
        }
        listeners.forEach(listener -> listener.onOwnAnnouncementChanged(partition));
    }

    /** The first message for a new link. */
    public synchronized LeaderAnnouncements allOwnAnnouncements() {
        return encode(own.keySet());
    }

    /** The next message for all links. */
    public synchronized LeaderAnnouncements takeChanges() {
        LeaderAnnouncements changes = encode(unsent);
        unsent.clear();
        return changes;
    }

    private LeaderAnnouncements encode(Set<PartitionId> partitions) {
        LeaderAnnouncements.Builder announcements = LeaderAnnouncements.newBuilder();
        for (PartitionId partition : partitions) {
            LeaderAnnouncement announcement = own.get(partition);
            if (announcement != null) {
                announcements.addLed(announcement.toProto());
            } else {
                announcements.addWithdrawn(Protos.toProto(partition));
            }
        }
        return announcements.build();
    }

    /** A node counts as alive only together with its announcements, or its partitions would look leaderless. */
    public void onLinkUp(ReplicaId metadataReplica, LeaderAnnouncements announcements) {
        synchronized (this) {
            Peer peer = new Peer(metadataReplica, new HashMap<>());
            peers.put(metadataReplica.nodeId(), peer);
            apply(peer, announcements);
            Map<Integer, Long> more = new HashMap<>(links);
            more.put(metadataReplica.nodeId(), ++linkCount);
            links = Map.copyOf(more);
        }
        listeners.forEach(Listener::onNodesChanged);
    }

    public void onLinkDown(int nodeId) {
        synchronized (this) {
            peers.remove(nodeId);
            Map<Integer, Long> fewer = new HashMap<>(links);
            fewer.remove(nodeId);
            links = Map.copyOf(fewer);
        }
        listeners.forEach(Listener::onNodesChanged);
    }

    public void onAnnouncements(int nodeId, LeaderAnnouncements announcements) {
        List<PartitionId> changed;
        synchronized (this) {
            changed = apply(requireNonNull(peers.get(nodeId)), announcements);
        }
        changed.forEach(partition -> listeners.forEach(listener -> listener.onPeerAnnouncementChanged(partition)));
    }

    private static List<PartitionId> apply(Peer peer, LeaderAnnouncements announcements) {
        List<PartitionId> changed = new ArrayList<>();
        for (LedPartition encoded : announcements.getLedList()) {
            LeaderAnnouncement announcement =
                    LeaderAnnouncement.fromProto(peer.metadataReplica().nodeId(), encoded);
            peer.announcements().put(announcement.partition(), announcement);
            changed.add(announcement.partition());
        }
        for (PartitionRef encoded : announcements.getWithdrawnList()) {
            PartitionId partition = Protos.fromProto(encoded);
            peer.announcements().remove(partition);
            changed.add(partition);
        }
        return changed;
    }

    /** The other nodes that are alive. */
    public synchronized Set<Integer> livePeers() {
        return links.keySet();
    }

    /** For the {@link IndirectLeaderView} of a peer that cannot reach these nodes. */
    public synchronized PeerLeaderReport leaderReportOf(Collection<Integer> nodeIds) {
        PeerLeaderReport.Builder leaderReport = PeerLeaderReport.newBuilder();
        peers.forEach((nodeId, peer) -> {
            if (nodeIds.contains(nodeId)) {
                LeaderAnnouncements.Builder announcements = LeaderAnnouncements.newBuilder();
                peer.announcements().values().forEach(announcement -> announcements.addLed(announcement.toProto()));
                leaderReport.putByNode(nodeId, announcements.build());
            }
        });
        return leaderReport.build();
    }

    public synchronized ClusterView view(PartitionId partition) {
        Map<ReplicaId, Integer> announcements = new LinkedHashMap<>();
        for (Peer peer : peers.values()) {
            LeaderAnnouncement announcement = peer.announcements().get(partition);
            if (announcement != null) {
                announcements.put(announcement.leader(), announcement.epoch());
            }
        }
        // Every node follows the metadata partition, whether it votes there or not.
        List<ReplicaId> learners = partition.equals(PartitionId.METADATA)
                ? peers.values().stream().map(Peer::metadataReplica).toList()
                : List.of();
        return new ClusterView(links, announcements, learners);
    }

    /** The announcement with the highest epoch, if it is serving. */
    public synchronized Optional<LeaderAnnouncement> leaderOf(PartitionId partition) {
        LeaderAnnouncement highest = own.get(partition);
        for (Peer peer : peers.values()) {
            LeaderAnnouncement announcement = peer.announcements().get(partition);
            if (announcement != null && (highest == null || announcement.epoch() > highest.epoch())) {
                highest = announcement;
            }
        }
        return Optional.ofNullable(highest).filter(LeaderAnnouncement::serving);
    }

    /**
     * For a node that is stopping. Completes when it leads nothing, and each successor that it stepped down for is
     * serving. Until then the successors can use its votes, and its clients learn the new leaders from it.
     */
    public CompletableFuture<Void> whenLeadershipIsTransferred() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Listener check = new Listener() {
            @Override
            public void onOwnAnnouncementChanged(PartitionId partition) {
                onPeerAnnouncementChanged(partition);
            }

            @Override
            public void onPeerAnnouncementChanged(PartitionId partition) {
                if (isTransferred(partition)) {
                    done.complete(null);
                }
            }
        };
        synchronized (this) {
            stopping = true;
        }
        addListener(check);
        check.onOwnAnnouncementChanged(PartitionId.METADATA);
        return done;
    }

    private synchronized boolean isTransferred(PartitionId changed) {
        if (leaderOf(changed).isPresent()) {
            awaitingSuccessor.remove(changed);
        }
        return own.isEmpty() && awaitingSuccessor.isEmpty();
    }
}
