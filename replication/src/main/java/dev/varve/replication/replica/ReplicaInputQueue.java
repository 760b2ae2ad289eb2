package dev.varve.replication.replica;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The inputs that wait for their turn, which they have to do while the replica is at a barrier.
 *
 * <p>Requests and peer messages are discarded when the queue is full, since their senders retry. The other inputs are
 * never discarded while the replica runs: only a few of each can be outstanding, or their repeats are merged.
 */
public final class ReplicaInputQueue {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaInputQueue.class);

    /** More than a leader sends without an acknowledgement, so that only a hung disk fills the queue. */
    static final int CAPACITY = 4096;

    private final ArrayDeque<ReplicaInput> waiting = new ArrayDeque<>();
    private boolean viewChangeWaits;
    private boolean maintenanceWaits;
    private boolean shedding;
    private boolean closed;

    public void add(ReplicaInput input) {
        if (closed || ((shedding || waiting.size() >= CAPACITY) && isDiscardable(input))) {
            discard(input);
        } else if (!setWaiting(input, true)) {
            waiting.addLast(input);
        }
    }

    /** For a request that has had its turn and was held. It is handled next. */
    public void addFirst(Request request) {
        if (closed || shedding) {
            discard(request);
        } else {
            waiting.addFirst(request);
        }
    }

    @Nullable
    public ReplicaInput poll() {
        ReplicaInput next = waiting.pollFirst();
        if (next != null) {
            setWaiting(next, false);
        }
        return next;
    }

    /** While it is set, the queue discards all that it may, including what it holds already. */
    public void setShedding(boolean shed) {
        shedding = shed;
        for (int left = shed ? waiting.size() : 0; left > 0; left--) {
            add(requireNonNull(poll()));
        }
    }

    /** Discards all inputs, now and from now on. */
    public void close() {
        closed = true;
        while (!waiting.isEmpty()) {
            discard(waiting.removeFirst());
        }
    }

    /** Tracks the inputs whose repeats are merged, and returns whether such a one was waiting. */
    private boolean setWaiting(ReplicaInput input, boolean waits) {
        boolean waited = false;
        if (input instanceof ReplicaEvent.ViewChanged) {
            waited = viewChangeWaits;
            viewChangeWaits = waits;
        } else if (input instanceof ReplicaEvent.Maintain) {
            waited = maintenanceWaits;
            maintenanceWaits = waits;
        }
        return waited;
    }

    private static boolean isDiscardable(ReplicaInput input) {
        return input instanceof Request
                || input instanceof PeerMessage
                || input instanceof ReplicaEvent.YieldToPreferred
                || input instanceof ReplicaEvent.DamageSuspected;
    }

    private static void discard(ReplicaInput input) {
        try {
            input.discard();
        } catch (RuntimeException e) {
            LOG.error(
                    "the sender of a discarded {} has failed", input.getClass().getSimpleName(), e);
        }
    }
}
