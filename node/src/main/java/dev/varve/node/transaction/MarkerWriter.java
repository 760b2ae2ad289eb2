package dev.varve.node.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import java.util.concurrent.CompletableFuture;

/** Writes markers to the partitions that this node leads. Thread-safe. */
public record MarkerWriter(LocalReplicas replicas, CoordinatorClient<GroupCoordinatorShard> groups) {
    /** Well within the call's own deadline, so that one stalled partition does not cost the others their answers. */
    private static final int TIMEOUT_MS = 2000;

    /** Never fails. */
    public CompletableFuture<MarkerResult> write(PartitionId partition, MarkerWrite write) {
        ReplicaHandle replica = replicas.find(partition);
        MarkerResult unknown = new MarkerResult.Unknown();
        if (replica == null) {
            return completedFuture(unknown);
        }
        if (replica.spec().topic().equals(OffsetsTopic.NAME)) {
            return groups.askPartition(partition.index(), new GroupRequest.WriteMarker(write))
                    .exceptionally(refusal -> unknown)
                    .completeOnTimeout(unknown, TIMEOUT_MS, MILLISECONDS);
        }
        // The replica's own timer is enough, and is much cheaper than one for each future.
        CompletableFuture<MarkerResult> result = new CompletableFuture<>();
        replica.send(new Request.WriteMarker(
                write,
                TIMEOUT_MS,
                outcome -> result.complete(
                        outcome instanceof ReplicaResult.Done<MarkerResult> done ? done.value() : unknown)));
        return result;
    }
}
