package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Iterates over a file's batches through a window in memory, and checks them. A returned batch is valid until the next
 * call.
 */
public final class BatchScanner {
    /** The default index interval and a header, so that a look-up takes one read. */
    private static final int LOOKUP_WINDOW_BYTES = 4096 + Batch.HEADER_BYTES;

    private static final int BULK_WINDOW_BYTES = 256 << 10;

    private final CachedFile file;
    private final int limit;
    private int windowBytes;
    private ByteBuffer window = ByteBuffer.allocate(0);
    private int windowStart;
    private int position;
    private @Nullable BatchExpectations expectations;
    private long nextOffset;
    private long endOffset = BatchExpectations.UNKNOWN_END;

    private BatchScanner(CachedFile file, int position, int limit, int windowBytes) {
        this.file = file;
        this.position = position;
        this.limit = limit;
        this.windowBytes = windowBytes;
    }

    static BatchScanner forLookup(CachedFile file, int position, int limit) {
        return new BatchScanner(file, position, limit, LOOKUP_WINDOW_BYTES);
    }

    public static BatchScanner bulk(CachedFile file, int position, int limit) {
        return new BatchScanner(file, position, limit, BULK_WINDOW_BYTES);
    }

    /** Also checks the batches' offsets and epochs. They are to run from one offset to another. */
    public BatchScanner expecting(@Nullable BatchExpectations expected, long fromOffset, long toOffset) {
        expectations = expected;
        nextOffset = fromOffset;
        endOffset = toOffset;
        return this;
    }

    /** The end offset of the batch before this one. */
    public long nextOffset() {
        return nextOffset;
    }

    public int position() {
        return position;
    }

    /** Widens the window to this many bytes, at most a bulk scan's, if the current batch is small. */
    void readAhead(int bytes) throws IOException {
        if (header().sizeInBytes() < LOOKUP_WINDOW_BYTES) {
            windowBytes = Math.max(windowBytes, Math.min(bytes, BULK_WINDOW_BYTES));
        }
    }

    public boolean hasBatch() {
        return position < limit;
    }

    public int limit() {
        return limit;
    }

    public void seek(int newPosition) {
        position = newPosition;
    }

    /** Moves to the batch that follows an offset. */
    void seek(int newPosition, long offset) {
        position = newPosition;
        nextOffset = offset;
    }

    public void advance() throws IOException {
        Batch batch = header();
        seek(position + batch.sizeInBytes(), batch.endOffset());
    }

    /** What is wrong with the header here, or null. */
    public BadBatch.@Nullable Kind checkHeader() throws IOException {
        BadBatch.Kind wrong = checkShape();
        return wrong != null ? wrong : checkPlace();
    }

    private BadBatch.@Nullable Kind checkPlace() throws IOException {
        if (expectations == null) {
            return null;
        }
        Batch batch = peek();
        long base = batch.baseOffset();
        boolean follows = base == nextOffset
                || (expectations.gaps() && base > nextOffset && fitsBeforeNext(batch, expectations.gapsBelow()));
        if (!follows
                || batch.endOffset() <= base
                || (endOffset != BatchExpectations.UNKNOWN_END && batch.endOffset() > endOffset)) {
            return BadBatch.Kind.WRONG_OFFSET;
        }
        return expectations.epochs().allow(base, batch.leaderEpoch()) ? null : BadBatch.Kind.WRONG_EPOCH;
    }

    /** After a gap, only what comes next can show that a base offset is wrong. */
    private boolean fitsBeforeNext(Batch batch, long gapsBelow) throws IOException {
        if (endOffset == BatchExpectations.UNKNOWN_END && batch.endOffset() > gapsBelow) {
            return false;
        }
        int next = position + batch.sizeInBytes();
        if (limit - next < Long.BYTES) {
            return endOffset == BatchExpectations.UNKNOWN_END || batch.endOffset() == endOffset;
        }
        long nextBase;
        if (next - windowStart + Long.BYTES <= window.limit()) {
            nextBase = window.getLong(next - windowStart);
        } else {
            ByteBuffer field = ByteBuffer.allocate(Long.BYTES);
            file.read(field, next);
            nextBase = field.getLong(0);
        }
        return nextBase >= batch.endOffset() || nextBase <= nextOffset;
    }

    BadBatch.@Nullable Kind checkShape() throws IOException {
        if (limit - position < Batch.HEADER_BYTES) {
            return BadBatch.Kind.CUT_SHORT;
        }
        Batch header = peek();
        if (!header.hasPlausibleHeader()) {
            return BadBatch.Kind.BAD_HEADER;
        }
        return header.sizeInBytes() > limit - position ? BadBatch.Kind.CUT_SHORT : null;
    }

    /** What is wrong with the batch here, or null. */
    public BadBatch.@Nullable Kind checkWhole() throws IOException {
        BadBatch.Kind wrong = checkShape();
        if (wrong != null) {
            return wrong;
        }
        return computeChecksum() == peek().storedChecksum() ? checkPlace() : BadBatch.Kind.BAD_CHECKSUM;
    }

    /** The checksum of the current batch, which must have passed {@link #checkShape}. */
    int computeChecksum() throws IOException {
        // What lies past the window is not loaded, because a damaged length may claim a gigabyte.
        int from = position + Batch.CHECKSUMMED_FROM;
        int end = position + peek().sizeInBytes();
        int loadedEnd = Math.min(end, windowStart + window.limit());
        CRC32C crc = new CRC32C();
        crc.update(window.slice(from - windowStart, loadedEnd - from));
        if (loadedEnd < end) {
            FileChecksum.update(crc, file, loadedEnd, end);
        }
        return (int) crc.getValue();
    }

    /** The header here, unchecked. */
    Batch peek() throws IOException {
        load(Batch.HEADER_BYTES);
        return new Batch(window, position - windowStart);
    }

    public Batch header() throws IOException {
        require(checkHeader());
        return peek();
    }

    /** The header of the batch here, whose checksum is verified. */
    Batch verifiedHeader() throws IOException {
        require(checkWhole());
        return peek();
    }

    /** The whole batch here, with its checksum verified. */
    public Batch whole() throws IOException {
        return new Batch(bytes(verifiedHeader().sizeInBytes()), 0);
    }

    /** Enough of the batch here to tell what it does to transactions. */
    public Batch headerOrMarker() throws IOException {
        return header().isControl() ? whole() : peek();
    }

    ByteBuffer bytes(int length) throws IOException {
        load(length);
        return window.slice(position - windowStart, length);
    }

    /** The error for a current batch whose records cannot be decoded. */
    public DamageException damage(InvalidBatchException cause) {
        return new DamageException(file.path(), position, String.valueOf(cause.getMessage()));
    }

    private void require(BadBatch.@Nullable Kind wrong) throws DamageException {
        if (wrong != null) {
            throw new BadBatch(wrong, position).asDamage(file.path());
        }
    }

    private void load(int length) throws IOException {
        if (position >= windowStart && position - windowStart + length <= window.limit()) {
            return;
        }
        int size = Math.max(length, Math.min(windowBytes, limit - position));
        window = size <= window.capacity() ? window.clear().limit(size) : ByteBuffer.allocate(size);
        windowStart = position;
        try {
            file.read(window, position);
        } catch (IOException e) {
            window.limit(0);
            throw e;
        }
    }
}
