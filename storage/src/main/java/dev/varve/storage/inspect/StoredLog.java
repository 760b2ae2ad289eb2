package dev.varve.storage.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.segment.BadBatch;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.IndexFile;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentMetadataFile;
import dev.varve.storage.segment.SegmentReader;
import dev.varve.storage.segment.SegmentScanner;
import dev.varve.storage.segment.Swap;
import dev.varve.storage.transaction.AbortedRanges;
import dev.varve.storage.transaction.AbortedTransaction;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionIndex;
import dev.varve.storage.transaction.TransactionSummary;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a partition directory for the offline tools, as it was when it was listed. A node may be running on it. */
public final class StoredLog implements Segments, Closeable {
    private static final Pattern EPOCH_LINE = Pattern.compile("([0-9]{1,9}) ([0-9]{1,18})");
    private static final int MAX_OPEN_FILES = 16;

    private final Disk disk;
    private final Path path;
    private final FileCache files;
    private final List<String> names;
    private final NavigableMap<Long, CachedFile> logs = new TreeMap<>();

    public StoredLog(Disk disk, Path path) throws IOException {
        this.disk = disk;
        this.path = path;
        this.files = new FileCache(disk, MAX_OPEN_FILES);
        this.names = disk.list(path);
        SegmentFile.LOG
                .baseOffsetsAmong(names)
                .forEach(base -> logs.put(base, files.file(SegmentFile.LOG.in(path, base))));
    }

    /** Whether the listing fell in the middle of a {@link Swap}, so that its files are inconsistent. */
    public boolean isSwapping() {
        return Swap.isPending(names);
    }

    /** Whether a running node has removed or merged segments since the listing. */
    public boolean hasLostSegments() throws IOException {
        List<String> now = disk.list(path);
        return Swap.isPending(now) || !new HashSet<>(SegmentFile.LOG.baseOffsetsAmong(now)).containsAll(logs.keySet());
    }

    /** Whether a running node has removed or rewritten a segment since it was opened here. */
    boolean wasReplaced(long base) throws IOException {
        CachedFile opened = requireNonNull(logs.get(base));
        return Swap.isPending(disk.list(path))
                || !disk.exists(opened.path())
                || disk.size(opened.path()) != SegmentScanner.sizeOf(opened);
    }

    /** Whether the batch at a scanner is cut short only because a running node had not finished writing it. */
    public boolean isBeingWritten(long base, BatchScanner scanner) throws IOException {
        return scanner.checkHeader() == BadBatch.Kind.CUT_SHORT
                && disk.size(SegmentFile.LOG.in(path, base)) > scanner.limit();
    }

    public Path path() {
        return path;
    }

    public Disk disk() {
        return disk;
    }

    /** Whether no Varve node has ever had this directory. */
    public boolean isKafkas() {
        return names.stream()
                .noneMatch(name -> name.startsWith("varve.") || name.endsWith(SegmentFile.METADATA.suffix()));
    }

    @Override
    public NavigableSet<Long> baseOffsets() {
        return Collections.unmodifiableNavigableSet(logs.navigableKeySet());
    }

    /**
     * Starts from the segment's {@code .facts} file or the checkpoint, and scans the batch headers that those do not
     * cover.
     */
    @Override
    public SegmentMetadata metadata(long base) throws IOException {
        SegmentMetadata known = storedMetadata(base).orElse(SegmentMetadata.empty(base));
        CachedFile log = requireNonNull(logs.get(base));
        if (known.sizeInBytes() > disk.size(log.path())) {
            throw new DamageException(
                    log.path(), "it had %d bytes and has %d".formatted(known.sizeInBytes(), disk.size(log.path())));
        }
        return SegmentScanner.extend(log, disk, known, Objects.requireNonNullElse(logs.higherKey(base), -1L));
    }

    /** Leaves out segments that a running node removes meanwhile. */
    public List<SegmentMetadata> segments() throws IOException {
        List<SegmentMetadata> all = new ArrayList<>();
        for (long base : logs.keySet()) {
            try {
                all.add(metadata(base));
            } catch (NoSuchFileException e) {
                if (base == logs.lastKey()) {
                    throw e;
                }
            }
        }
        return all;
    }

    @Override
    public SegmentReader reader(SegmentMetadata metadata) throws IOException {
        return SegmentScanner.reader(requireNonNull(logs.get(metadata.baseOffset())), disk, path, metadata);
    }

    /** Scans the whole file, without checking offsets or epochs. */
    public BatchScanner scan(long base) throws IOException {
        CachedFile log = requireNonNull(logs.get(base));
        return BatchScanner.bulk(log, 0, SegmentScanner.sizeOf(log));
    }

    public IndexFile index(long base, SegmentFile kind) throws IOException {
        return IndexFile.read(disk, path, base, kind);
    }

