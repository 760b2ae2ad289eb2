package dev.varve.replication.peer;

import static java.util.Objects.requireNonNull;

import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.peer.Claims;
import dev.varve.proto.peer.LeaderClaim;
import dev.varve.proto.peer.Sightings;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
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
 * Which nodes are alive, and what each of them and this one claims to lead. Elections and Metadata
 * answers both come from here, so a failover needs no controller. Thread-safe.
 */
public final class LeaderRegistry {
    /** Called on the thread that made the change, with no lock held. */
    public interface Listener {
        default void onNodesChanged() {}

        default void onPeerClaimChanged(PartitionId partition) {}

        default void onOwnClaimChanged(PartitionId partition) {}
    }

    private record Peer(ReplicaId metadataReplica, Map<PartitionId, LeaderAnnouncement> claims) {}

    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final Map<Integer, Peer> peers = new TreeMap<>();
    private final Map<PartitionId, LeaderAnnouncement> own = new LinkedHashMap<>();
    private final Set<PartitionId> unsent = new LinkedHashSet<>();
    private Map<Integer, Long> links = Map.of();
    private long linksMade;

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
                own.remove(partition);
            }
            unsent.add(partition);
        }
        listeners.forEach(listener -> listener.onOwnClaimChanged(partition));
    }

    /** The first message for a new link. */
    public synchronized Claims allOwnClaims() {
        return encode(own.keySet());
    }

    /** The next message for all links. */
    public synchronized Claims takeChanges() {
        Claims changes = encode(unsent);
        unsent.clear();
        return changes;
    }

    private Claims encode(Set<PartitionId> partitions) {
        Claims.Builder claims = Claims.newBuilder();
        for (PartitionId partition : partitions) {
            LeaderAnnouncement claim = own.get(partition);
            if (claim != null) {
                claims.addClaimed(claim.toProto());
            } else {
                claims.addWithdrawn(Protos.toProto(partition));
            }
        }
        return claims.build();
    }

    /** A node counts as alive only together with its claims, or its partitions would look leaderless. */
    public void onLinkUp(ReplicaId metadataReplica, Claims claims) {
        synchronized (this) {
            Peer peer = new Peer(metadataReplica, new HashMap<>());
            peers.put(metadataReplica.nodeId(), peer);
            apply(peer, claims);
            Map<Integer, Long> more = new HashMap<>(links);
            more.put(metadataReplica.nodeId(), ++linksMade);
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

    public void onClaims(int nodeId, Claims claims) {
        List<PartitionId> changed;
        synchronized (this) {
            changed = apply(requireNonNull(peers.get(nodeId)), claims);
        }
        changed.forEach(partition -> listeners.forEach(listener -> listener.onPeerClaimChanged(partition)));
    }

    private static List<PartitionId> apply(Peer peer, Claims claims) {
        List<PartitionId> changed = new ArrayList<>();
        for (LeaderClaim encoded : claims.getClaimedList()) {
            LeaderAnnouncement claim =
                    LeaderAnnouncement.fromProto(peer.metadataReplica().nodeId(), encoded);
            peer.claims().put(claim.partition(), claim);
            changed.add(claim.partition());
        }
        for (PartitionRef encoded : claims.getWithdrawnList()) {
            PartitionId partition = Protos.fromProto(encoded);
            peer.claims().remove(partition);
            changed.add(partition);
        }
        return changed;
    }

    /** The other nodes that are alive. */
    public synchronized Set<Integer> livePeers() {
        return links.keySet();
    }

    /** For the {@link IndirectLeaderView} of a peer that cannot hear these nodes. */
    public synchronized Sightings sightingsOf(Collection<Integer> nodeIds) {
        Sightings.Builder sightings = Sightings.newBuilder();
        peers.forEach((nodeId, peer) -> {
            if (nodeIds.contains(nodeId)) {
                Claims.Builder claims = Claims.newBuilder();
                peer.claims().values().forEach(claim -> claims.addClaimed(claim.toProto()));
                sightings.putClaimsByNode(nodeId, claims.build());
            }
        });
        return sightings.build();
    }

    public synchronized ClusterView view(PartitionId partition) {
        Map<ReplicaId, Integer> claims = new LinkedHashMap<>();
        for (Peer peer : peers.values()) {
            LeaderAnnouncement claim = peer.claims().get(partition);
            if (claim != null) {
                claims.put(claim.leader(), claim.epoch());
            }
        }
        // Every node follows the metadata partition, whether it votes there or not.
        List<ReplicaId> learners = partition.equals(PartitionId.METADATA)
                ? peers.values().stream().map(Peer::metadataReplica).toList()
                : List.of();
        return new ClusterView(links, claims, learners);
    }

    /** The claim with the highest epoch, if it is serving. */
    public synchronized Optional<LeaderAnnouncement> leaderOf(PartitionId partition) {
        LeaderAnnouncement highest = own.get(partition);
        for (Peer peer : peers.values()) {
            LeaderAnnouncement claim = peer.claims().get(partition);
            if (claim != null && (highest == null || claim.epoch() > highest.epoch())) {
                highest = claim;
            }
        }
        return Optional.ofNullable(highest).filter(LeaderAnnouncement::serving);
    }

    /** Completes as soon as this node claims nothing. For a node that is stopping. */
    public CompletableFuture<Void> whenLeadingNothing() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Listener check = new Listener() {
            @Override
            public void onOwnClaimChanged(PartitionId partition) {
                if (leadsNothing()) {
                    done.complete(null);
                }
            }
        };
        addListener(check);
        check.onOwnClaimChanged(PartitionId.METADATA);
        return done;
    }

    private synchronized boolean leadsNothing() {
        return own.isEmpty();
    }
}
