package dev.varve.storage.segment;

import dev.varve.storage.disk.CachedFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.zip.Checksum;

/**
 * Feeds a range of a file to a checksum through a direct buffer, which avoids the second copy that a read into the heap
 * costs. The buffers are pooled, because every verified read of a large batch needs one, and a direct buffer is slow to
 * allocate and is freed only by the collector. Thread-safe.
 */
final class FileChecksum {
    /** Small enough to stay in a core's cache between the read and the sum. */
    private static final int PIECE_BYTES = 128 << 10;

    private static final int MAX_SPARE = 16;
    private static final ArrayDeque<ByteBuffer> SPARE = new ArrayDeque<>();

    private FileChecksum() {}

    static void update(Checksum sum, CachedFile file, int from, int to) throws IOException {
        ByteBuffer piece = take();
        try (CachedFile.Lease lease = file.lease()) {
            for (int at = from; at < to; at += piece.limit()) {
                lease.file().read(piece.clear().limit(Math.min(PIECE_BYTES, to - at)), at);
                sum.update(piece.flip());
            }
        } finally {
            giveBack(piece);
        }
    }

    private static synchronized ByteBuffer take() {
        return SPARE.isEmpty() ? ByteBuffer.allocateDirect(PIECE_BYTES) : SPARE.pop();
    }

    private static synchronized void giveBack(ByteBuffer piece) {
        if (SPARE.size() < MAX_SPARE) {
            SPARE.push(piece);
        }
    }
}
