package dev.varve.replication.replica;

import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counts what has happened to a topic's replicas on one node, or to all of them. Thread-safe. */
public final class TopicCounters {
    public enum Kind {
        RECORDS_IN,
        BYTES_IN,
        REPLICATION_BYTES_IN,
        BYTES_OUT,
        ELECTIONS_BEGUN,
        ELECTIONS_WON,
        TRUNCATIONS,
        TRUNCATED_RECORDS,
        TRUNCATED_ACKNOWLEDGED_RECORDS,
        SEGMENTS_ROLLED,
        SEGMENTS_DELETED,
        SEGMENTS_REPAIRED
    }

    private final LongAdder[] counts =
            Stream.of(Kind.values()).map(kind -> new LongAdder()).toArray(LongAdder[]::new);
    private final @Nullable TopicCounters whole;

    /** What is added here is added to {@code whole} too. */
    public TopicCounters(@Nullable TopicCounters whole) {
        this.whole = whole;
    }

    @SuppressWarnings("EnumOrdinal") // Nothing outside this array depends on the order.
    private LongAdder counter(Kind kind) {
        return counts[kind.ordinal()];
    }

    public void add(Kind kind, long amount) {
        counter(kind).add(amount);
        if (whole != null) {
            whole.add(kind, amount);
        }
    }

    public long count(Kind kind) {
        return counter(kind).sum();
    }
}
