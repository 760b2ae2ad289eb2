package dev.varve.storage.batch;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.jspecify.annotations.Nullable;

/** Reads the bytes of a batch's records: in place, or through a small decompression window. */
final class RecordInput implements AutoCloseable {
    /** Bounds the work that a stored batch can cause. */
    static final int MAX_DECOMPRESSED_BYTES = 128 << 20;

    /**
     * The lower limit for produced batches, because compaction holds a whole batch in memory. It rises for a batch that
     * is large even when compressed.
     */
    private static final int MAX_VALIDATED_BYTES = 32 << 20;

    private static final int WINDOW_BYTES = 16 << 10;
    private static final ThreadLocal<BufferSupplier> BUFFERS = ThreadLocal.withInitial(BufferSupplier::create);

    private final @Nullable InputStream decompressed;
    private final ByteBuffer window;
    private final int maxBytes;
    private long windowStart;

    RecordInput(Batch batch, int maxBytes) throws InvalidBatchException {
        this.maxBytes = maxBytes;
        if (batch.codec() == CompressionType.NONE.id) {
            decompressed = null;
            window = batch.records();
            return;
        }
        decompressed = Codec.decompressing(batch, BUFFERS.get(), maxBytes);
        window = BUFFERS.get().get(WINDOW_BYTES).limit(0);
    }

    static long maxDecompressedBytesFor(Batch batch) {
        return Math.min(MAX_DECOMPRESSED_BYTES, Math.max(MAX_VALIDATED_BYTES, 4L * batch.sizeInBytes()));
    }

    long consumed() {
        return windowStart + window.position();
    }

    boolean atEnd() throws InvalidBatchException {
        return !window.hasRemaining() && !refill();
    }

    int readVarint() throws InvalidBatchException {
        long value = readZigZag(5);
        if (value != (int) value) {
            throw malformed("a number is out of range");
        }
        return (int) value;
    }

    long readVarlong() throws InvalidBatchException {
        return readZigZag(10);
    }

    void skip(int bytes) throws InvalidBatchException {
        for (int left = bytes; left > 0; ) {
            requireMore();
            int step = Math.min(left, window.remaining());
            window.position(window.position() + step);
            left -= step;
        }
    }

    private long readZigZag(int longest) throws InvalidBatchException {
        long raw = 0;
        for (int i = 0; i < longest; i++) {
            requireMore();
            byte next = window.get();
            raw |= (next & 0x7fL) << (7 * i);
            if (next >= 0) {
                return (raw >>> 1) ^ -(raw & 1);
            }
        }
        throw malformed("a number does not end");
    }

    private void requireMore() throws InvalidBatchException {
        if (atEnd()) {
            throw malformed("the batch ends inside a record");
        }
    }

    @SuppressWarnings("ByteBufferBackingArray") // The supplier hands out whole heap arrays.
    private boolean refill() throws InvalidBatchException {
        if (decompressed == null) {
            return false;
        }
        windowStart += window.limit();
        if (windowStart > maxBytes) {
            throw tooLarge(maxBytes);
        }
        try {
            window.limit(decompressed.readNBytes(window.array(), 0, WINDOW_BYTES))
                    .position(0);
        } catch (IOException | RuntimeException e) {
            throw undecodable(e);
        }
        return window.hasRemaining();
    }

    @Override
    public void close() throws InvalidBatchException {
        if (decompressed != null) {
            BUFFERS.get().release(window);
            try {
                decompressed.close();
            } catch (IOException e) {
                throw undecodable(e);
            }
        }
    }

    static InvalidBatchException malformed(String problem) {
        return new InvalidBatchException(BatchError.INVALID, problem);
    }

    static InvalidBatchException tooLarge(int maxBytes) {
        return new InvalidBatchException(
                BatchError.TOO_LARGE, "the batch decompresses to more than " + (maxBytes >> 20) + " MiB");
    }

    static InvalidBatchException undecodable(Exception cause) {
        return malformed("the records cannot be decompressed: " + cause.getMessage());
    }
}
