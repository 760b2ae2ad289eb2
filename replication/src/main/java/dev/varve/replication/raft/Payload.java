package dev.varve.replication.raft;

import java.nio.ByteBuffer;

/** Record batches in a buffer that may be pooled. Whoever keeps one past a call retains it. */
public interface Payload {
    /** A new view on every call. */
    ByteBuffer bytes();

    int sizeInBytes();

    void retain();

    void release();

    /** A payload that the garbage collector looks after. */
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