    /** The entries of a segment's {@code .txnindex}, unchecked. */
    public List<AbortedTransaction> aborts(long base) throws IOException {
        Path file = SegmentFile.TRANSACTION_INDEX.in(path, base);
        return disk.exists(file) ? AbortedTransaction.decodeAll(disk.readAll(file)) : List.of();
    }

    /** What the indexes of all segments from a base offset on say. */
    public AbortedRanges abortedFrom(long base) throws IOException {
        List<AbortedTransaction> all = new ArrayList<>();
        for (long each : logs.tailMap(base).keySet()) {
            all.addAll(aborts(each));
        }
        return new AbortedRanges(all);
    }

    /** The transactions with no marker in these files. It scans the batch headers that follow the checkpoint. */
    public OpenTransactions openTransactions() throws IOException {
        SegmentMetadata start = checkpoint().map(Checkpoint::active).orElse(SegmentMetadata.empty(-1));
        OpenTransactions open = start.transactions().open();
        for (long base : logs.tailMap(start.baseOffset()).keySet()) {
            BatchScanner scanner = scan(base);
            scanner.seek(base == start.baseOffset() ? start.sizeInBytes() : 0);
            for (; scanner.hasBatch() && scanner.checkHeader() != BadBatch.Kind.CUT_SHORT; scanner.advance()) {
                open = open.after(scanner.headerOrMarker());
            }
        }
        return open;
    }

    /** What a {@code read_committed} consumer needs to know. */
    public record Outcomes(long stableOffset, AbortedRanges aborted) {}

    /** Derives the outcomes from the batches below the commit point, and trusts no index. It scans the whole log. */
    public Outcomes outcomesBelow(long commitPoint) throws IOException {
        OpenTransactions open = OpenTransactions.NONE;
        List<AbortedTransaction> aborted = new ArrayList<>();
        long endOffset = 0;
        for (long base : logs.keySet()) {
            for (BatchScanner scanner = scan(base);
                    scanner.hasBatch()
                            && !isBeingWritten(base, scanner)
                            && scanner.header().endOffset() <= commitPoint;
                    scanner.advance()) {
                Batch batch = scanner.whole();
                aborted.addAll(open.abortedBy(batch));
                open = open.after(batch);
                endOffset = batch.endOffset();
            }
        }
        return new Outcomes(Math.min(endOffset, open.firstOffset()), new AbortedRanges(aborted));
    }

    void verifyAborts(long base, TransactionSummary stored) throws IOException {
        TransactionIndex.verify(files, SegmentFile.TRANSACTION_INDEX.in(path, base), stored);
    }

    /** The bytes of {@code .deleted} segments. */
    public long pendingDeletionBytes() throws IOException {
        long bytes = 0;
        for (String name : names) {
            bytes += name.endsWith(SegmentFile.LOG.suffix() + Removal.SUFFIX) && disk.exists(path.resolve(name))
                    ? disk.size(path.resolve(name))
                    : 0;
        }
        return bytes;
    }

    /** From {@code leader-epoch-checkpoint}; empty if that is missing or not whole. */
    public List<LogDirectory.EpochStart> epochs() throws IOException {
        Path file = path.resolve(LogDirectory.EPOCHS_FILE);
        List<String> lines = disk.exists(file)
                ? UTF_8.decode(disk.readAll(file)).toString().lines().toList()
                : List.of();
        List<LogDirectory.EpochStart> epochs = lines.stream()
                .skip(2)
                .map(EPOCH_LINE::matcher)
                .filter(Matcher::matches)
                .map(line ->
                        new LogDirectory.EpochStart(Integer.parseInt(line.group(1)), Long.parseLong(line.group(2))))
                .toList();
        return lines.size() >= 2 && lines.get(1).equals(Integer.toString(epochs.size())) ? epochs : List.of();
    }

    Optional<Checkpoint> checkpoint() throws IOException {
        Path file = path.resolve(Checkpoint.FILE_NAME);
        return disk.exists(file) ? Checkpoint.read(disk, file) : Optional.empty();
    }

    Optional<SegmentMetadata> readMetadataFile(long base) throws IOException {
        return SegmentMetadataFile.read(disk, SegmentFile.METADATA.in(path, base));
    }

    /** From the segment's {@code .facts} file or the checkpoint. */
    public Optional<SegmentMetadata> storedMetadata(long base) throws IOException {
        Optional<SegmentMetadata> sealed = readMetadataFile(base);
        return sealed.isPresent()
                ? sealed
                : checkpoint().map(Checkpoint::active).filter(active -> active.baseOffset() == base);
    }

    @Override
    public void close() throws IOException {
        for (CachedFile log : logs.values()) {
            log.close();
        }
    }
}
