package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.FileFormat;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The writing side of a segment. Its indexes get the very entries that Kafka would give them. */
public final class Segment implements Closeable {
    private static final FileFormat SIDECAR = new FileFormat(0x56534547, 1); // "VSEG"

    private final Disk disk;
    private final Path directory;
    private final long baseOffset;
    private final CachedFile log;
    private final SparseIndex offsetIndex;
    private final SparseIndex timeIndex;

    private long endOffset;
    private long nextBaseOffset;
    private int sizeInBytes;
    private long maxTimestamp;
    private long offsetOfMaxTimestamp;
    private long firstArrivalMs;
    private long lastArrivalMs;
    private int bytesSinceIndexEntry;
    private long lastIndexedTimestamp;
    private RollReason rollReason;

    /** A segment that exists. It counts as empty until it is resumed or replayed. */
    public Segment(FileCache files, Path directory, long baseOffset) {
        this.disk = files.disk();
        this.directory = directory;
        this.baseOffset = baseOffset;
        log = files.file(SegmentFile.LOG.in(directory, baseOffset));
        offsetIndex = new SparseIndex(
                files.file(SegmentFile.OFFSET_INDEX.in(directory, baseOffset)), SparseIndex.OFFSET_ENTRY_BYTES);
        timeIndex = new SparseIndex(
                files.file(SegmentFile.TIME_INDEX.in(directory, baseOffset)), SparseIndex.TIME_ENTRY_BYTES);
        restore(SegmentFacts.empty(baseOffset));
    }

    public static Segment create(FileCache files, Path directory, long baseOffset) throws IOException {
        Segment segment = new Segment(files, directory, baseOffset);
        files.disk().create(segment.path()).close();
        segment.startOver();
        return segment;
    }

    public Path path() {
        return log.path();
    }

    public long baseOffset() {
        return baseOffset;
    }

    public long endOffset() {
        return endOffset;
    }

    public int sizeInBytes() {
        return sizeInBytes;
    }

    public long lastArrivalMs() {
        return lastArrivalMs;
    }

    public SegmentFacts facts() {
        return new SegmentFacts(
                baseOffset,
                endOffset,
                Math.max(endOffset, nextBaseOffset),
                sizeInBytes,
                maxTimestamp,
                offsetOfMaxTimestamp,
                firstArrivalMs,
                lastArrivalMs,
                offsetIndex.entries(),
                timeIndex.entries(),
                bytesSinceIndexEntry,
                lastIndexedTimestamp,
                rollReason);
    }

    public SegmentReader reader() {
        return new SegmentReader(log, facts(), offsetIndex.view(), timeIndex.view());
    }

    public Slice slice(int position, int size, long sliceEndOffset) {
        return new Slice(log, position, size, sliceEndOffset);
    }

    /** Every cause of a roll on an append. Null if the batch fits. */
    public @Nullable RollReason reasonToRollFor(Batch batch, int maxBytes, int maxIndexBytes) {
        if (sizeInBytes == 0) {
            return null;
        }
        if ((long) sizeInBytes + batch.sizeInBytes() > maxBytes) {
            return RollReason.SIZE;
        }
        // The time index keeps one entry free, for the segment's largest timestamp.
        if (offsetIndex.entries() >= maxIndexBytes / SparseIndex.OFFSET_ENTRY_BYTES
                || timeIndex.entries() >= maxIndexBytes / SparseIndex.TIME_ENTRY_BYTES - 1) {
            return RollReason.INDEX_FULL;
        }
        return batch.lastOffset() - baseOffset > Integer.MAX_VALUE ? RollReason.OFFSET_RANGE : null;
    }

    public void append(Batch batch, int indexIntervalBytes, long nowMs) throws IOException {
        log.write(batch.bytes(), sizeInBytes);
        account(batch, indexIntervalBytes, nowMs);
    }

    private void account(Batch batch, int indexIntervalBytes, long arrivalMs) throws IOException {
        if (batch.maxTimestamp() > maxTimestamp) {
            maxTimestamp = batch.maxTimestamp();
            offsetOfMaxTimestamp = batch.lastOffset();
        }
        if (bytesSinceIndexEntry > indexIntervalBytes) {
            offsetIndex.add(batch.lastOffset() - baseOffset, sizeInBytes);
            indexMaxTimestamp();
            bytesSinceIndexEntry = 0;
        }
        if (sizeInBytes == 0) {
            firstArrivalMs = arrivalMs;
        }
        lastArrivalMs = arrivalMs;
        bytesSinceIndexEntry += batch.sizeInBytes();
        sizeInBytes += batch.sizeInBytes();
        endOffset = batch.endOffset();
    }

