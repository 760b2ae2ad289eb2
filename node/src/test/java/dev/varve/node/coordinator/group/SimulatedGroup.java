package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.CoordinatorSpec;
import dev.varve.node.coordinator.SimulatedCoordinators;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.testing.Images;
import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.simulation.SimulatedReplicas;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.Errors;

/** One group's coordinator on simulated nodes, the network to it, and the record of which member reads which partition. */
final class SimulatedGroup {
    static final String ID = "g";
    static final int SESSION_MS = 6000;
    static final int REBALANCE_MS = 9000;
    static final List<String> TOPICS = List.of("orders", "refunds");
    static final GroupPolicy POLICY = ServerConfig.of(Map.of(
                    "group.consumer.session.timeout.ms",
                    "6000",
                    "group.consumer.heartbeat.interval.ms",
                    "600",
                    "group.consumer.assignment.interval.ms",
                    "300",
                    "group.initial.rebalance.delay.ms",
                    "200"))
            .groups();

    final SimulatedReplicas replicas;
    final SimulatedCoordinators<GroupCoordinatorShard> coordinators;
    final RandomGenerator random;
    MetadataImage image = Images.withTopic(Images.withTopic(MetadataImage.EMPTY, "orders", 7), "refunds", 3);

    /** The chance of each fault, for each message. */
    double faultRate;

    int disturbed;
    int handOvers;

    private final Map<PartitionId, SimulatedConsumer> lastOwners = new HashMap<>();

    SimulatedGroup(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        RetentionPolicy policy = shape.nextBoolean()
                ? RetentionPolicy.KEEP_ALL
                : RetentionPolicy.KEEP_ALL.with(
                        new CompactionPolicy(60_000, shape.nextDouble(), 0, shape.nextInt(800, 3000), 1 << 14));
        replicas = new SimulatedReplicas(
                seed,
                shape.nextInt(8) == 0 ? 1 : 3,
                shape.nextInt(2),
                List.of(SimulatedReplicas.durable(policy, shape.nextInt(2000, 8000))),
                this::onStatus);
        random = replicas.random();
        coordinators = new SimulatedCoordinators<>(replicas, 0, node -> spec());
    }

    CoordinatorSpec<GroupCoordinatorShard> spec() {
        return GroupShardBuilder.spec(
                POLICY,
                () -> image,
                CoordinatorMemory.forGroups(1 << 20, new LimitMonitor()),
                Runnable::run,
                task -> replicas.after(random.nextInt(50), task));
    }

    private void onStatus(int node, int partition, ReplicaStatus status) {
        coordinators.onStatus(node, status);
    }

    boolean disturbs() {
        boolean happens = random.nextDouble() < faultRate;
        disturbed += happens ? 1 : 0;
        return happens;
    }

    /** Calls one of the two exactly once. Either message may be lost, which the caller sees as NETWORK_EXCEPTION. */
    <T> void call(int node, GroupRequest<T> request, int timeoutMs, Consumer<T> onAnswer, Consumer<Errors> onError) {
        CompletableFuture<Runnable> first = new CompletableFuture<>();
        deliver(() -> {
            var unused = coordinators
                    .submit(node, request)
                    .whenComplete((answer, refusal) -> deliver(() -> first.complete(
                            refusal == null
                                    ? () -> onAnswer.accept(answer)
                                    : () -> onError.accept(Errors.forException(refusal)))));
        });
        replicas.after(timeoutMs, () -> first.complete(() -> onError.accept(Errors.NETWORK_EXCEPTION)));
        // As an event of its own, since a future would swallow a failed assertion.
        var unused = first.thenAccept(outcome -> replicas.after(0, outcome));
    }

    private void deliver(Runnable message) {
        if (!disturbs()) {
            replicas.after(random.nextInt(disturbs() ? 300 : 3), message);
        }
    }

    /** An earlier attempt, which arrives when nobody waits for it any more. */
    void deliverLate(int node, GroupRequest<?> request) {
        replicas.after(random.nextInt(3000), () -> {
            var unused = coordinators.submit(node, request);
        });
    }

    void onAcquired(SimulatedConsumer consumer, PartitionId partition) {
        SimulatedConsumer before = lastOwners.put(partition, consumer);
        if (before != null && before != consumer) {
            assertThat(before.reads(partition))
                    .as("at %d ms, %s gets %s while %s has it", replicas.nowMs(), consumer, partition, before)
                    .isFalse();
            handOvers++;
        }
    }

    Set<PartitionId> partitionsOf(Collection<String> topics) {
        return topics.stream()
                .flatMap(name -> image.topic(name).stream())
                .flatMap(topic -> IntStream.range(0, topic.partitions().size()).mapToObj(topic::partitionId))
                .collect(toSet());
    }
}
