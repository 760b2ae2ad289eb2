package dev.varve.node.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.coordinator.transaction.TransactionsTopic;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Polling;
import dev.varve.proto.transactions.AbortProducerReply;
import dev.varve.proto.transactions.AbortProducerRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.storage.producer.KnownProducer;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.Errors;

/**
 * Aborts a transaction that an operator has named by a partition and a producer id, as {@code kafka-transactions.sh abort}
 * does. Kafka writes a marker to that partition alone, which tears the transaction if its producer then commits. Here the
 * transaction's coordinator aborts all of it. Only one that no coordinator knows, which can be left by a forced election,
 * gets a marker directly. Thread-safe.
 */
public record PartitionAborter(MetadataView metadata, LeaderRegistry leaders, RpcClient rpc, MarkerWriter markers) {
    private static final long TIMEOUT_MS = 5000;
    private static final long POLL_MS = 10;

    /** For a replica that leads. The result is one of WriteTxnMarkers' errors. */
    public CompletableFuture<Errors> abort(ReplicaHandle replica, TransactionMarker asked) {
        int leaderEpoch = replica.status().epoch();
        return replica.<List<KnownProducer>>call(Request.ListProducers::new, TIMEOUT_MS)
                .thenCompose(listed -> {
                    KnownProducer producer = listed.stream()
                            .flatMap(List::stream)
                            .filter(each -> each.id() == asked.producerId())
                            .findFirst()
                            .orElse(null);
                    if (listed.isEmpty()) {
                        return completedFuture(Errors.NOT_LEADER_OR_FOLLOWER);
                    } else if (producer != null && asked.producerEpoch() < producer.epoch()) {
                        return completedFuture(Errors.INVALID_PRODUCER_EPOCH);
                    } else if (producer != null && asked.coordinatorEpoch() < producer.coordinatorEpoch()) {
                        return completedFuture(Errors.TRANSACTION_COORDINATOR_FENCED);
                    } else if (producer == null || producer.transactionStart() < 0) {
                        return completedFuture(Errors.NONE);
                    }
                    return askCoordinators(producer.id(), replica.spec().partition())
                            .thenCompose(outcomes -> finish(replica, leaderEpoch, producer, outcomes));
                });
    }

    private CompletableFuture<List<AbortProducerReply.Outcome>> askCoordinators(
            long producerId, PartitionId partition) {
        TopicImage topic = metadata.image().topic(TransactionsTopic.NAME).orElse(null);
        if (topic == null) {
            return completedFuture(List.of(AbortProducerReply.Outcome.UNAVAILABLE));
        }
        AbortProducerRequest request = AbortProducerRequest.newBuilder()
                .setProducerId(producerId)
                .setPartition(Protos.toProto(partition))
                .build();
        return Futures.all(IntStream.range(0, topic.partitions().size())
                .mapToObj(index -> leaders.leaderOf(topic.partitionId(index))
                        .map(found -> rpc.call(
                                found.leader().nodeId(),
                                RpcMethods.ABORT_PRODUCER,
                                request.toBuilder()
                                        .setCoordinatorPartition(index)
                                        .build()))
                        .orElse(completedFuture(AbortProducerReply.getDefaultInstance()))
                        .thenApply(AbortProducerReply::getOutcome)
                        .exceptionally(failure -> AbortProducerReply.Outcome.UNAVAILABLE))
                .toList());
    }

    private CompletableFuture<Errors> finish(
            ReplicaHandle replica, int leaderEpoch, KnownProducer producer, List<AbortProducerReply.Outcome> outcomes) {
        if (outcomes.contains(AbortProducerReply.Outcome.COMMITTING)) {
            return completedFuture(Errors.INVALID_TXN_STATE);
        }
        if (outcomes.contains(AbortProducerReply.Outcome.ABORTING)) {
            // The abort is decided. The wait only lets the operator's next look find it done.
            return Polling.until(
                            () -> replica.status()
                                    .stable()
                                    .holder()
                                    .filter(open -> open.firstOffset() == producer.transactionStart())
                                    .isEmpty(),
                            POLL_MS,
                            TIMEOUT_MS)
                    .thenApply(ended -> Errors.NONE);
        }
        if (!outcomes.stream().allMatch(AbortProducerReply.Outcome.NOT_FOUND::equals)) {
            return completedFuture(Errors.COORDINATOR_NOT_AVAILABLE);
        }
        // The marker keeps the epochs that the partition has, so that it fences no coordinator.
        var marker = new TransactionMarker(producer.id(), producer.epoch(), false, producer.coordinatorEpoch());
        return markers.write(
                        replica.spec().partition(),
                        new MarkerWrite(
                                marker, false, new OffsetAndEpoch(leaderEpoch, producer.transactionStart() + 1)))
                .thenApply(
                        result -> result instanceof MarkerResult.Written ? Errors.NONE : Errors.NOT_LEADER_OR_FOLLOWER);
    }
}
