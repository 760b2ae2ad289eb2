package dev.varve.node.management;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.Leadership;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Gathers what every replica of a topic says of itself. A node that cannot be asked costs only its own part. Thread-safe. */
public final class Inspections {
    /** Long enough for a node that has just started to join the management plane. */
    private static final long TIMEOUT_MS = 15_000;

    private static final long POLL_MS = 100;
    private static final int MAX_RUNNING = 8;

    private final LocalReports local;
    private final Membership membership;
    private final Leadership leadership;
    private final Semaphore running = new Semaphore(MAX_RUNNING);

    public Inspections(LocalReports local, Membership membership, Leadership leadership) {
        this.local = local;
        this.membership = membership;
        this.leadership = leadership;
    }

    public CompletableFuture<InspectResponse> inspect(TopicImage topic, List<Integer> partitions, OptionalLong offset) {
        if (!running.tryAcquire()) {
            return failedFuture(
                    new IOException("the node is answering " + MAX_RUNNING + " such requests already; try again"));
        }
        Map<Integer, List<Integer>> byNode = new TreeMap<>();
        partitions.forEach(index -> topic.nodesOf(index)
                .forEach(node -> byNode.computeIfAbsent(node, unused -> new ArrayList<>())
                        .add(index)));
        CompletableFuture<InspectResponse> all = completedFuture(InspectResponse.getDefaultInstance());
        for (Map.Entry<Integer, List<Integer>> node : byNode.entrySet()) {
            var question = ManagementMessage.Question.newBuilder()
                    .setTopicId(Protos.toProto(topic.id()))
                    .addAllPartitions(node.getValue());
            offset.ifPresent(question::setOffset);
            CompletableFuture<InspectResponse> part = node.getKey() == local.nodeId()
                    ? local.collect(question.build())
                    : ask(node.getKey(), question.build());
            all = all.thenCombine(
                    part,
                    (gathered, more) -> gathered.toBuilder().mergeFrom(more).build());
        }
        return all.whenComplete((answer, failure) -> running.release());
    }

    private CompletableFuture<InspectResponse> ask(int nodeId, ManagementMessage.Question question) {
        List<Integer> partitions = question.getPartitionsList();
        Inquiry.Start inquiry = new Inquiry.Start(
                nodeId, question, new CompletableFuture<ByteString>().orTimeout(TIMEOUT_MS, MILLISECONDS));
        pursue(inquiry, null);
        return inquiry.answer().handle((answer, failure) -> {
            try {
                return answer != null
                        ? InspectResponse.parseFrom(answer)
                        : Reports.problem(
                                nodeId,
                                partitions,
                                failure instanceof TimeoutException
                                        ? "is running, but cannot be reached on its cluster.port"
                                        : "cannot be reached");
            } catch (InvalidProtocolBufferException e) {
                return Reports.problem(nodeId, partitions, "sent a malformed answer");
            }
        });
    }

    /** Asks again if this node's actor system is replaced, and gives up as soon as the peer link says that the node is gone. */
    private void pursue(Inquiry.Start inquiry, @Nullable ClusterSystem askedThrough) {
        if (!leadership.livePeers().contains(inquiry.nodeId())) {
            inquiry.answer().completeExceptionally(new IOException("the node is gone"));
        }
        if (inquiry.answer().isDone()) {
            return;
        }
        ClusterSystem system = membership.system().orElse(null);
        if (system != null && !system.equals(askedThrough)) {
            system.ask(inquiry);
        }
        CompletableFuture.delayedExecutor(POLL_MS, MILLISECONDS, Runnable::run).execute(() -> pursue(inquiry, system));
    }
}
