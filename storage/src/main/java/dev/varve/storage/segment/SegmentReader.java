package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.RecordCursor;
import dev.varve.storage.disk.CachedFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Look-ups in a segment as it stood, for any thread: a binary search in an index, then a short scan.
 * An index entry is used only if the batch that it points to agrees, so a damaged index costs time
 * and never changes an answer.
 */
public final class SegmentReader {
    private final CachedFile log;
    private final SegmentFacts facts;
    private final SparseIndex.View offsetIndex;
    private final SparseIndex.View timeIndex;

    SegmentReader(CachedFile log, SegmentFacts facts, SparseIndex.View offsetIndex, SparseIndex.View timeIndex) {
        this.log = log;
        this.facts = facts;
        this.offsetIndex = offsetIndex;
        this.timeIndex = timeIndex;
    }

    public SegmentFacts facts() {
        return facts;
    }

    /** For reading all of it. */
    public BatchScanner scan() {
        return BatchScanner.bulk(log, 0, facts.sizeInBytes());
    }

    /** The base offset of the first batch that ends after this offset. */
    public long baseOfBatchAt(long offset) throws IOException {
        return scannerAt(offset).header().baseOffset();
    }

    /** Where the first batch that ends after this offset begins, or the size if there is none. */
    public int positionOf(long offset) throws IOException {
        return scannerAt(offset).position();
    }

    /** See {@link dev.varve.storage.Log#read}. */
    public Slice read(long fromOffset, long limitOffset, int maxBytes) throws IOException {
        BatchScanner scanner = scannerAt(fromOffset);
        int start = scanner.position();
        long endOffset = scanner.header().endOffset();
        if (endOffset > limitOffset) {
            return slice(start, 0, limitOffset); // Compaction left nothing in the range.
        }
        scanner.advance();
        long maxPosition = (long) start + maxBytes;
        skipAhead(scanner, entry -> entry.value() <= maxPosition && offsetOf(entry) < limitOffset, maxPosition);
        while (scanner.hasBatch()) {
            Batch next = scanner.header();
            if (next.endOffset() > limitOffset || scanner.position() + next.sizeInBytes() > maxPosition) {
                break;
            }
            endOffset = next.endOffset();
            scanner.advance();
        }
        int size = scanner.position() - start;
        try (CachedFile.Lease lease = log.lease()) {
            lease.file().prefetch(start, size);
        }
        return slice(start, size, endOffset);
    }

    private Slice slice(int position, int size, long endOffset) {
        return new Slice(log, position, size, endOffset, facts.firstArrivalMs(), facts.lastArrivalMs());
    }

    /** Moves on to an indexed batch that is known to fit, so that the scan after it sets the end offset. */
    private void skipAhead(BatchScanner scanner, Predicate<SparseIndex.Entry> inRange, long maxPosition)
            throws IOException {
        Optional<SparseIndex.Entry> last = offsetIndex.last(inRange);
        if (last.isPresent() && seekForward(scanner, last.get(), maxPosition)) {
            return;
        }
        Optional<SparseIndex.Entry> before = last.isEmpty()
                ? last
                : offsetIndex.last(entry -> entry.value() < last.get().value());
        if (before.isPresent() && inRange.test(before.get())) {
            seekForward(scanner, before.get(), maxPosition);
        }
    }

    /** The first record in a range of offsets whose timestamp is this one or later. */
    public Optional<TimedOffset> firstAtOrAfter(long timestamp, long fromOffset, long limitOffset) throws IOException {
        if (facts.maxTimestamp() < timestamp) {
            return Optional.empty();
        }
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
        long largest = Batch.NO_TIMESTAMP;
        long scanFrom = fromOffset;
        if (fromOffset <= facts.baseOffset()) {
            if (facts.offsetOfMaxTimestamp() < limitOffset) {
                return facts.maxTimestamp();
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

    /** The batch's records from an offset on that are later than all before them; no search wants another. */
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

    /** The way from a look-up of one offset to the batch that holds the record that it finds. */
    public Trail trailTo(long sought, long found) throws IOException {
        return trail(Optional.empty(), sought, found);
    }

    /** The way that {@link #firstAtOrAfter} takes to the record that it finds. */
    public Trail trailByTime(long timestamp, long fromOffset, long found) throws IOException {
        Optional<IndexFile.Entry> entry = lastTimeEntry(each -> each.key() < timestamp)
                .map(each -> new IndexFile.Entry(offsetOfTime(each), each.key()));
        return trail(entry, Math.max(entry.map(IndexFile.Entry::offset).orElse(fromOffset), fromOffset), found);
    }

    private Trail trail(Optional<IndexFile.Entry> timeEntry, long sought, long found) throws IOException {
        BatchScanner scanner = scannerNear(sought);
        int from = scanner.position();
        int batches = 1;
        for (; scanner.header().lastOffset() < found; batches++) {
            scanner.advance();
        }
        return new Trail(
                timeEntry,
                nearestEntry(sought).map(entry -> new IndexFile.Entry(offsetOf(entry), entry.value())),
                from,
                batches,
                scanner.position(),
                scanner.header());
    }

    private Optional<SparseIndex.Entry> nearestEntry(long offset) throws IOException {
        return offsetIndex.last(entry -> offsetOf(entry) <= offset);
    }

    private BatchScanner scannerNear(long offset) throws IOException {
        BatchScanner scanner = BatchScanner.forLookup(log, facts.sizeInBytes());
        Optional<SparseIndex.Entry> nearest = nearestEntry(offset);
        if (nearest.isPresent()) {
            seekForward(scanner, nearest.get(), facts.sizeInBytes());
        }
        return scanner;
    }

    private BatchScanner scannerAt(long offset) throws IOException {
        BatchScanner scanner = scannerNear(offset);
        while (scanner.hasBatch() && scanner.header().lastOffset() < offset) {
            scanner.advance();
        }
        return scanner;
    }

    /** Moves to an entry's batch if that lies ahead, agrees with the entry and ends by a position. */
    private boolean seekForward(BatchScanner scanner, SparseIndex.Entry entry, long maxPosition) throws IOException {
        int before = scanner.position();
        if (entry.value() < before) {
            return false;
        }
        scanner.seek(entry.value());
        if (scanner.checkHeader() == null
                && scanner.header().lastOffset() == offsetOf(entry)
                && entry.value() + scanner.header().sizeInBytes() <= maxPosition) {
            return true;
        }
        scanner.seek(before);
        return false;
    }

    private static boolean isBelow(BatchScanner scanner, long limitOffset) throws IOException {
        return scanner.hasBatch() && scanner.header().endOffset() <= limitOffset;
    }

    private long offsetOf(SparseIndex.Entry offsetEntry) {
        return facts.baseOffset() + offsetEntry.key();
    }

    private long offsetOfTime(SparseIndex.Entry timeEntry) {
        return facts.baseOffset() + timeEntry.value();
    }
}
