package dev.varve.replication.simulator;

import dev.varve.replication.raft.Payload;
import java.nio.ByteBuffer;

/** A reference-counted buffer, in place of Netty's pooled one, that detects a leak or a use after release. */
final class CountedPayload implements Payload {
    private final SimulatedNode node;
    private final ByteBuffer bytes;
    private int references = 1;

    CountedPayload(SimulatedNode node, ByteBuffer bytes) {
        this.node = node;
        this.bytes = bytes;
        node.buffersHeld++;
    }

    static CountedPayload copyOf(SimulatedNode node, ByteBuffer bytes) {
        return new CountedPayload(node, copy(bytes));
    }

    static ByteBuffer copy(ByteBuffer bytes) {
        return ByteBuffer.allocate(bytes.remaining()).put(bytes.duplicate()).flip();
    }

    @Override
    public ByteBuffer bytes() {
        requireHeld();
        return bytes.slice();
    }

    @Override
    public int sizeInBytes() {
        return bytes.remaining();
    }

    @Override
    public void retain() {
        requireHeld();
        references++;
    }

    @Override
    public void release() {
        requireHeld();
        node.buffersHeld -= --references == 0 ? 1 : 0;
    }

    private void requireHeld() {
        if (references == 0) {
            throw new AssertionError("a buffer was used after its release");
        }
    }
}
