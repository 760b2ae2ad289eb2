package dev.varve.node.management;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.util.Futures;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.Request;
import dev.varve.storage.inspect.OffsetStatus;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.transaction.OpenTransaction;
import java.io.IOException;
import java.util.List;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** Collects a report from each of this node's replicas that a query names. Thread-safe. */
public record ReplicaReportCollector(int nodeId, LocalReplicas replicas) {
    static final int MAX_BYTES = 32 << 20;
    private static final long TIMEOUT_MS = 3000;

    /** Never fails: a replica that cannot answer is reported as such. */
    public CompletableFuture<InspectResponse> collect(ManagementMessage.Question question) {
        UUID topicId = Protos.fromProto(question.getTopicId());
        List<Integer> partitions = question.getPartitionsList();
        OptionalLong offset = question.hasOffset() ? OptionalLong.of(question.getOffset()) : OptionalLong.empty();
        List<CompletableFuture<ReplicaReport.Builder>> reports = partitions.stream()
                .map(index -> report(new PartitionId(topicId, index), offset)
                        .thenCompose(report -> addOpenAtHoles(new PartitionId(topicId, index), report)))
                .toList();
        return Futures.all(reports).thenApplyAsync(done -> {
            InspectResponse.Builder all = InspectResponse.newBuilder();
            for (int i = 0; i < partitions.size(); i++) {
                all.addReplicas(done.get(i).setNodeId(nodeId).setPartition(partitions.get(i)));
            }
            InspectResponse answer = all.build();
            return answer.getSerializedSize() <= MAX_BYTES
                    ? answer
                    : ReplicaReportCodec.problem(nodeId, partitions, "has too much to tell at once; use --partition");
        });
    }

    private CompletableFuture<ReplicaReport.Builder> report(PartitionId partition, OptionalLong offset) {
        ReplicaHandle replica = replicas.find(partition);
        if (replica == null) {
            return completedFuture(ReplicaReport.newBuilder().setProblem("has no such replica yet"));
        }
        // Encoded off the replica's event loop, because there may be thousands of segments.
        return replica.call(Request.Inspect::new, TIMEOUT_MS).thenComposeAsync(description -> {
            if (description.isPresent()) {
                ReplicaReport.Builder report = ReplicaReportCodec.toProto(description.get(), replica.status());
                return offset.isEmpty() && description.get().compactedOffset() == 0
                        ? completedFuture(report)
                        : probe(
                                replica,
                                offset.orElse(description.get().logStart().offset()),
                                report);
            }
            return completedFuture(ReplicaReport.newBuilder()
                    .setProblem(replica.problem()
                            .map(cause -> "has its replica offline: " + Failures.describe(cause))
                            .orElse("is still opening its replica, or waits for its disk")));
        });
    }

    private CompletableFuture<ReplicaReport.Builder> addOpenAtHoles(
            PartitionId partition, ReplicaReport.Builder report) {
        ReplicaHandle replica = replicas.find(partition);
        if (replica == null || report.getHolesCount() == 0) {
            return completedFuture(report);
        }
        return replica.<List<OpenTransaction>>call(Request.FindOpenAtHoles::new, TIMEOUT_MS)
                .thenApply(found -> {
                    found.ifPresent(open -> report.getOpenAtHolesBuilder()
                            .addAllTransactions(open.stream()
                                    .map(ReplicaReportCodec::toProto)
                                    .toList()));
                    return report;
                });
    }

    /** Adds what is stored at the offset. The report is useful without that, so a failed read is left out. */
    private static CompletableFuture<ReplicaReport.Builder> probe(
            ReplicaHandle replica, long offset, ReplicaReport.Builder report) {
        return replica.<FileSlice>call(
                        replyTo -> new Request.Read(offset, OffsetStatus.READ_BYTES, replyTo), TIMEOUT_MS)
                .thenApplyAsync(slice -> {
                    try {
                        return slice.isPresent()
                                ? report.setProbe(ReplicaReportCodec.toProto(OffsetStatus.in(slice.get(), offset)))
                                : report;
                    } catch (IOException e) {
                        return report;
                    }
                });
    }
}
