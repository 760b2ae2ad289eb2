package dev.varve.node.management;

import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Polling;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.history.HistoryResponse;
import dev.varve.proto.history.NodeHistory;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.LeaderRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Sends queries over the management plane to any node, this one included. If a node does not answer, only its part of
 * the result is missing. Thread-safe.
 */
public final class ReplicaQueryClient {
    /** Long enough for a node that has just started to join the management plane. */
    public static final long LONG_TIMEOUT_MS = 15_000;

    private static final long POLL_MS = 100;
    private static final int MAX_RUNNING = 16;

    private final int nodeId;
    private final ReplicaQueryService local;
    private final Membership membership;
    private final LeaderRegistry leaders;
    private final Semaphore running = new Semaphore(MAX_RUNNING);

    public ReplicaQueryClient(int nodeId, ReplicaQueryService local, Membership membership, LeaderRegistry leaders) {
        this.nodeId = nodeId;
        this.local = local;
        this.membership = membership;
        this.leaders = leaders;
    }

    /** Collects a report from every replica of these partitions. */
    public CompletableFuture<InspectResponse> inspect(
            TopicImage topic, List<Integer> partitions, OptionalLong offset, long timeoutMs) {
        if (!running.tryAcquire()) {
            return tooMany();
        }
        Map<Integer, List<Integer>> byNode = new TreeMap<>();
        partitions.forEach(index -> topic.nodesOf(index)
                .forEach(node -> byNode.computeIfAbsent(node, unused -> new ArrayList<>())
                        .add(index)));
        List<CompletableFuture<InspectResponse>> parts = new ArrayList<>();
        byNode.forEach((node, indexes) -> {
            var question = ManagementMessage.Question.newBuilder()
                    .setTopicId(Protos.toProto(topic.id()))
                    .addAllPartitions(indexes);
            offset.ifPresent(question::setOffset);
            parts.add(ask(node, question.build(), timeoutMs)
                    .handle((answer, failure) -> answer != null && answer.hasInspect()
                            ? answer.getInspect()
                            : ReplicaReportCodec.problem(
                                    node,
                                    indexes,
                                    answer != null ? "cannot answer: " + answer.getError() : whyUnheard(failure))));
        });
        return Futures.all(parts)
                .thenApply(all -> InspectResponse.newBuilder()
                        .addAllReplicas(all.stream()
                                .flatMap(part -> part.getReplicasList().stream())
                                .toList())
                        .build())
                .whenComplete((answer, failure) -> running.release());
    }

    /** Collects these partitions' history from these nodes. One that holds none of them may have held one, or have faults. */
    public CompletableFuture<HistoryResponse> history(
            TopicImage topic, List<Integer> partitions, Collection<Integer> nodes, long timeoutMs) {
        if (!running.tryAcquire()) {
            return tooMany();
        }
        ManagementMessage.Question question = ManagementMessage.Question.newBuilder()
                .setTopicId(Protos.toProto(topic.id()))
                .addAllPartitions(partitions)
                .setHistory(true)
                .build();
        long askedAtMs = System.currentTimeMillis();
        return Futures.all(nodes.stream()
                        .sorted()
                        .map(node -> ask(node, question, timeoutMs).handle((answer, failure) -> {
                            if (answer == null || !answer.hasHistory()) {
                                return NodeHistory.newBuilder()
                                        .setNodeId(node)
                                        .setProblem(
                                                answer == null
                                                        ? whyUnheard(failure)
                                                        : "runs a release that keeps no history")
                                        .build();
                            }
                            // Its clock was read between the question and the answer, so only a time outside them shows
                            // a difference.
                            NodeHistory history = answer.getHistory().getNodes(0);
                            return history.toBuilder()
                                    .setClockAheadMs(history.getNowMs()
                                            - Math.max(
                                                    askedAtMs,
                                                    Math.min(history.getNowMs(), System.currentTimeMillis())))
                                    .build();
                        }))
                        .toList())
                .thenApply(all -> HistoryResponse.newBuilder().addAllNodes(all).build())
                .whenComplete((answer, failure) -> running.release());
    }

    private static <T> CompletableFuture<T> tooMany() {
        return failedFuture(
                new IOException("the node is answering " + MAX_RUNNING + " such requests already; try again"));
    }

    /** Continues "node N ...", for a failure of {@link #ask}. */
    public static String whyUnheard(Throwable failure) {
        return failure.getCause() instanceof TimeoutException
                ? "is running, but does not answer on its cluster.port"
                : "cannot be reached";
    }

    /** Fails with a {@link CompletionException} if the node does not answer. */
    public CompletableFuture<AdminResponse> ask(int node, ManagementMessage.Question question, long timeoutMs) {
        if (node == nodeId) {
            return local.answer(question);
        }
        ReplicaQuery.Start query = new ReplicaQuery.Start(
                node, question, new CompletableFuture<ByteString>().orTimeout(timeoutMs, MILLISECONDS));
        AtomicReference<@Nullable ClusterSystem> askedThrough = new AtomicReference<>();
        var unused = Polling.until(() -> sendIfNeeded(query, askedThrough), POLL_MS, timeoutMs);
        return query.answer().thenApply(answer -> Protos.parse(AdminResponse.parser(), answer));
    }

    /** Sends the query once through each actor system that this node starts. Returns whether the query has ended. */
    private boolean sendIfNeeded(ReplicaQuery.Start query, AtomicReference<@Nullable ClusterSystem> askedThrough) {
        // An injected cut takes down the peer link but not the management plane, so that it can be healed from here.
        if (!query.question().hasFault() && !leaders.livePeers().contains(query.nodeId())) {
            query.answer().completeExceptionally(new IOException("the node is gone"));
        }
        ClusterSystem system = membership.system().orElse(null);
        if (!query.answer().isDone() && system != null && !system.equals(askedThrough.getAndSet(system))) {
            system.ask(query);
        }
        return query.answer().isDone();
    }
}
