package dev.varve.storage.segment;

import dev.varve.storage.disk.CachedFile;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Whole batches, as a range of a segment file.
 *
 * @param endOffset the offset after the last batch
 */
public record Slice(CachedFile file, int position, int sizeInBytes, long endOffset) {
    /** Fills a buffer that has exactly {@link #sizeInBytes} remaining. */
    public void copyTo(ByteBuffer target) throws IOException {
        file.read(target, position);
    }

    public ByteBuffer copy() throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(sizeInBytes);
        copyTo(bytes);
        return bytes.flip();
    }
}
