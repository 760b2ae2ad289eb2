package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.FileRange;
import dev.varve.storage.transaction.AbortedTransaction;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionIndex;
import dev.varve.storage.transaction.TransactionSummary;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Writes and recovers one segment; Kafka's LogSegment. {@link SegmentReader} reads it. The {@code .log} file is record
 * batches end to end, and the indexes get exactly the entries that Kafka would write.
 *
 * <p>Only the {@code .log} file is primary data. A crash may tear its unsynced tail, which recovery truncates, and the
 * indexes are rebuilt from it. A closed segment is <em>sealed</em> once it is synced and its {@link
 * SegmentMetadataFile} is written, and recovery then does not read it.
 */
public final class Segment implements Closeable {

    private final FileCache files;
    private final Disk disk;
    private final Path directory;
    private final long baseOffset;
    private final String stage;
    private final CachedFile log;
    private final SparseIndex offsetIndex;
    private final SparseIndex timeIndex;

    private final TransactionIndex transactions;
    private SegmentStats stats;
    private long nextBaseOffset;
    private long firstArrivalMs;
    private long lastArrivalMs;
    private int bytesSinceIndexEntry;
    private long lastIndexedTimestamp;
    private RollReason rollReason;
    private @Nullable SegmentCorruption corruption;
    private volatile boolean offered;

    /** A segment that exists. It counts as empty until it is resumed or replayed. */
    public Segment(FileCache files, Path directory, long baseOffset) {
        this(files, directory, baseOffset, "");
    }

    private Segment(FileCache files, Path directory, long baseOffset, String stage) {
        this.stage = stage;
        this.files = files;
        this.disk = files.disk();
        this.directory = directory;
        this.baseOffset = baseOffset;
        log = files.file(SegmentFile.LOG.in(directory, baseOffset, stage));
        offsetIndex = new SparseIndex(
                files.file(SegmentFile.OFFSET_INDEX.in(directory, baseOffset, stage)), SparseIndex.OFFSET_ENTRY_BYTES);
        timeIndex = new SparseIndex(
                files.file(SegmentFile.TIME_INDEX.in(directory, baseOffset, stage)), SparseIndex.TIME_ENTRY_BYTES);
        transactions =
                new TransactionIndex(files, () -> SegmentFile.TRANSACTION_INDEX.in(directory, baseOffset, stage));
        restore(SegmentMetadata.empty(baseOffset));
    }

    /** A new segment, at whose start these transactions are open. */
    public static Segment create(FileCache files, Path directory, long baseOffset, OpenTransactions open)
            throws IOException {
        return new Segment(files, directory, baseOffset).createFiles(open);
    }

    /** A new segment under temporary names, for a {@link Swap}. */
    public static Segment stage(FileCache files, Path directory, long baseOffset, OpenTransactions open)
            throws IOException {
        return new Segment(files, directory, baseOffset, Swap.STAGED).createFiles(open);
    }

    /** A staged segment under the names that a {@link Swap} has given it. */
    public static Segment swappedIn(FileCache files, Path directory, SegmentMetadata metadata) throws IOException {
        Segment segment = new Segment(files, directory, metadata.baseOffset());
        if (!segment.resume(metadata)) {
            throw new DamageException(segment.path(), "its indexes are shorter than they were written");
        }
        return segment;
    }

    private Segment createFiles(OpenTransactions open) throws IOException {
        transactions.assumeOpen(open);
        disk.create(path()).close();
        offsetIndex.create(disk);
        timeIndex.create(disk);
        return this;
    }

    public Path path() {
        return log.path();
    }

    public long baseOffset() {
        return baseOffset;
    }

    public long endOffset() {
        return stats.endOffset;
    }

    public int sizeInBytes() {
        return stats.sizeInBytes;
    }

    public long lastArrivalMs() {
        return lastArrivalMs;
    }

    /** Replaces the arrival times that a replay had to estimate with known ones. */
    public void assumeArrival(long firstMs, long lastMs) {
        if (sizeInBytes() > 0) {
            firstArrivalMs = Math.min(firstMs, lastMs);
            lastArrivalMs = lastMs;
        }
    }

    public SegmentMetadata metadata() {
        return stats.toMetadata(
                baseOffset,
                nextBaseOffset,
                firstArrivalMs,
                lastArrivalMs,
                rollReason,
                new SegmentMetadata.Indexes(
                        offsetIndex.entries(), timeIndex.entries(), bytesSinceIndexEntry, lastIndexedTimestamp),
                transactions.summary());
    }

    public TransactionIndex transactions() {
        return transactions;
    }

    /** The transactions that are open at its end. */
    public OpenTransactions openTransactions() {
        return transactions.summary().open();
    }

