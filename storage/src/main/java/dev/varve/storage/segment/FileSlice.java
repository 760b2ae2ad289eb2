package dev.varve.storage.segment;

import dev.varve.storage.disk.CachedFile;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A range of a segment file that holds whole batches; like a slice of Kafka's FileRecords.
 *
 * @param endOffset the offset after the last batch
 * @param firstArrivalMs with {@code lastArrivalMs}, the arrival range of the whole segment
 */
public record FileSlice(
        CachedFile file, int position, int sizeInBytes, long endOffset, long firstArrivalMs, long lastArrivalMs) {
    /** Fills a buffer that has exactly {@link #sizeInBytes} remaining. */
    public void copyTo(ByteBuffer target) throws IOException {
        file.read(target, position);
    }

    /** Whether the batches can be read, match their checksums, and follow on from an offset. */
    public boolean isIntact(BatchExpectations expectations, long fromOffset) {
        BatchScanner scanner = BatchScanner.forLookup(file, position, position + sizeInBytes)
                .expecting(expectations, fromOffset, endOffset);
        try {
            while (scanner.hasBatch() && scanner.checkWhole() == null) {
                scanner.advance();
            }
            return !scanner.hasBatch();
        } catch (IOException e) {
            return false;
        }
    }

    public ByteBuffer copy() throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(sizeInBytes);
        copyTo(bytes);
        return bytes.flip();
    }
}
