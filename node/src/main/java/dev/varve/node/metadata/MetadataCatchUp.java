package dev.varve.node.metadata;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares this node's image with its peers', fetches the committed writes that it lacks, and renews its lease. Raft
 * sends only from the leader, so without this a node that is cut off from the leader alone would never hear of a change.
 */
public final class MetadataCatchUp {
    private static final Logger LOG = LoggerFactory.getLogger(MetadataCatchUp.class);

    /** The answer shares its connection with all other calls. */
    private static final int MAX_ANSWER_BYTES = 1 << 20;

    private final int nodeId;
    private final MetadataView metadata;
    private final LeaderRegistry leaders;
    private final RpcClient peers;
    private final Set<Integer> beingAsked = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean fetching = new AtomicBoolean();
    private MetadataLease.State logged = MetadataLease.State.CONFIRMED;

    public MetadataCatchUp(int nodeId, MetadataView metadata, LeaderRegistry leaders, RpcClient peers) {
        this.nodeId = nodeId;
        this.metadata = metadata;
        this.leaders = leaders;
        this.peers = peers;
    }

    /** Answers a peer's {@link RpcMethods#IMAGE_PROGRESS}. For any thread. */
    public static ImageProgress answer(
            Optional<ImageProgress> writesAfter, MetadataView metadata, MetadataQuorum quorum, LocalReplicas replicas) {
        ReplicaStatus status = Optional.ofNullable(replicas.find(PartitionId.METADATA))
                .map(ReplicaHandle::status)
                .orElse(ReplicaStatus.OFFLINE);
        // Described before the image is read, so that the image has at least what this says.
        ImageProgress.Replica replica =
                ReadQuorum.describe(quorum.self(), quorum.lastEntry(), status, metadata.appliedOffset());
        return answer(writesAfter, metadata).toBuilder().setReplica(replica).build();
    }

    static ImageProgress answer(Optional<ImageProgress> writesAfter, MetadataView metadata) {
        // Read before the image, so that the confirmation never applies to a later image than the one that is sent.
        long confirmedAtMs = metadata.confirmedAtMs();
        ImageHistory history = metadata.history();
        ImageProgress.Builder answer = progressOf(history.version());
        if (confirmedAtMs != MetadataLease.NEVER) {
            long nowMs = MetadataView.nowMs();
            answer.setConfirmedMsAgo(nowMs - Math.min(confirmedAtMs, nowMs));
        }
        if (writesAfter.isPresent()) {
            ImageProgress requester = writesAfter.get();
            answer.addAllWrites(history.writesAfter(
                    new ImageVersion(requester.getEra(), requester.getSequenceNr()), MAX_ANSWER_BYTES));
        }
        return answer.build();
    }

    /** To be called about once a second, by one thread. It does not block. */
    public void tick() {
        if (!metadata.ready().isDone()) {
            return;
        }
        if (leads(nodeId)) {
            metadata.lease.confirm(MetadataView.nowMs());
        }
        logChange();
        for (int peer : leaders.livePeers()) {
            if (beingAsked.add(peer)) {
                var unused = compareWith(peer).whenComplete((done, failure) -> beingAsked.remove(peer));
            }
        }
    }

    private CompletableFuture<Void> compareWith(int peer) {
        long askedAtMs = MetadataView.nowMs();
        return peers.call(peer, RpcMethods.IMAGE_PROGRESS, Optional.empty()).thenCompose(progress -> {
            ImageVersion own = metadata.history().version();
            // A node of an older release sends neither an era nor a confirmation. Its answer confirms the image only if
            // it is the leader.
            ImageVersion theirs =
                    new ImageVersion(progress.hasEra() ? progress.getEra() : own.era(), progress.getSequenceNr());
            long confirmedAtMs = progress.hasConfirmedMsAgo()
                    ? askedAtMs - progress.getConfirmedMsAgo()
                    : !progress.hasEra() && leads(peer) ? askedAtMs : MetadataLease.NEVER;
            CompletableFuture<Void> fetched = progress.hasEra() && theirs.era() == own.era() && own.isBefore(theirs)
                    ? fetchFrom(peer, own)
                    : completedFuture(null);
            return fetched.whenComplete((done, failure) -> metadata.lease.onReport(
                    peer, theirs, confirmedAtMs, metadata.history().version(), MetadataView.nowMs()));
        });
    }

    /** Fetches from one peer at a time, since all would send the same writes. */
    private CompletableFuture<Void> fetchFrom(int peer, ImageVersion own) {
        if (fetching.getAndSet(true)) {
            return completedFuture(null);
        }
        return peers.call(
                        peer,
                        RpcMethods.IMAGE_PROGRESS,
                        Optional.of(progressOf(own).build()))
                .thenAcceptAsync(answer -> metadata.onPeersWrites(own.era(), answer.getWritesList()))
                .whenComplete((done, failure) -> fetching.set(false));
    }

    private static ImageProgress.Builder progressOf(ImageVersion version) {
        return ImageProgress.newBuilder().setEra(version.era()).setSequenceNr(version.sequenceNr());
    }

    private boolean leads(int node) {
        return leaders.leaderOf(PartitionId.METADATA)
                .filter(announcement -> announcement.leader().nodeId() == node)
                .isPresent();
    }

    private void logChange() {
        MetadataLease.State state = metadata.leaseState();
        if (state != logged) {
            switch (state) {
                case CONFIRMED -> LOG.info("node {} knows again that its metadata is current", nodeId);
                case UNCONFIRMED ->
                    LOG.warn(
                            "node {} has had no word of the controller for {} s, not even through a peer. Meanwhile it takes no SCRAM logins, and if ACLs are on it serves only super users",
                            nodeId,
                            MetadataLease.DURATION_MS / 1000);
                case BEHIND ->
                    LOG.warn("node {} lacks metadata that a peer has, and serves no clients until it has it", nodeId);
            }
        }
        logged = state;
    }
}
