package dev.varve.node.coordinator;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulation.SimulatedReplicas;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;

/** One kind of coordinator on simulated nodes: the real runtime, loader and shard, in place of their actors. */
public final class SimulatedCoordinators<S extends CoordinatorShard> {
    private final SimulatedReplicas replicas;
    private final int partition;
    private final IntFunction<CoordinatorSpec<S>> specs;
    private final Map<Integer, Host> hosts = new HashMap<>();

    /** {@code specs} is called for each start of a node. */
    public SimulatedCoordinators(SimulatedReplicas replicas, int partition, IntFunction<CoordinatorSpec<S>> specs) {
        this.replicas = replicas;
        this.partition = partition;
        this.specs = specs;
    }

    public void onStatus(int node, ReplicaStatus status) {
        CoordinatorRuntime<S> runtime = hostOn(node).runtime;
        if (runtime.isOutOfStepWith(status)) {
            replicas.onNode(node, 0, runtime::onStatusChanged);
        }
    }

    /** The result never completes if the node's process ends first. */
    public <T> CompletableFuture<T> submit(int node, CoordinatorRequest<S, T> request) {
        CompletableFuture<T> reply = new CompletableFuture<>();
        replicas.onNode(node, 0, () -> hostOn(node).runtime.submit(request, reply));
        return reply;
    }

    /** Asks until a coordinator answers. */
    public <T> T ask(CoordinatorRequest<S, T> request) {
        List<T> answers = new ArrayList<>();
        replicas.await("a coordinator answers", () -> {
            var unused = submit(replicas.anyLeaderOf(partition), request).thenAccept(answers::add);
            return !answers.isEmpty();
        });
        return answers.get(0);
    }

    private Host hostOn(int node) {
        return hosts.compute(
                node, (same, host) -> host != null && host.life == replicas.lifeOf(node) ? host : new Host(node));
    }

    private final class Host implements CoordinatorHost<S> {
        final int node;
        final int life;
        final CoordinatorSpec<S> spec;
        final CoordinatorRuntime<S> runtime;
        private CompletableFuture<Void> loading = completedFuture(null);
        private long wakeUps;

        Host(int node) {
            this.node = node;
            life = replicas.lifeOf(node);
            spec = specs.apply(node);
            runtime = new CoordinatorRuntime<>(this, spec.topic(), spec.contents());
        }

        private void later(long delayMs, Runnable input) {
            if (life == replicas.lifeOf(node)) {
                replicas.onNode(node, delayMs, input);
            }
        }

        @Override
        public ReplicaStatus status() {
            return replicas.status(node, partition);
        }

        @Override
        public long monotonicMs() {
            return replicas.nowMs();
        }

        @Override
        public long wallClockMs() {
            return replicas.wallClockMs(node);
        }

        @Override
        public UUID randomUuid() {
            return new UUID(replicas.random().nextLong(), replicas.random().nextLong());
        }

        @Override
        public void load(long generation, ReplicaStatus status) {
            ShardBuilder<S> builder = spec.builders().get();
            loading = ShardLoader.load(
                    request -> replicas.send(node, partition, request), task -> later(1, task), status, builder);
            var unused = loading.whenComplete((done, failure) -> later(0, () -> {
                if (failure == null) {
                    runtime.onLoaded(generation, builder);
                } else {
                    runtime.onLoadFailed(generation, failure);
                }
            }));
        }

        @Override
        public void cancelLoad() {
            loading.cancel(false);
        }

        @Override
        public void append(long generation, ByteBuffer batch, long expectedEndOffset) {
            replicas.send(
                    node,
                    partition,
                    new Request.Produce(
                            Payload.of(batch),
                            true,
                            2000,
                            OptionalLong.of(expectedEndOffset),
                            result -> later(
                                    0,
                                    () -> runtime.onWriteEnded(generation, result instanceof ReplicaResult.Done<?>))));
        }

        @Override
        public void post(long generation, CoordinatorRequest<S, ?> request) {
            later(0, () -> runtime.onPosted(generation, request));
        }

        @Override
        public void wakeAt(long monotonicMs) {
            long wakeUp = ++wakeUps;
            later(monotonicMs - monotonicMs(), () -> {
                if (wakeUp == wakeUps) {
                    runtime.onTimer();
                }
            });
        }
    }
}