    private void indexMaxTimestamp() throws IOException {
        if (maxTimestamp > lastIndexedTimestamp) {
            timeIndex.add(maxTimestamp, Math.toIntExact(offsetOfMaxTimestamp - baseOffset));
            lastIndexedTimestamp = maxTimestamp;
        }
    }

    /** Ends the appends. */
    public void finish(RollReason reason) throws IOException {
        finishBefore(endOffset, reason);
    }

    public void finishBefore(long nextBase, RollReason reason) throws IOException {
        nextBaseOffset = nextBase;
        rollReason = reason;
        indexMaxTimestamp();
        writeIndexes();
    }

    public void writeIndexes() throws IOException {
        offsetIndex.writePending();
        timeIndex.writePending();
    }

    /** May run on another thread. */
    public void syncRecords() throws IOException {
        log.sync();
    }

    /** May run on another thread. */
    public void syncIndexes() throws IOException {
        offsetIndex.sync();
        timeIndex.sync();
    }

    /** Writes the sidecar, which vouches that this finished segment is synced. May run on another thread. */
    public void seal() throws IOException {
        ByteBuffer body = ByteBuffer.allocate(SegmentFacts.BYTES);
        facts().writeTo(body);
        disk.replace(sidecarPath(), SIDECAR.wrap(body.flip()));
    }

    public void unseal() throws IOException {
        if (disk.exists(sidecarPath())) {
            disk.delete(sidecarPath());
            disk.syncDirectory(directory);
        }
    }

    public Optional<SegmentFacts> readSidecar() throws IOException {
        Path file = sidecarPath();
        return disk.exists(file)
                ? SIDECAR.unwrap(disk.readAll(file), file).map(SegmentFacts::readFrom)
                : Optional.empty();
    }

    public long fileSize() throws IOException {
        return disk.size(path());
    }

    /** Takes stored facts on trust. Returns false if the indexes are not there to match them. */
    public boolean resume(SegmentFacts facts) throws IOException {
        restore(facts);
        return offsetIndex.resume(disk, facts.offsetIndexEntries()) && timeIndex.resume(disk, facts.timeIndexEntries());
    }

    /** Forgets all that was derived from the records. */
    public void startOver() throws IOException {
        restore(SegmentFacts.empty(baseOffset));
        offsetIndex.startOver(disk);
        timeIndex.startOver(disk);
    }

    /** Checks and indexes the file's batches from the known size up to a position, stopping at a bad one. */
    public Optional<Fault> replay(long limit, int indexIntervalBytes, boolean gapsAllowed, Consumer<Batch> eachHeader)
            throws IOException {
        if (limit > Integer.MAX_VALUE) {
            throw new DamageException(path(), "it is larger than a segment can be");
        }
        long arrivalMs = disk.modifiedMs(path());
        BatchScanner scanner = BatchScanner.bulk(log, sizeInBytes, (int) limit);
        while (sizeInBytes < limit) {
            Fault.Kind wrong = scanner.checkWhole();
            if (wrong != null) {
                return Optional.of(new Fault(wrong, sizeInBytes));
            }
            Batch batch = scanner.peek();
            if (batch.baseOffset() < endOffset
                    || (batch.baseOffset() > endOffset && !gapsAllowed)
                    || batch.baseOffset() - baseOffset > Integer.MAX_VALUE - batch.lastOffsetDelta()) {
                return Optional.of(new Fault(Fault.Kind.WRONG_OFFSET, sizeInBytes));
            }
            account(batch, indexIntervalBytes, arrivalMs);
            eachHeader.accept(batch);
            scanner.advance();
        }
        return Optional.empty();
    }

    /** Durably cuts the file, and leaves the indexes to the caller. */
    public void cutAt(int position) throws IOException {
        log.truncate(position);
        log.sync();
    }

    public void delete() throws IOException {
        close();
        for (SegmentFile file : SegmentFile.values()) {
            disk.delete(file.in(directory, baseOffset));
        }
    }

    @Override
    public void close() throws IOException {
        try (log;
                offsetIndex) {
            timeIndex.close();
        }
    }

    CachedFile file() {
        return log;
    }

    private Path sidecarPath() {
        return SegmentFile.SIDECAR.in(directory, baseOffset);
    }

    private void restore(SegmentFacts facts) {
        endOffset = facts.endOffset();
        nextBaseOffset = facts.nextBaseOffset();
        sizeInBytes = facts.sizeInBytes();
        maxTimestamp = facts.maxTimestamp();
        offsetOfMaxTimestamp = facts.offsetOfMaxTimestamp();
        firstArrivalMs = facts.firstArrivalMs();
        lastArrivalMs = facts.lastArrivalMs();
        bytesSinceIndexEntry = facts.bytesSinceIndexEntry();
        lastIndexedTimestamp = facts.lastIndexedTimestamp();
        rollReason = facts.rollReason();
    }
}
