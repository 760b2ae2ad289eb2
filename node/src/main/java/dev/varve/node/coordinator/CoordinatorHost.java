package dev.varve.node.coordinator;

import dev.varve.replication.replica.ReplicaStatus;
import java.nio.ByteBuffer;
import java.util.UUID;

/**
 * The replica and the clock, as a {@link CoordinatorRuntime} sees them. Loads and appends end later, with a call to
 * the runtime that names the generation which started them.
 */
interface CoordinatorHost<S extends CoordinatorShard> {
    ReplicaStatus status();

    long monotonicMs();

    long wallClockMs();

    default UUID randomUuid() {
        return UUID.randomUUID();
    }

    /** Replays the log up to the status's commit offset. Ends with {@code onLoaded} or {@code onLoadFailed}. */
    void load(long generation, ReplicaStatus status);

    /** Stops the load that is running, if there is one. */
    void cancelLoad();

    /** Appends a batch if the log ends at that offset. Ends with {@code onWriteEnded}. */
    void append(long generation, ByteBuffer batch, long expectedEndOffset);

    /** Ends with {@code onPosted}. Any thread may call it. */
    void post(long generation, CoordinatorRequest<S, ?> request);

    /** Asks for {@code onTimer} at a monotonic time, in place of any earlier request. */
    void wakeAt(long monotonicMs);
}
