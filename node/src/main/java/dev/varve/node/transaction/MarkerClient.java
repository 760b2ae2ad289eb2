package dev.varve.node.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.coordinator.transaction.MarkerSender;
import dev.varve.node.coordinator.transaction.TransactionPartition;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Polling;
import dev.varve.proto.transactions.MarkersReply;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Sends a transaction's markers, with one call to each node that leads some of its partitions. Thread-safe. */
public record MarkerClient(MetadataView metadata, LeaderRegistry leaders, RpcClient rpc) implements MarkerSender {
    private static final int NO_LEADER = -1;

    /** An election is noticed sooner by polling than by the coordinator's coarse timer. */
    private static final long POLL_MS = 10;

    private static final long MAX_POLL_MS = 500;

    @Override
    public void send(
            Map<TransactionPartition, MarkerWrite> writes, Consumer<Map<TransactionPartition, MarkerResult>> replyTo) {
        byLeader(writes).forEach((nodeId, own) -> {
            if (nodeId != NO_LEADER) {
                call(nodeId, own, replyTo);
                return;
            }
            TransactionPartition first = own.keySet().iterator().next();
            var unused = Polling.until(() -> leaderOf(first) != NO_LEADER || wasDeleted(first), POLL_MS, MAX_POLL_MS)
                    .thenRun(() -> byLeader(own).forEach((elected, led) -> call(elected, led, replyTo)));
        });
    }

    private Map<Integer, Map<TransactionPartition, MarkerWrite>> byLeader(
            Map<TransactionPartition, MarkerWrite> writes) {
        Map<Integer, Map<TransactionPartition, MarkerWrite>> byLeader = new HashMap<>();
        writes.forEach(
                (partition, write) -> byLeader.computeIfAbsent(leaderOf(partition), nodeId -> new LinkedHashMap<>())
                        .put(partition, write));
        return byLeader;
    }

    private int leaderOf(TransactionPartition partition) {
        return leaders.leaderOf(partition.id())
                .map(found -> found.leader().nodeId())
                .orElse(NO_LEADER);
    }

    private boolean wasDeleted(TransactionPartition partition) {
        return metadata.image().wasDeleted(partition.id().topicId(), partition.firstReplicaId());
    }

    private void call(
            int nodeId,
            Map<TransactionPartition, MarkerWrite> writes,
            Consumer<Map<TransactionPartition, MarkerResult>> replyTo) {
        CompletableFuture<MarkersReply> reply = nodeId == NO_LEADER
                ? completedFuture(MarkersReply.getDefaultInstance())
                : rpc.call(nodeId, RpcMethods.WRITE_MARKERS, TransactionProtos.toProto(writes));
        var unused = reply.exceptionally(failure -> MarkersReply.getDefaultInstance())
                .thenAccept(answer -> {
                    Iterator<MarkersReply.Result> answers =
                            answer.getResultsList().iterator();
                    Map<TransactionPartition, MarkerResult> results = new LinkedHashMap<>();
                    for (TransactionPartition partition : writes.keySet()) {
                        MarkerResult result = answers.hasNext()
                                ? TransactionProtos.fromProto(answers.next())
                                : new MarkerResult.Unknown();
                        results.put(partition, wasDeleted(partition) ? new MarkerResult.Written() : result);
                    }
                    replyTo.accept(results);
                });
    }
}
