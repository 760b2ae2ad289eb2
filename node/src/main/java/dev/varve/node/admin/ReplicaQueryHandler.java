package dev.varve.node.admin;

import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.CompletableFuture.supplyAsync;

import com.google.protobuf.ByteString;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.management.ReplicaQueryService;
import dev.varve.node.management.ReplicaReportCollector;
import dev.varve.node.report.segment.LookUp;
import dev.varve.node.report.segment.SegmentPage;
import dev.varve.node.util.Json;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.console.SegmentQuery;
import dev.varve.proto.history.HistoryResponse;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.Request;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.inspect.Segments;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;

/**
 * Answers for this node: replica reports, histories, segment queries and injected faults. Thread-safe.
 */
public record ReplicaQueryHandler(
        ReplicaReportCollector reports, FaultInjector injector, HistoryReader history, Executor readers)
        implements ReplicaQueryService {
    private static final long REPLICA_TIMEOUT_MS = 2000;

    @Override
    public CompletableFuture<AdminResponse> answer(ManagementMessage.Question question) {
        AdminResponse.Builder answer = AdminResponse.newBuilder();
        if (question.getHistory()) {
            return supplyAsync(
                    () -> answer.setHistory(HistoryResponse.newBuilder()
                                    .addNodes(history.read(
                                            Protos.fromProto(question.getTopicId()),
                                            Set.copyOf(question.getPartitionsList()))))
                            .build(),
                    readers);
        }
        return (question.hasFault()
                        ? injector.handle(question.getFault()).thenApply(answer::setFault)
                        : question.hasSegmentQuery()
                                ? querySegments(question).thenApply(answer::setSegmentQuery)
                                : reports.collect(question).thenApply(answer::setInspect))
                .exceptionally(failure -> answer.setError(Failures.describe(failure)))
                .thenApply(AdminResponse.Builder::build);
    }

    private CompletableFuture<ByteString> querySegments(ManagementMessage.Question question) {
        ReplicaHandle replica = reports.replicas()
                .find(new PartitionId(Protos.fromProto(question.getTopicId()), question.getPartitions(0)));
        if (replica == null) {
            return failedFuture(new IOException("node " + reports.nodeId() + " has no replica of this partition"));
        }
        return replica.call(Request.ListSegments::new, REPLICA_TIMEOUT_MS)
                .thenApplyAsync(
                        found -> {
                            try {
                                Segments log = found.orElseThrow(() ->
                                        new IOException("the replica on node " + reports.nodeId() + " is offline"));
                                return ByteString.copyFrom(Json.line(run(
                                        log,
                                        question.getSegmentQuery(),
                                        replica.status().logStart())));
                            } catch (IOException e) {
                                throw new CompletionException(
                                        CachedFile.wasClosed(e)
                                                ? new IOException("the segment has just been deleted or compacted")
                                                : e);
                            }
                        },
                        readers);
    }

    private Object run(Segments log, SegmentQuery query, long logStart) throws IOException {
        if (!query.hasPage()) {
            return query.hasLocateTime()
                    ? LookUp.ofTime(log, query.getLocateTime(), logStart)
                    : LookUp.ofOffset(log, query.getLocateOffset(), logStart);
        }
        long base = query.getPage().getSegment();
        if (!log.baseOffsets().contains(base)) {
            throw new IOException("node %d has no segment that begins at offset %d".formatted(reports.nodeId(), base));
        }
        // What is below the log start is deleted as far as any reader is concerned.
        return SegmentPage.of(
                log.reader(log.metadata(base)),
                Math.max(logStart, query.getPage().getFromOffset()));
    }
}
