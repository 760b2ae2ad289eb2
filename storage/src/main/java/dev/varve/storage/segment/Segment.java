package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The writing side of a segment. Its indexes get the very entries that Kafka would give them. */
public final class Segment implements Closeable {

    private final FileCache files;
    private final Disk disk;
    private final Path directory;
    private final long baseOffset;
    private final String stage;
    private final CachedFile log;
    private final SparseIndex offsetIndex;
    private final SparseIndex timeIndex;

    private Contents contents;
    private long nextBaseOffset;
    private long firstArrivalMs;
    private long lastArrivalMs;
    private int bytesSinceIndexEntry;
    private long lastIndexedTimestamp;
    private RollReason rollReason;
    private @Nullable Damage damage;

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
        restore(SegmentFacts.empty(baseOffset));
    }

    public static Segment create(FileCache files, Path directory, long baseOffset) throws IOException {
        return new Segment(files, directory, baseOffset).createFiles();
    }

    /** A new segment under temporary names, for a {@link Swap}. */
    public static Segment stage(FileCache files, Path directory, long baseOffset) throws IOException {
        return new Segment(files, directory, baseOffset, Swap.STAGED).createFiles();
    }

    /** A staged segment under the names that a {@link Swap} has given it. */
    public static Segment swappedIn(FileCache files, Path directory, SegmentFacts facts) throws IOException {
        Segment segment = new Segment(files, directory, facts.baseOffset());
        if (!segment.resume(facts)) {
            throw new DamageException(segment.path(), "its indexes are shorter than they were written");
        }
        return segment;
    }

    private Segment createFiles() throws IOException {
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
        return contents.endOffset;
    }

    public int sizeInBytes() {
        return contents.sizeInBytes;
    }

    public long lastArrivalMs() {
        return lastArrivalMs;
    }

    /** Puts what is known of the arrivals in place of what a replay had to guess. */
    public void assumeArrival(long firstMs, long lastMs) {
        if (sizeInBytes() > 0) {
            firstArrivalMs = Math.min(firstMs, lastMs);
            lastArrivalMs = lastMs;
        }
    }

    public SegmentFacts facts() {
        return contents.toFacts(
                baseOffset,
                nextBaseOffset,
                firstArrivalMs,
                lastArrivalMs,
                rollReason,
                new SegmentFacts.Indexes(
                        offsetIndex.entries(), timeIndex.entries(), bytesSinceIndexEntry, lastIndexedTimestamp));
    }

    public SegmentReader reader(Placing placing) {
        return new SegmentReader(
                log,
                facts(),
                offsetIndex.view(),
                timeIndex.view(),
                placing,
                damage == null ? List.of() : damage.holes());
    }

    public Scrub scrub(Placing placing) {
        return new Scrub(
                files,
                directory,
                facts(),
                offsetIndex.view().written(),
                timeIndex.view().written(),
                placing);
    }

    public Optional<Damage> damage() {
        return Optional.ofNullable(damage);
    }

    public void setDamage(Damage found) {
        damage = found;
    }

    public Slice slice(int position, int size, long sliceEndOffset) {
        return new Slice(log, position, size, sliceEndOffset, firstArrivalMs, lastArrivalMs);
    }

    /** What the files' own limits say to an append. Null if the batch fits. */
    public @Nullable RollReason reasonToRollFor(Batch batch, int maxBytes, int maxIndexBytes) {
        if (sizeInBytes() == 0) {
            return null;
        }
        if ((long) sizeInBytes() + batch.sizeInBytes() > maxBytes) {
            return RollReason.SIZE;
        }
        // The time index keeps one entry free, for the segment's largest timestamp.
        if (offsetIndex.entries() >= maxIndexBytes / SparseIndex.OFFSET_ENTRY_BYTES
                || timeIndex.entries() >= maxIndexBytes / SparseIndex.TIME_ENTRY_BYTES - 1) {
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
        contents.add(batch);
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
        if (contents.maxTimestamp > lastIndexedTimestamp) {
            timeIndex.add(contents.maxTimestamp, Math.toIntExact(contents.offsetOfMaxTimestamp - baseOffset));
            lastIndexedTimestamp = contents.maxTimestamp;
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

    /** May run on another thread. */
    public void syncIndexes() throws IOException {
        offsetIndex.sync();
        timeIndex.sync();
    }

    /** Writes the sidecar, which vouches that this finished segment is synced. May run on another thread. */
    public void seal() throws IOException {
        Sidecar.write(disk, sidecarPath(), facts());
    }

    public void unseal() throws IOException {
        if (disk.exists(sidecarPath())) {
            disk.delete(sidecarPath());
            disk.syncDirectory(directory);
        }
    }

    public Optional<SegmentFacts> readSidecar() throws IOException {
        return Sidecar.read(disk, sidecarPath());
    }

    public long fileSize() throws IOException {
        return disk.size(path());
    }

    /** Takes stored facts on trust. Returns false if the indexes are not there to match them. */
    public boolean resume(SegmentFacts facts) throws IOException {
        restore(facts);
        return offsetIndex.resume(disk, facts.indexes().offsetEntries())
                && timeIndex.resume(disk, facts.indexes().timeEntries());
    }

    /** Forgets all that was derived from the records. */
    public void startOver() throws IOException {
        restore(SegmentFacts.empty(baseOffset));
        offsetIndex.startOver(disk);
        timeIndex.startOver(disk);
    }

    /** Checks and indexes the file's batches from the known size on, stopping at a bad one. */
    public Optional<Fault> replay(int indexIntervalBytes, Placing placing, long toOffset, Consumer<Batch> eachHeader)
            throws IOException {
        Arrival arrival = Arrival.at(disk.modifiedMs(path()));
        BatchScanner scanner =
                BatchScanner.bulk(log, sizeInBytes(), Survey.sizeOf(log)).expecting(placing, endOffset(), toOffset);
        for (; scanner.hasBatch(); scanner.advance()) {
            Fault.Kind wrong = scanner.checkWhole();
            if (wrong == null && scanner.peek().lastOffset() - baseOffset > Integer.MAX_VALUE) {
                wrong = Fault.Kind.WRONG_OFFSET;
            }
            if (wrong != null) {
                return Optional.of(new Fault(wrong, sizeInBytes()));
            }
            account(scanner.peek(), indexIntervalBytes, arrival);
            eachHeader.accept(scanner.peek());
        }
        return Optional.empty();
    }

    /** The hole that begins where a replay has stopped. */
    public Hole holeAtEnd(Placing placing, long toOffset) throws IOException {
        return new Salvage(log, Survey.sizeOf(log), placing, toOffset).holeAt(sizeInBytes(), endOffset());
    }

    /** Lets a replay go on after a hole. The records there count as new, so that none expires early. */
    public void skip(Hole hole, String problem) throws IOException {
        long modifiedMs = disk.modifiedMs(path());
        firstArrivalMs = sizeInBytes() == 0 ? modifiedMs : firstArrivalMs;
        lastArrivalMs = Math.max(lastArrivalMs, modifiedMs);
        contents.skip(hole);
        List<Hole> holes = new ArrayList<>(damage == null ? List.of() : damage.holes());
        holes.add(hole);
        damage = new Damage(damage == null ? problem : damage.problem(), List.copyOf(holes), true);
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
                offsetIndex) {
            timeIndex.close();
        }
    }

    CachedFile file() {
        return log;
    }

    private Path sidecarPath() {
        return SegmentFile.SIDECAR.in(directory, baseOffset, stage);
    }

    private void restore(SegmentFacts facts) {
        contents = new Contents(facts);
        nextBaseOffset = facts.nextBaseOffset();
        firstArrivalMs = facts.firstArrivalMs();
        lastArrivalMs = facts.lastArrivalMs();
        bytesSinceIndexEntry = facts.indexes().bytesSinceEntry();
        lastIndexedTimestamp = facts.indexes().lastTimestamp();
        rollReason = facts.rollReason();
    }
}
