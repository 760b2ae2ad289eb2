package dev.varve.node.coordinator;

import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.List;
import java.util.UUID;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** What the runtime gives to a {@link CoordinatorShard} of type {@code S}. */
public interface ShardContext<S extends CoordinatorShard> {
    /** For timeouts: never goes back. */
    long monotonicMs();

    long wallClockMs();

    UUID randomUuid();

    /** The leader epoch that the shard runs in, and the offset that its next record will get. */
    OffsetAndEpoch logEnd();

    /** Adds a record to the batch of the current request or tick. No answer leaves until that batch has committed. */
    void write(SimpleRecord record);

    /** The same, but the batch may stay open for this long, for later requests to share it. */
    void writeWithin(SimpleRecord record, long lingerMs);

    /** Writes a batch of a producer's transaction, after the records so far. */
    void writeInTransaction(long producerId, short producerEpoch, List<SimpleRecord> records);

    void writeMarker(TransactionMarker marker);

    /** Gives this shard a request later, unless it has been unloaded by then. Any thread may call it. */
    void post(CoordinatorRequest<S, ?> request);

    /** Like {@link #post}, once all that the current request or tick writes has committed. For the shard's thread. */
    void postWhenCommitted(CoordinatorRequest<S, ?> request);
}
