package dev.varve.node.coordinator.transaction;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.config.TransactionPolicy;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.SimulatedCoordinators;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.coordinator.group.GroupShardBuilder;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.transaction.Enrolments;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.replication.simulation.SimulatedReplicas;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.apache.kafka.common.protocol.Errors;

/** Simulated nodes with both coordinators, and the calls between them and the partitions' leaders. */
final class SimulatedTransactionCluster {
    static final int STATE = 0;
    static final int OFFSETS = 1;

    /** Every transaction writes here, and nothing is removed, so it shows each outcome. It may be buffered. */
    static final int LEDGER = 2;

    static final int COMPACTED = 3;

    /** Its log start keeps rising, also into open transactions. */
    static final int TRIMMED = 4;

    static final int PARTITIONS = 5;

    final SimulatedReplicas replicas;
    final SimulatedCalls calls;
    final SimulatedCoordinators<TransactionCoordinatorShard> coordinators;
    final SimulatedCoordinators<GroupCoordinatorShard> groups;
    final TransactionCounters counters = new TransactionCounters();
    final TransactionHistory history = new TransactionHistory();
    private long lastProducerId;

    SimulatedTransactionCluster(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        ReplicaConfig compacted = SimulatedReplicas.durable(
                RetentionPolicy.KEEP_ALL.with(new CompactionPolicy(
                        shape.nextInt(500, 1500),
                        shape.nextDouble(),
                        0,
                        shape.nextInt(800, 3000),
                        shape.nextBoolean() ? 400 : 1 << 14)),
                shape.nextInt(1024, 4000));
        ReplicaConfig plain = SimulatedReplicas.durable(RetentionPolicy.KEEP_ALL, shape.nextInt(1024, 4000));
        replicas = new SimulatedReplicas(
                seed,
                shape.nextInt(8) == 0 ? 1 : 3,
                shape.nextInt(2),
                List.of(
                        compacted,
                        compacted,
                        shape.nextBoolean() ? SimulatedReplicas.buffered() : plain,
                        compacted,
                        plain),
                this::onStatus);
        calls = new SimulatedCalls(replicas);
        LimitMonitor limits = new LimitMonitor();
        coordinators = new SimulatedCoordinators<>(
                replicas,
                STATE,
                node -> TransactionShardBuilder.spec(
                        new TransactionCoordinatorShard.Services(
                                TransactionPolicy.DEFAULTS,
                                CoordinatorMemory.forTransactions(1 << 20, limits),
                                this::sendMarkers,
                                counters,
                                limits.named("size")),
                        Runnable::run));
        groups = new SimulatedCoordinators<>(
                replicas,
                OFFSETS,
                node -> GroupShardBuilder.spec(
                        GroupPolicy.DEFAULTS,
                        () -> MetadataImage.EMPTY,
                        CoordinatorMemory.forGroups(1 << 20, limits),
                        Runnable::run,
                        Runnable::run));
    }

    private void onStatus(int node, int partition, ReplicaStatus status) {
        // A replica that skips damage below the log start forgets the transactions that began there.
        if (status.serving()
                && status.stable().isKnown()
                && !(partition == TRIMMED && replicas.wasCorrupted(partition))) {
            history.onStableOffset(partition, status.epoch(), status.stable().offset());
        }
        if (partition == STATE) {
            coordinators.onStatus(node, status);
        } else if (partition == OFFSETS) {
            groups.onStatus(node, status);
        }
    }

    static TransactionPartition partition(int index) {
        return new TransactionPartition("orders", SimulatedReplicas.idOf(index), 1);
    }

    long nextProducerId() {
        return ++lastProducerId;
    }

    private void sendMarkers(
            Map<TransactionPartition, MarkerWrite> writes, Consumer<Map<TransactionPartition, MarkerResult>> replyTo) {
        writes.forEach((partition, write) -> {
            int index = partition.id().index();
            int leader = replicas.anyLeaderOf(index);
            calls.call(
                    true,
                    () -> writeMarker(leader, index, write),
                    new MarkerResult.Unknown(),
                    result -> replyTo.accept(Map.of(partition, result)));
        });
    }

    private CompletableFuture<MarkerResult> writeMarker(int node, int partition, MarkerWrite write) {
        if (partition == OFFSETS) {
            return groups.submit(node, new GroupRequest.WriteMarker(write))
                    .exceptionally(refusal -> new MarkerResult.Unknown());
        }
        CompletableFuture<MarkerResult> result = new CompletableFuture<>();
        replicas.send(
                node,
                partition,
                new Request.WriteMarker(
                        write,
                        2000,
                        outcome -> result.complete(
                                outcome instanceof ReplicaResult.Done<MarkerResult> done
                                        ? done.value()
                                        : new MarkerResult.Unknown())));
        return result;
    }

    Enrolment enrolment(String id, ProducerEpoch producer, boolean add, int partition) {
        List<TransactionPartition> asked = List.of(partition(partition));
        TransactionChange change = add
                ? new TransactionChange.AddPartitions(id, producer, asked, Long.MIN_VALUE)
                : new TransactionChange.Verify(id, producer, asked);
        return replyTo -> {
            int coordinator = replicas.anyLeaderOf(STATE);
            calls.call(
                    true,
                    () -> coordinators
                            .submit(coordinator, change)
                            .handle((granted, refusal) -> refusal == null
                                    ? Enrolments.answerOf(Errors.NONE, "", granted.coordinatorEpoch())
                                    : Enrolments.answerOf(Errors.forException(refusal), "", -1)),
                    Enrolments.answerOf(Errors.REQUEST_TIMED_OUT, "", -1),
                    replyTo);
        };
    }
}
