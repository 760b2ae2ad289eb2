package dev.varve.replication.replica;

import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.budget.Throttle;
import java.util.concurrent.Executor;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Everything that a replica needs from outside: clocks, the network and node-wide limits. It calls these on its own
 * thread, except {@link #post}.
 */
public interface ReplicaHost {
    /** For timeouts: never goes back. */
    long monotonicMs();

    /** For timestamps. */
    long wallClockMs();

    RandomGenerator random();

    CleanerPermit cleanerPermit();

    ConfigFreshness configFreshness();

    GroupOffsetCache groupOffsets();

    /** Submits an input to the driver later, on the replica's thread. Called from any thread. */
    void post(ReplicaInput input);

    /** The replica's thread, which others may share. A task runs after what is queued there. */
    Executor loop();

    /** Asks for a {@link ReplicaEvent.Tick} at a monotonic time, and cancels the previous such request. */
    void wakeAt(long monotonicMs);

    ClusterView view();

    /** Sends a message, or drops it if the link is down or full. It retains the payload for as long as it needs it. */
    void send(ReplicaId to, Message message);

    /** Whether the link to this replica's node would take a large message now. */
    boolean hasRoomFor(ReplicaId to);

    /** Paces what is read for replicas that are not yet voters. */
    Throttle throttle();

    TopicCounters counters();

    HeapBudgets heapBudgets();

    /** A writable buffer, which the caller releases. */
    Payload allocate(int bytes);

    void publish(ReplicaStatus status);

    /** The replica has stopped for good and closed its files, after a failure if there is one. */
    void stopped(@Nullable Throwable failure);
}
