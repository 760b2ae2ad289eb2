package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.RecordCursor;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Looks up offsets and timestamps in a snapshot of a segment, on any thread: a binary search in an index, then a short
 * scan. An index entry is used only if the batch that it points to agrees, so a damaged index costs time and never
 * changes an answer.
 */
public final class SegmentReader {
    private final CachedFile log;
    private final SegmentMetadata metadata;
    private final SparseIndex.View offsetIndex;
    private final SparseIndex.View timeIndex;
    private final @Nullable BatchExpectations expectations;
    private final List<Hole> holes;

    SegmentReader(
            CachedFile log,
            SegmentMetadata metadata,
            SparseIndex.View offsetIndex,
            SparseIndex.View timeIndex,
            @Nullable BatchExpectations expectations,
            List<Hole> holes) {
        this.expectations = expectations;
        this.holes = holes;
        this.log = log;
        this.metadata = metadata;
        this.offsetIndex = offsetIndex;
        this.timeIndex = timeIndex;
    }

    public SegmentMetadata metadata() {
        return metadata;
    }

    /** A scanner over the whole segment. */
    public BatchScanner scan() {
        return BatchScanner.bulk(log, 0, metadata.sizeInBytes())
                .expecting(expectations, metadata.baseOffset(), metadata.endOffset());
    }

    /** The base offset of the first batch that ends after this offset. */
    public long baseOfBatchAt(long offset) throws IOException {
        return scannerAt(offset).header().baseOffset();
    }

    /** Where the first batch that ends after this offset begins, or the hole that holds it, or else the size. */
    public int positionOf(long offset) throws IOException {
        Optional<Hole> hole = holeAt(offset);
        return hole.isPresent() ? hole.get().fromPosition() : scannerAt(offset).position();
    }

    public Optional<Hole> holeAt(long offset) {
        return holes.stream().filter(hole -> hole.holds(offset)).findFirst();
    }

    /** See {@link dev.varve.storage.log.Log#read}. */
    public FileSlice read(long fromOffset, long limitOffset, int maxBytes) throws IOException {
        BatchScanner scanner = scannerAt(fromOffset);
        int start = scanner.position();
        scanner.readAhead(maxBytes);
        Batch first = scanner.verifiedHeader();
        long endOffset = first.endOffset();
        boolean skippedHole = first.isPlaceholderForLostRecords();
        if (endOffset > limitOffset) {
            return slice(start, 0, limitOffset); // Compaction left nothing in the range.
        }
        // A bad batch ends the slice, and fails the read that begins with it. A skipped hole ends it too: it aborts
        // transactions without a marker, and a client would drop their producers' later records in the same response.
        for (scanner.advance();
                !skippedHole && scanner.hasBatch() && scanner.checkHeader() == null;
                scanner.advance()) {
            Batch next = scanner.peek();
            long nextEnd = next.endOffset();
            skippedHole = next.isPlaceholderForLostRecords();
            if (nextEnd > limitOffset
                    || scanner.position() - start > maxBytes - next.sizeInBytes()
                    || scanner.checkWhole() != null) {
                break;
            }
            endOffset = nextEnd;
        }
        return slice(start, scanner.position() - start, endOffset);
    }

    private FileSlice slice(int position, int size, long endOffset) {
        return new FileSlice(log, position, size, endOffset, metadata.firstArrivalMs(), metadata.lastArrivalMs());
    }

    /** The first record in a range of offsets whose timestamp is this one or later. */
    public Optional<TimedOffset> firstAtOrAfter(long timestamp, long fromOffset, long limitOffset) throws IOException {
        if (metadata.maxTimestamp() < timestamp) {
            return Optional.empty();
        }
        requireNoHoles();
        long skipTo = lastTimeEntry(entry -> entry.key() < timestamp)
                .map(this::offsetOfTime)
                .orElse(fromOffset);
        for (BatchScanner scanner = scannerAt(Math.max(skipTo, fromOffset));
                isBelow(scanner, limitOffset);
                scanner.advance()) {
            if (scanner.header().maxTimestamp() >= timestamp) {
                Optional<TimedOffset> found = recordsOf(scanner, fromOffset).stream()
                        .filter(record -> record.timestamp() >= timestamp)
                        .findFirst();
                if (found.isPresent()) {
                    return found;
                }
            }
        }
        return Optional.empty();
    }

