package dev.varve.node.coordinator;

import org.apache.kafka.common.record.internal.SimpleRecord;

/** What the runtime gives to a {@link CoordinatorShard}. */
public interface ShardContext {
    /** For timeouts: never goes back. */
    long monotonicMs();

    long wallClockMs();

    /** Adds a record to the batch of the current request or tick. No answer leaves until that batch has committed. */
    void write(SimpleRecord record);
}
