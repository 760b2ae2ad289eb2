package dev.varve.node.management;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.Inspection;
import dev.varve.replication.replica.Outcome;
import dev.varve.replication.replica.Refusal;
import dev.varve.replication.replica.Request;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** Asks this node's replicas about themselves. Thread-safe. */
public record LocalReports(int nodeId, LocalReplicas replicas) {
    static final int MAX_BYTES = 32 << 20;
    private static final long TIMEOUT_MS = 3000;

    /** Never fails: a replica that cannot answer is reported as such. */
    CompletableFuture<InspectResponse> collect(UUID topicId, List<Integer> partitions) {
        List<CompletableFuture<ReplicaReport.Builder>> reports = partitions.stream()
                .map(index -> report(new PartitionId(topicId, index)))
                .toList();
        return CompletableFuture.allOf(reports.toArray(CompletableFuture<?>[]::new))
                .thenApplyAsync(done -> {
                    InspectResponse.Builder all = InspectResponse.newBuilder();
                    for (int i = 0; i < partitions.size(); i++) {
                        all.addReplicas(reports.get(i).join().setNodeId(nodeId).setPartition(partitions.get(i)));
                    }
                    InspectResponse answer = all.build();
                    return answer.getSerializedSize() <= MAX_BYTES
                            ? answer
                            : Reports.problem(nodeId, partitions, "has too much to tell at once; use --partition");
                });
    }

    private CompletableFuture<ReplicaReport.Builder> report(PartitionId partition) {
        ReplicaHandle replica = replicas.find(partition);
        if (replica == null) {
            return completedFuture(ReplicaReport.newBuilder().setProblem("has no such replica yet"));
        }
        CompletableFuture<Outcome<Inspection>> answered = new CompletableFuture<>();
        replica.ask(new Request.Inspect(answered::complete));
        // Encoded off the replica's event loop, for there may be thousands of segments.
        return answered.completeOnTimeout(new Outcome.Refused<>(Refusal.TIMED_OUT), TIMEOUT_MS, MILLISECONDS)
                .thenApplyAsync(outcome -> {
                    if (outcome instanceof Outcome.Done<Inspection> done) {
                        return Reports.toProto(done.value());
                    }
                    return ReplicaReport.newBuilder()
                            .setProblem(
                                    replica.failure().isDone()
                                            ? "has its replica offline: "
                                                    + Failures.describe(
                                                            replica.failure().join())
                                            : "is still opening its replica, or waits for its disk");
                });
    }
}