    /** The largest timestamp in a range of offsets whose limit is a batch boundary. */
    public long largestTimestamp(long fromOffset, long limitOffset) throws IOException {
        requireNoHoles();
        long largest = Batch.NO_TIMESTAMP;
        long scanFrom = fromOffset;
        if (fromOffset <= metadata.baseOffset()) {
            if (metadata.offsetOfMaxTimestamp() < limitOffset) {
                return metadata.maxTimestamp();
            }
            scanFrom = lastTimeEntry(entry -> offsetOfTime(entry) < limitOffset)
                    .map(this::offsetOfTime)
                    .orElse(fromOffset);
        }
        for (BatchScanner scanner = scannerAt(scanFrom); isBelow(scanner, limitOffset); scanner.advance()) {
            if (scanner.header().baseOffset() >= fromOffset) {
                largest = Math.max(largest, scanner.header().maxTimestamp());
            } else {
                for (TimedOffset record : recordsOf(scanner, fromOffset)) {
                    largest = Math.max(largest, record.timestamp());
                }
            }
        }
        return largest;
    }

    /**
     * The batch's records from an offset on whose timestamps exceed all earlier ones. No search can return any other.
     */
    private List<TimedOffset> recordsOf(BatchScanner scanner, long fromOffset) throws IOException {
        Batch batch = scanner.whole();
        List<TimedOffset> rising = new ArrayList<>();
        try (RecordCursor records = new RecordCursor(batch)) {
            while (records.next()) {
                if (records.offset() >= fromOffset
                        && (rising.isEmpty()
                                || records.timestamp()
                                        > rising.get(rising.size() - 1).timestamp())) {
                    rising.add(new TimedOffset(records.offset(), records.timestamp(), batch.leaderEpoch()));
                }
            }
        } catch (InvalidBatchException e) {
            throw scanner.damage(e);
        }
        return rising;
    }

    private Optional<SparseIndex.Entry> lastTimeEntry(Predicate<SparseIndex.Entry> test) throws IOException {
        Optional<SparseIndex.Entry> entry = timeIndex.last(test);
        if (entry.isEmpty()) {
            return entry;
        }
        long offset = offsetOfTime(entry.get());
        BatchScanner scanner = scannerAt(offset);
        boolean agrees = scanner.hasBatch()
                && scanner.header().lastOffset() == offset
                && scanner.header().maxTimestamp() == entry.get().key();
        return agrees ? entry : Optional.empty();
    }

    /** The transactions that are open after a range with no hole, given those that were open before it. */
    public OpenTransactions openAtEndOf(long fromOffset, long limitOffset, OpenTransactions before) throws IOException {
        OpenTransactions open = before;
        for (BatchScanner scanner = scannerAt(fromOffset); isBelow(scanner, limitOffset); scanner.advance()) {
            open = open.after(scanner.headerOrMarker());
        }
        return open;
    }

    /** The first record from an offset on. */
    public Optional<TimedOffset> firstFrom(long offset) throws IOException {
        for (BatchScanner scanner = scannerAt(offset); scanner.hasBatch(); scanner.advance()) {
            List<TimedOffset> records = recordsOf(scanner, offset);
            if (!records.isEmpty()) {
                return Optional.of(records.get(0));
            }
        }
        return Optional.empty();
    }

    /** The steps from a look-up of {@code sought} to the batch that holds {@code found}. */
    public LookupTrace traceTo(long sought, long found) throws IOException {
        return trace(Optional.empty(), sought, found);
    }

    /** The steps that {@link #firstAtOrAfter} takes to the record that it finds. */
    public LookupTrace traceByTime(long timestamp, long fromOffset, long found) throws IOException {
        Optional<IndexFile.Entry> entry = lastTimeEntry(each -> each.key() < timestamp)
                .map(each -> new IndexFile.Entry(offsetOfTime(each), each.key()));
        return trace(entry, Math.max(entry.map(IndexFile.Entry::offset).orElse(fromOffset), fromOffset), found);
    }

