package dev.varve.node.coordinator.transaction;

import dev.varve.replication.simulation.SimulatedReplicas;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** Carries the requests of clients, coordinators and leaders. It loses some, repeats some, and delivers some seconds late. */
final class SimulatedCalls {
    static final long TIMEOUT_MS = 700;

    int disturbed;

    /** The chance of each fault, for each message. */
    double faultRate;

    private final SimulatedReplicas replicas;
    private final RandomGenerator random;

    SimulatedCalls(SimulatedReplicas replicas) {
        this.replicas = replicas;
        this.random = replicas.random();
    }

    /** Calls {@code replyTo} exactly once: with the first answer, or with {@code onTimeout}. */
    <T> void call(boolean mayRepeat, Supplier<CompletableFuture<T>> request, T onTimeout, Consumer<T> replyTo) {
        CompletableFuture<T> first = new CompletableFuture<>();
        Runnable serve = () -> {
            var unused = request.get().thenAccept(answer -> deliver(() -> first.complete(answer)));
        };
        deliver(serve);
        if (mayRepeat && happens()) {
            replicas.after(random.nextInt(random.nextBoolean() ? 100 : 3000), serve);
        }
        replicas.after(TIMEOUT_MS, () -> first.complete(onTimeout));
        // As an event of its own, since a future would swallow a failed assertion.
        var unused = first.thenAccept(answer -> replicas.after(0, () -> replyTo.accept(answer)));
    }

    private void deliver(Runnable message) {
        if (!happens()) {
            replicas.after(happens() ? random.nextInt(2000) : random.nextInt(3), message);
        }
    }

    private boolean happens() {
        boolean happens = random.nextDouble() < faultRate;
        disturbed += happens ? 1 : 0;
        return happens;
    }
}
