package dev.varve.node.util;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Polls a condition until it holds or the deadline passes. */
public final class Polling {
    private Polling() {}

    /** Completes with whether the condition came true in time. It must be quick, and safe on any thread. */
    public static CompletableFuture<Boolean> until(BooleanSupplier condition, long everyMs, long timeoutMs) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        poll(condition, everyMs, System.nanoTime() + MILLISECONDS.toNanos(timeoutMs), done);
        return done;
    }

    private static void poll(
            BooleanSupplier condition, long everyMs, long deadlineNanos, CompletableFuture<Boolean> done) {
        boolean met = condition.getAsBoolean();
        if (met || System.nanoTime() - deadlineNanos >= 0) {
            done.complete(met);
        } else {
            CompletableFuture.delayedExecutor(everyMs, MILLISECONDS, Runnable::run)
                    .execute(() -> poll(condition, everyMs, deadlineNanos, done));
        }
    }
}
