package dev.varve.node.kafka.common;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.Polling;
import dev.varve.proto.common.Id;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Protos;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Sends topic commands to the controller, and holds each answer until a client can use the result. */
public record TopicCommands(ServerConfig.TopicPolicy policy, ClusterState cluster, ControllerClient controller) {
    /** For clients that give no timeout, meaning "do not wait for leaders". */
    private static final int DEFAULT_TIMEOUT_MS = 30_000;

    private static final long MAX_LEADER_WAIT_MS = 10_000;
    private static final long POLL_MS = 5;

    /** -1 stands for this node's default. */
    public ControllerCommand.CreateTopic.Builder withDefaults(String name, int partitions, int replicationFactor) {
        return ControllerCommand.CreateTopic.newBuilder()
                .setTopicId(Protos.toProto(Protos.randomId()))
                .setName(name)
                .setPartitions(partitions == -1 ? policy.partitions() : partitions)
                .setReplicationFactor(replicationFactor == -1 ? policy.replicationFactor() : replicationFactor);
    }

    public CompletableFuture<ControllerReply> create(
            ControllerCommand.CreateTopic topic, boolean validateOnly, int timeoutMs) {
        return grow(
                ControllerCommand.newBuilder().setCreateTopic(topic).setValidateOnly(validateOnly),
                topic.getTopicId(),
                0,
                timeoutMs);
    }

    public CompletableFuture<ControllerReply> addPartitions(
            TopicImage topic, int total, List<List<Integer>> placement, boolean validateOnly, int timeoutMs) {
        ControllerCommand.Builder command = ControllerCommand.newBuilder().setValidateOnly(validateOnly);
        command.getAddPartitionsBuilder()
                .setTopicId(Protos.toProto(topic.id()))
                .setTotal(total)
                .addAllPlacement(toProto(placement));
        return grow(command, Protos.toProto(topic.id()), topic.partitions().size(), timeoutMs);
    }

    public CompletableFuture<ControllerReply> delete(TopicImage topic, int timeoutMs) {
        return execute(ControllerCommand.newBuilder().setDeleteTopic(Protos.toProto(topic.id())), timeoutMs);
    }

    public static List<ControllerCommand.Nodes> toProto(List<List<Integer>> placement) {
        return placement.stream()
                .map(nodes -> ControllerCommand.Nodes.newBuilder()
                        .addAllNodeIds(nodes)
                        .build())
                .toList();
    }

    public static CompletableFuture<ControllerReply> refuse(Errors error, String message) {
        return completedFuture(ControllerReply.newBuilder()
                .setErrorCode(error.code())
                .setErrorMessage(message)
                .build());
    }

    public static @Nullable String messageOf(ControllerReply reply) {
        return reply.getErrorCode() == Errors.NONE.code() ? null : reply.getErrorMessage();
    }

    private CompletableFuture<ControllerReply> execute(ControllerCommand.Builder command, int timeoutMs) {
        return controller.execute(command.build(), timeoutMs > 0 ? timeoutMs : DEFAULT_TIMEOUT_MS);
    }

    private CompletableFuture<ControllerReply> grow(
            ControllerCommand.Builder command, Id topicId, int firstNew, int timeoutMs) {
        AtomicInteger unready = new AtomicInteger(firstNew);
        long lastLookNanos = System.nanoTime() + MILLISECONDS.toNanos(Math.min(timeoutMs / 2, MAX_LEADER_WAIT_MS));
        // The partitions exist either way, so running out of time is no error.
        return execute(command, timeoutMs)
                .thenCompose(reply -> Polling.until(
                                () -> reply.getErrorCode() != Errors.NONE.code()
                                        || haveLeaders(Protos.fromProto(topicId), unready),
                                POLL_MS,
                                NANOSECONDS.toMillis(lastLookNanos - System.nanoTime()))
                        .thenApply(led -> reply));
    }

    private boolean haveLeaders(UUID topicId, AtomicInteger unready) {
        TopicImage topic = cluster.image().topic(topicId).orElse(null);
        while (topic != null && topic.hasPartition(unready.get())) {
            if (!isReady(topic, unready.get())) {
                return false;
            }
            unready.incrementAndGet();
        }
        return true;
    }

    /** With no majority of its nodes alive, there is nothing to wait for. */
    private boolean isReady(TopicImage topic, int index) {
        List<Integer> alive =
                topic.nodesOf(index).stream().filter(cluster::isAlive).toList();
        return alive.size() <= topic.nodesOf(index).size() / 2
                || cluster.leaders()
                        .leaderOf(topic.partitionId(index))
                        .filter(announcement -> announcement.inSyncNodes().containsAll(alive))
                        .isPresent();
    }
}
