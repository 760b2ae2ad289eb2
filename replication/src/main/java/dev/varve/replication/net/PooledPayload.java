package dev.varve.replication.net;

import dev.varve.replication.raft.Payload;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;

/** Batches inside a pooled buffer, which goes back to its pool after their last release. */
public final class PooledPayload implements Payload {
    private final ByteBuffer batches;
    private final Runnable returnToPool;
    private final AtomicInteger references = new AtomicInteger(1);

    public PooledPayload(ByteBuffer batches, Runnable returnToPool) {
        this.batches = batches;
        this.returnToPool = returnToPool;
    }

    @Override
    public ByteBuffer bytes() {
        return batches.slice();
    }

    @Override
    public int sizeInBytes() {
        return batches.remaining();
    }

    @Override
    public void retain() {
        references.incrementAndGet();
    }

    @Override
    public void release() {
        if (references.decrementAndGet() == 0) {
            returnToPool.run();
        }
    }
}
