package dev.varve.node.management;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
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
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Sends queries about replicas and faults to any node, this one included. If a node does not answer, only its part of
 * the result is missing. Thread-safe.
 */
public final class ReplicaQueryClient {
    /** Long enough for a node that has just started to catch up with the metadata. */
    public static final long LONG_TIMEOUT_MS = 15_000;

    private static final long POLL_MS = 100;
    private static final int MAX_RUNNING = 16;

    private final RpcClient peers;
    private final Supplier<MetadataImage> image;
    private final ReplicaQueryService local;
    private final Membership membership;
    private final LeaderRegistry leaders;
    private final Semaphore running = new Semaphore(MAX_RUNNING);

    public ReplicaQueryClient(
            RpcClient peers,
            Supplier<MetadataImage> image,
            ReplicaQueryService local,
            Membership membership,
            LeaderRegistry leaders) {
        this.peers = peers;
        this.image = image;
        this.local = local;
        this.membership = membership;
        this.leaders = leaders;
    }

    /** Collects a report from every replica of these partitions. */
    public CompletableFuture<InspectResponse> inspect(
            TopicImage topic, List<Integer> partitions, OptionalLong offset, long timeoutMs) {
        return limited(() -> collectReports(topic, partitions, offset, timeoutMs));
    }

    private CompletableFuture<InspectResponse> collectReports(
            TopicImage topic, List<Integer> partitions, OptionalLong offset, long timeoutMs) {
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
                        .build());
    }

    /** Collects these partitions' history from these nodes. One that holds none of them may have held one, or have faults. */
    public CompletableFuture<HistoryResponse> history(
            TopicImage topic, List<Integer> partitions, Collection<Integer> nodes, long timeoutMs) {
        return limited(() -> collectHistory(topic, partitions, nodes, timeoutMs));
    }

    private CompletableFuture<HistoryResponse> collectHistory(
            TopicImage topic, List<Integer> partitions, Collection<Integer> nodes, long timeoutMs) {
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
                .thenApply(all -> HistoryResponse.newBuilder().addAllNodes(all).build());
    }

    private <T> CompletableFuture<T> limited(Supplier<CompletableFuture<T>> query) {
        if (!running.tryAcquire()) {
            return failedFuture(
                    new IOException("the node is answering " + MAX_RUNNING + " such requests already; try again"));
        }
        return completedFuture(query).thenCompose(Supplier::get).whenComplete((answer, failure) -> running.release());
    }

    /** Continues "node N ...", for a failure of {@link #ask}. */
    public static String whyUnheard(Throwable failure) {
        return failure.getCause() instanceof TimeoutException ? "is running, but does not answer" : "cannot be reached";
    }

    /** Fails with a {@link CompletionException} if the node does not answer. */
    public CompletableFuture<AdminResponse> ask(int node, ManagementMessage.Question question, long timeoutMs) {
        if (node == peers.localNodeId()) {
            return local.answer(question);
        }
        MetadataImage metadata = image.get();
        boolean overPeerLink = metadata.supports(FeatureLevel.QUERIES_OVER_PEER_LINK)
                && !(question.hasFault() && Membership.isNeededBy(metadata));
        return overPeerLink
                // The last stage leaves the thread that all calls share, and wraps a timeout like any other failure.
                ? peers.call(node, RpcMethods.REPLICA_QUERY, question)
                        .orTimeout(timeoutMs, MILLISECONDS)
                        .thenApplyAsync(Function.identity())
                : askOverManagementPlane(node, question, timeoutMs);
    }

    private CompletableFuture<AdminResponse> askOverManagementPlane(
            int node, ManagementMessage.Question question, long timeoutMs) {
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