    private LookupTrace trace(Optional<IndexFile.Entry> timeEntry, long sought, long found) throws IOException {
        BatchScanner scanner = scannerNear(sought);
        int from = scanner.position();
        int batches = 1;
        for (; scanner.header().lastOffset() < found; batches++) {
            scanner.advance();
        }
        return new LookupTrace(
                timeEntry,
                nearestEntry(sought).map(entry -> new IndexFile.Entry(offsetOf(entry), entry.value())),
                from,
                batches,
                scanner.position(),
                scanner.header());
    }

    /** A run of the offset index, from the entry that a look-up of this offset would use. */
    public List<IndexFile.Entry> offsetEntriesNear(long offset, int most) throws IOException {
        return offsetIndex.runFromLast(entry -> offsetOf(entry) <= offset, most).stream()
                .map(entry -> new IndexFile.Entry(offsetOf(entry), entry.value()))
                .toList();
    }

    /** The same stretch of the time index. */
    public List<IndexFile.Entry> timeEntriesNear(long offset, int most) throws IOException {
        return timeIndex.runFromLast(entry -> offsetOfTime(entry) <= offset, most).stream()
                .map(entry -> new IndexFile.Entry(offsetOfTime(entry), entry.key()))
                .toList();
    }

    private Optional<SparseIndex.Entry> nearestEntry(long offset) throws IOException {
        return offsetIndex.last(entry -> offsetOf(entry) <= offset);
    }

    /** The scanner stays between the holes on either side of the offset. */
    private BatchScanner scannerNear(long offset) throws IOException {
        Hole before = new Hole(metadata.baseOffset(), metadata.baseOffset(), 0, 0);
        Hole after =
                new Hole(metadata.endOffset(), metadata.endOffset(), metadata.sizeInBytes(), metadata.sizeInBytes());
        for (Hole hole : holes) {
            if (hole.holds(offset)) {
                throw missing(hole);
            }
            if (hole.toOffset() > offset) {
                after = hole;
                break;
            }
            before = hole;
        }
        BatchScanner scanner = BatchScanner.forLookup(log, before.toPosition(), after.fromPosition())
                .expecting(expectations, /* fromOffset= */ before.toOffset(), /* toOffset= */ after.fromOffset());
        Optional<SparseIndex.Entry> nearest = nearestEntry(offset);
        if (nearest.isPresent()) {
            seekForward(scanner, nearest.get());
        }
        return scanner;
    }

    /** A search by time would pass over what is missing, and give a wrong answer. */
    private void requireNoHoles() throws DamageException {
        if (!holes.isEmpty()) {
            throw missing(holes.get(0));
        }
    }

    private DamageException missing(Hole hole) {
        return new DamageException(log.path(), hole.fromPosition(), "it lacks " + hole);
    }

    /** At the first batch that ends after this offset. It stops at a hole. */
    public BatchScanner scannerAt(long offset) throws IOException {
        BatchScanner scanner = scannerNear(offset);
        while (scanner.hasBatch() && scanner.header().lastOffset() < offset) {
            scanner.advance();
        }
        return scanner;
    }

    /** Moves to an entry's batch if that lies ahead and agrees with the entry. */
    private void seekForward(BatchScanner scanner, SparseIndex.Entry entry) throws IOException {
        int before = scanner.position();
        if (entry.value() > before) {
            scanner.seek(entry.value());
            if (scanner.checkShape() == null && scanner.peek().lastOffset() == offsetOf(entry)) {
                scanner.seek(entry.value(), scanner.peek().baseOffset());
            } else {
                scanner.seek(before);
            }
        }
    }

    private static boolean isBelow(BatchScanner scanner, long limitOffset) throws IOException {
        return scanner.hasBatch() && scanner.header().endOffset() <= limitOffset;
    }

    private long offsetOf(SparseIndex.Entry offsetEntry) {
        return metadata.baseOffset() + offsetEntry.key();
    }

    private long offsetOfTime(SparseIndex.Entry timeEntry) {
        return metadata.baseOffset() + timeEntry.value();
    }
}