    public SegmentReader reader(BatchExpectations expectations) {
        return new SegmentReader(
                log,
                metadata(),
                offsetIndex.view(),
                timeIndex.view(),
                expectations,
                corruption == null ? List.of() : corruption.holes());
    }

    public Scrub scrub(BatchExpectations expectations) {
        return new Scrub(
                files,
                directory,
                metadata(),
                offsetIndex.view().written(),
                timeIndex.view().written(),
                expectations);
    }

    public Optional<SegmentCorruption> damage() {
        return Optional.ofNullable(corruption);
    }

    public void setDamage(SegmentCorruption found) {
        corruption = found;
    }

    public FileSlice slice(int position, int size, long sliceEndOffset) {
        return new FileSlice(log, position, size, sliceEndOffset, firstArrivalMs, lastArrivalMs);
    }

    /** Which size limit this batch would exceed, or null if it fits. */
    public @Nullable RollReason reasonToRollFor(Batch batch, int maxBytes, int maxIndexBytes) {
        if (sizeInBytes() == 0) {
            return null;
        }
        if ((long) sizeInBytes() + batch.sizeInBytes() > maxBytes) {
            return RollReason.SIZE;
        }
        // The time index keeps one entry free, for the segment's largest timestamp.
        if (offsetIndex.entries() >= maxIndexBytes / SparseIndex.OFFSET_ENTRY_BYTES
                || timeIndex.entries() >= maxIndexBytes / SparseIndex.TIME_ENTRY_BYTES - 1
                || (batch.isControl() && transactions.summary().aborts() > maxIndexBytes / AbortedTransaction.BYTES)) {
            return RollReason.INDEX_FULL;
        }
        return batch.lastOffset() - baseOffset > Integer.MAX_VALUE ? RollReason.OFFSET_RANGE : null;
    }

    public void append(Batch batch, int indexIntervalBytes, Arrival arrival) throws IOException {
        try {
            log.write(batch.bytes(), sizeInBytes());
        } catch (IOException e) {
            log.truncate(sizeInBytes()); // Or a disk that is merely full would leave a torn tail.
            throw e;
        }

        account(batch, indexIntervalBytes, arrival);
    }

    private void account(Batch batch, int indexIntervalBytes, Arrival arrival) throws IOException {
        int position = sizeInBytes();
        stats.add(batch);
        transactions.add(batch);
        if (bytesSinceIndexEntry > indexIntervalBytes) {
            offsetIndex.add(batch.lastOffset() - baseOffset, position);
            indexMaxTimestamp();
            bytesSinceIndexEntry = 0;
        }
        bytesSinceIndexEntry += batch.sizeInBytes();
        firstArrivalMs = position == 0 ? arrival.firstMs() : firstArrivalMs;
        lastArrivalMs = position == 0 ? arrival.latestMs() : Math.max(lastArrivalMs, arrival.latestMs());
    }

    private void indexMaxTimestamp() throws IOException {
        if (stats.maxTimestamp > lastIndexedTimestamp) {
            timeIndex.add(stats.maxTimestamp, Math.toIntExact(stats.offsetOfMaxTimestamp - baseOffset));
            lastIndexedTimestamp = stats.maxTimestamp;
        }
    }

    /** Ends the appends. */
    public void finish(RollReason reason) throws IOException {
        finishBefore(endOffset(), reason);
    }

    public void finishBefore(long nextBase, RollReason reason) throws IOException {
        nextBaseOffset = nextBase;
        rollReason = reason;
        indexMaxTimestamp();
        writeIndexes();
    }

    /** Ends, syncs and closes a staged segment. */
    public void finishStaged(long nextBase, RollReason reason) throws IOException {
        finishBefore(nextBase, reason);
        syncRecords();
        syncIndexes();
        close();
    }

    public void writeIndexes() throws IOException {
        offsetIndex.writePending();
        timeIndex.writePending();
    }

    /** May run on another thread. */
    public void syncRecords() throws IOException {
        log.sync();
    }

    /**
     * Offers the write-ahead log its bytes from a position on, and returns whether it took them. They may then count as
     * synced without {@link #syncRecords}.
     */
    public boolean offerFrom(int position, Predicate<FileRange> wal) {
        boolean taken = wal.test(new FileRange(log, position, sizeInBytes()));
        if (taken) {
            offered = true;
        }
        return taken;
    }

    public boolean wasOffered() {
        return offered;
    }

    /** Syncs the records that only the write-ahead log may have made durable. May run on another thread. */
    public void syncOfferedRecords() throws IOException {
        if (offered) {
            log.syncIfWritten();
        }
    }

    /** May run on another thread. */
    public void syncIndexes() throws IOException {
        offsetIndex.sync();
        timeIndex.sync();
        transactions.sync();
    }

