package dev.varve.storage.segment;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** A whole index file read into memory, for the tools. {@link SparseIndex} has the layout. */
public final class IndexFile {
    /** Far above what {@code segment.index.bytes} is ever set to. */
    private static final int MAX_BYTES = 256 << 20;

    /** {@code key} is a position in the offset index, and a timestamp in the time index. */
    public record Entry(long offset, long key) {}

    private final ByteBuffer bytes;
    private final long baseOffset;
    private final int entryBytes;
    private final int size;

    private IndexFile(ByteBuffer bytes, long baseOffset, int entryBytes) {
        this.bytes = bytes;
        this.baseOffset = baseOffset;
        this.entryBytes = entryBytes;
        // Kafka preallocates an active segment's indexes, which end in zeros until it closes them.
        int end = bytes.limit() / entryBytes * entryBytes;
        while (end > 0 && bytes.getLong(end - entryBytes) == 0 && bytes.getInt(end - Integer.BYTES) == 0) {
            end -= entryBytes;
        }
        this.size = end / entryBytes;
    }

    /** A missing file has no entries. */
    public static IndexFile read(Disk disk, Path directory, long baseOffset, SegmentFile kind) throws IOException {
        Path file = kind.in(directory, baseOffset);
        if (disk.exists(file) && disk.size(file) > MAX_BYTES) {
            throw new DamageException(file, "it is too large to be an index");
        }
        return new IndexFile(
                disk.exists(file) ? disk.readAll(file) : ByteBuffer.allocate(0),
                baseOffset,
                kind == SegmentFile.TIME_INDEX ? SparseIndex.TIME_ENTRY_BYTES : SparseIndex.OFFSET_ENTRY_BYTES);
    }

    public int size() {
        return size;
    }

    public int positionOf(int index) {
        return index * entryBytes;
    }

    public boolean endsInsideAnEntry() {
        return bytes.limit() % entryBytes != 0;
    }

    public Entry get(int index) {
        int at = positionOf(index);
        return entryBytes == SparseIndex.TIME_ENTRY_BYTES
                ? new Entry(baseOffset + bytes.getInt(at + Long.BYTES), bytes.getLong(at))
                : new Entry(baseOffset + bytes.getInt(at), bytes.getInt(at + Integer.BYTES));
    }

    /** For a look-up by the same code that a replica uses. */
    SparseIndex.View view(CachedFile file) {
        return new SparseIndex.View(file, entryBytes, 0, bytes.slice(0, positionOf(size)));
    }
}
