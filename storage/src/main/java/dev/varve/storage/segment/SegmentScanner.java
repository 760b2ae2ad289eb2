package dev.varve.storage.segment;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Derives a segment's metadata from its files, and writes nothing. */
public final class SegmentScanner {
    private SegmentScanner() {}

    /**
     * Extends known metadata by scanning the batch headers that follow what it covers. A last batch that is cut short
     * is left out.
     */
    public static SegmentMetadata extend(CachedFile log, Disk disk, SegmentMetadata known, long nextBaseOffset)
            throws IOException {
        SegmentStats stats = new SegmentStats(known);
        BatchScanner scanner = BatchScanner.bulk(log, known.sizeInBytes(), sizeOf(log));
        for (;
                scanner.hasBatch() && (nextBaseOffset >= 0 || scanner.checkHeader() != BadBatch.Kind.CUT_SHORT);
                scanner.advance()) {
            stats.add(scanner.header());
        }
        long lastMs = stats.sizeInBytes > known.sizeInBytes() ? disk.modifiedMs(log.path()) : known.lastArrivalMs();
        return stats.toMetadata(
                known.baseOffset(),
                nextBaseOffset,
                known.sizeInBytes() > 0 ? known.firstArrivalMs() : lastMs,
                lastMs,
                known.rollReason(),
                known.indexes(),
                known.transactions());
    }

    /** The size of the open file, and not of its path, which may belong to a cleaned segment by now. */
    public static int sizeOf(CachedFile log) throws IOException {
        long size;
        try (CachedFile.Lease lease = log.lease()) {
            size = lease.file().size();
        }
        if (size > Integer.MAX_VALUE) {
            throw new DamageException(log.path(), "it is larger than a segment can be");
        }
        return (int) size;
    }

    public static SegmentReader reader(CachedFile log, Disk disk, Path directory, SegmentMetadata metadata)
            throws IOException {
        return new SegmentReader(
                log,
                metadata,
                IndexFile.read(disk, directory, metadata.baseOffset(), SegmentFile.OFFSET_INDEX)
                        .view(log),
                IndexFile.read(disk, directory, metadata.baseOffset(), SegmentFile.TIME_INDEX)
                        .view(log),
                null,
                List.of());
    }
}