    /**
     * Writes the {@code .facts} file, which records that this finished segment is synced. May run on another thread.
     */
    public void seal() throws IOException {
        SegmentMetadataFile.write(disk, metadataFilePath(), metadata());
    }

    public void unseal() throws IOException {
        if (disk.exists(metadataFilePath())) {
            disk.delete(metadataFilePath());
            disk.syncDirectory(directory);
        }
    }

    public Optional<SegmentMetadata> readMetadataFile() throws IOException {
        return SegmentMetadataFile.read(disk, metadataFilePath());
    }

    public long fileSize() throws IOException {
        return disk.size(path());
    }

    /**
     * Adopts stored metadata without reading the records. Returns false if the index files are shorter than it says.
     */
    public boolean resume(SegmentMetadata metadata) throws IOException {
        restore(metadata);
        return offsetIndex.resume(disk, metadata.indexes().offsetEntries())
                && timeIndex.resume(disk, metadata.indexes().timeEntries())
                && transactions.resume(metadata.transactions());
    }

    /** Forgets all that was derived from the records. These transactions are open at its start. */
    public void startOver(OpenTransactions open) throws IOException {
        transactions.resume(TransactionSummary.NONE.withOpen(open));
        restore(SegmentMetadata.empty(baseOffset));
        offsetIndex.startOver(disk);
        timeIndex.startOver(disk);
    }

    /**
     * Checks and indexes the file's batches from the known size on, stopping at a bad one.
     *
     * @param eachHeader gets each batch, which is whole only if it is a control batch, and the transactions open before it
     */
    public Optional<BadBatch> replay(
            int indexIntervalBytes,
            BatchExpectations expectations,
            long toOffset,
            BiConsumer<Batch, OpenTransactions> eachHeader)
            throws IOException {
        transactions.deleteIfEmpty();
        Arrival arrival = Arrival.at(disk.modifiedMs(path()));
        BatchScanner scanner = BatchScanner.bulk(log, sizeInBytes(), SegmentScanner.sizeOf(log))
                .expecting(expectations, endOffset(), toOffset);
        for (; scanner.hasBatch(); scanner.advance()) {
            BadBatch.Kind wrong = scanner.checkWhole();
            if (wrong == null && scanner.peek().lastOffset() - baseOffset > Integer.MAX_VALUE) {
                wrong = BadBatch.Kind.WRONG_OFFSET;
            }
            if (wrong != null) {
                return Optional.of(new BadBatch(wrong, sizeInBytes()));
            }
            Batch batch = scanner.peek().isControl() ? scanner.whole() : scanner.peek();
            OpenTransactions before = openTransactions();
            account(batch, indexIntervalBytes, arrival);
            eachHeader.accept(batch, before);
        }
        return Optional.empty();
    }

    /** The hole that begins where a replay has stopped. */
    public Hole holeAtEnd(BatchExpectations expectations, long toOffset) throws IOException {
        return new BatchResync(log, SegmentScanner.sizeOf(log), expectations, toOffset)
                .holeAt(sizeInBytes(), endOffset());
    }

    /** Lets a replay go on after a hole. The records there count as new, so that none expires early. */
    public void skip(Hole hole, String problem) throws IOException {
        long modifiedMs = disk.modifiedMs(path());
        firstArrivalMs = sizeInBytes() == 0 ? modifiedMs : firstArrivalMs;
        lastArrivalMs = Math.max(lastArrivalMs, modifiedMs);
        stats.skip(hole);
        transactions.skipHole();
        List<Hole> holes = new ArrayList<>(corruption == null ? List.of() : corruption.holes());
        holes.add(hole);
        corruption =
                new SegmentCorruption(corruption == null ? problem : corruption.problem(), List.copyOf(holes), true);
    }

    /** Durably cuts the file, and leaves the indexes to the caller. */
    public void cutAt(int position) throws IOException {
        log.truncate(position);
        log.sync();
    }

    public void delete() throws IOException {
        close();
        for (SegmentFile file : SegmentFile.values()) {
            disk.delete(file.in(directory, baseOffset, stage));
        }
    }

    @Override
    public void close() throws IOException {
        try (log;
                offsetIndex;
                transactions) {
            timeIndex.close();
        }
    }

    CachedFile file() {
        return log;
    }

    private Path metadataFilePath() {
        return SegmentFile.METADATA.in(directory, baseOffset, stage);
    }

    private void restore(SegmentMetadata metadata) {
        stats = new SegmentStats(metadata);
        nextBaseOffset = metadata.nextBaseOffset();
        firstArrivalMs = metadata.firstArrivalMs();
        lastArrivalMs = metadata.lastArrivalMs();
        bytesSinceIndexEntry = metadata.indexes().bytesSinceEntry();
        lastIndexedTimestamp = metadata.indexes().lastTimestamp();
        rollReason = metadata.rollReason();
    }
}
