package dev.varve.replication.raft;

import java.nio.ByteBuffer;

/**
 * Record batches in a buffer that may be pooled. It is reference-counted: code that keeps one after a call returns must
 * retain it.
 */
public interface Payload {
    /** A new view on every call. */
    ByteBuffer bytes();

    int sizeInBytes();

    void retain();

    void release();

    /** Wraps a heap buffer, which needs no reference counting. */
    static Payload of(ByteBuffer batches) {
        return new Payload() {
            @Override
            public ByteBuffer bytes() {
                return batches.slice();
            }

            @Override
            public int sizeInBytes() {
                return batches.remaining();
            }

            @Override
            public void retain() {}

            @Override
            public void release() {}
        };
    }
}
