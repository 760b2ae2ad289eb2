package dev.varve.node.coordinator.transaction;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** How the transactions that a node has coordinated since its start have ended. Thread-safe. */
public final class TransactionCounters {
    public enum Outcome {
        COMMITTED,
        /** By its producer, by that producer's successor or by an operator. */
        ABORTED,
        TIMED_OUT
    }

    private final Map<Outcome, LongAdder> counts = new EnumMap<>(Outcome.class);

    public TransactionCounters() {
        Arrays.stream(Outcome.values()).forEach(outcome -> counts.put(outcome, new LongAdder()));
    }

    void count(Outcome outcome) {
        requireNonNull(counts.get(outcome)).increment();
    }

    public long of(Outcome outcome) {
        return requireNonNull(counts.get(outcome)).sum();
    }
}
