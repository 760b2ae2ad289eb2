package dev.varve.replication.simulator;

import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.function.BooleanSupplier;

/** The simulated clock and event queue: it runs events in order, and jumps the clock to each. */
public final class Scheduler {
    private record Event(long atMs, long sequence, Runnable action) {}

    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::atMs).thenComparingLong(Event::sequence));
    private long nowMs;
    private long scheduled;

    public long nowMs() {
        return nowMs;
    }

    /** A fingerprint of the run: two runs that diverge almost never have the same count. */
    public long eventsScheduled() {
        return scheduled;
    }

    public void after(long delayMs, Runnable action) {
        events.add(new Event(nowMs + Math.max(0, delayMs), scheduled++, action));
    }

    public boolean isQuiet() {
        return events.isEmpty();
    }

    public void advance(long durationMs) {
        runUntil(() -> false, durationMs);
    }

    /** Returns whether the condition came true in time. */
    public boolean runUntil(BooleanSupplier condition, long limitMs) {
        long endMs = nowMs + limitMs;
        int sameInstant = 0;
        while (!condition.getAsBoolean()) {
            if (events.isEmpty() || events.element().atMs() > endMs) {
                nowMs = endMs;
                return false;
            }
            Event next = events.remove();
            sameInstant = next.atMs() == nowMs ? sameInstant + 1 : 0;
            if (sameInstant >= 100_000) {
                throw new IllegalStateException("events run without end, and no time passes");
            }
            nowMs = next.atMs();
            next.action().run();
        }
        return true;
    }
}
