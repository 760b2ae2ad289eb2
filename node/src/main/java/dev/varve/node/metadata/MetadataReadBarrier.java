package dev.varve.node.metadata;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.replication.PartitionId;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ConfigFreshness;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * Confirms that this node's metadata image is up to date before a replica deletes anything, much like Raft's ReadIndex.
 * The image is up to date once it has reached the one that {@link ReadQuorum} names. No peer is asked while no
 * replica needs to know. Thread-safe.
 */
public final class MetadataReadBarrier implements ConfigFreshness {
    private static final long VALID_NANOS = MILLISECONDS.toNanos(VALID_MS);
    private static final long ANSWER_MS = 500;
    private static final long RETRY_MS = 250;

    private final MetadataView metadata;
    private final MetadataQuorum quorum;
    private final LeaderRegistry leaders;
    private final RpcClient peers;

    /** At most one for each replica. */
    private final Set<Runnable> waiting = new LinkedHashSet<>();

    private volatile long confirmedNanos = System.nanoTime() - VALID_NANOS;
    private boolean asking;

    public MetadataReadBarrier(MetadataView metadata, MetadataQuorum quorum, LeaderRegistry leaders, RpcClient peers) {
        this.metadata = metadata;
        this.quorum = quorum;
        this.leaders = leaders;
        this.peers = peers;
    }

    @Override
    public boolean isCurrent(UUID topicId, long version, Runnable wake) {
        if (System.nanoTime() - confirmedNanos < VALID_NANOS) {
            // If the version has moved on, the replica's new settings are on their way and will wake it.
            MetadataImage image = metadata.image();
            return image.topic(topicId)
                    .filter(topic -> image.configVersionOf(topic) == version)
                    .isPresent();
        }
        synchronized (this) {
            waiting.add(wake);
            if (asking) {
                return false;
            }
            asking = true;
        }
        ask();
        return false;
    }

    private void ask() {
        long askedNanos = System.nanoTime();
        var unused = askVoters().thenCompose(this::awaitImage).thenAccept(reached -> {
            if (reached) {
                confirm(askedNanos);
            } else {
                ask();
            }
        });
    }

    /** Completes with nothing if too few answers count in time. */
    private CompletableFuture<Optional<ImageVersion>> askVoters() {
        LeaderChangeEntry own = quorum.lastEntry();
        List<ReplicaId> linked = leaders.view(PartitionId.METADATA).learners();
        Map<ReplicaId, ImageProgress> answers = new HashMap<>();
        CompletableFuture<Optional<ImageVersion>> wanted = new CompletableFuture<>();
        for (ReplicaId voter : own.voters()) {
            if (voter.equals(quorum.self()) || linked.contains(voter)) {
                var unused = peers.call(voter.nodeId(), RpcMethods.IMAGE_PROGRESS, Optional.empty())
                        .thenAccept(answer -> {
                            synchronized (answers) {
                                answers.put(voter, answer);
                                ReadQuorum.imageToReach(own, answers)
                                        .ifPresent(image -> wanted.complete(Optional.of(image)));
                            }
                        });
            }
        }
        return wanted.completeOnTimeout(Optional.empty(), ANSWER_MS, MILLISECONDS);
    }

    private CompletableFuture<Boolean> awaitImage(Optional<ImageVersion> wanted) {
        BooleanSupplier reached =
                () -> wanted.isPresent() && !metadata.history().version().isBefore(wanted.get());
        if (reached.getAsBoolean()) {
            return CompletableFuture.completedFuture(true);
        }
        // With no image to wait for, or one of a later era, this is only a pause before the next round.
        long sequenceNr = wanted.filter(
                        image -> image.era() == metadata.history().version().era())
                .map(ImageVersion::sequenceNr)
                .orElse(Long.MAX_VALUE);
        return metadata.reached(sequenceNr, RETRY_MS).thenApply(done -> reached.getAsBoolean());
    }

    private void confirm(long askedNanos) {
        List<Runnable> woken;
        synchronized (this) {
            confirmedNanos = askedNanos;
            asking = false;
            woken = List.copyOf(waiting);
            waiting.clear();
        }
        woken.forEach(Runnable::run);
    }
}
