package dev.varve.storage.batch;

import java.nio.ByteBuffer;

/** The snappy library allocates whatever size a block states, so the sizes are checked before it runs. */
final class SnappyBlocks {
    /** The first bytes of xerial framing, which the Java client writes. Other clients send one raw block. */
    private static final long FRAMING_MAGIC = 0x82534e4150505900L;

    private static final int FRAMING_HEADER_BYTES = 16;

    /** Snappy's densest element copies 64 bytes for 3. */
    private static final int MAX_RATIO = 22;

    private SnappyBlocks() {}

    static void checkSizes(ByteBuffer compressed, int maxBytes) throws InvalidBatchException {
        if (!hasFramingAt(compressed, 0)) {
            checkBlock(compressed, maxBytes);
            return;
        }
        for (int at = 0; at < compressed.limit(); ) {
            if (hasFramingAt(compressed, at)) {
                at += FRAMING_HEADER_BYTES;
                continue;
            }
            int room = compressed.limit() - at - Integer.BYTES;
            int length = room < 0 ? -1 : compressed.getInt(at);
            if (length < 0 || length > room) {
                throw RecordInput.malformed("a snappy block runs past the end of the batch");
            }
            checkBlock(compressed.slice(at + Integer.BYTES, length), maxBytes);
            at += Integer.BYTES + length;
        }
    }

    private static boolean hasFramingAt(ByteBuffer bytes, int at) {
        return bytes.limit() - at >= FRAMING_HEADER_BYTES && bytes.getLong(at) == FRAMING_MAGIC;
    }

    private static void checkBlock(ByteBuffer block, int maxBytes) throws InvalidBatchException {
        long stated = 0;
        for (int i = 0; i < Math.min(5, block.limit()); i++) {
            stated |= (block.get(i) & 0x7fL) << (7 * i);
            if (block.get(i) >= 0) {
                break;
            }
        }
        if (stated > (long) block.limit() * MAX_RATIO) {
            throw RecordInput.malformed("a snappy block states a size that it cannot hold");
        }
        if (stated > maxBytes) {
            throw RecordInput.tooLarge(maxBytes);
        }
    }
}
