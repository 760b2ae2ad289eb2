package dev.varve.replication.replica;

import java.util.concurrent.atomic.AtomicLong;

/** Counts the idempotent producers that all of a node's replicas remember, against what its heap has room for. Thread-safe. */
public final class ProducerRoom {
    /** With as many batches as are ever kept of one. */
    private static final int PRODUCER_BYTES = 1200;

    private final long most;
    private final AtomicLong remembered = new AtomicLong();

    public ProducerRoom(long heapBytes) {
        most = heapBytes / PRODUCER_BYTES;
    }

    void add(int producers) {
        remembered.addAndGet(producers);
    }

    public boolean isFull() {
        return remembered.get() >= most;
    }
}
