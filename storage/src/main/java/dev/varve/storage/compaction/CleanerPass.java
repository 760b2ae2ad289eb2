package dev.varve.storage.compaction;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchRewriter;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentReader;
import dev.varve.storage.transaction.AbortSearch;
import dev.varve.storage.transaction.AbortedRanges;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One compaction pass over a log; Kafka's Cleaner. It first maps each key of the dirty (not yet compacted) part to its
 * latest offset, as far as memory allows, and then rewrites the segments up to there, a few at a time, oldest first.
 * Its steps read the disk, and run one after another on any thread.
 *
 * <p>A batch that loses all its records stays as a bare header if it ends a segment or a leader epoch, so that every
 * offset and epoch that replicas exchange is still the end of a batch. It also stays while its producer is remembered,
 * so that a replica that copies this log knows that producer's sequence.
 *
 * <p>Aborted records are dropped, and supersede nothing. Committed ones lose their transactional flag. So no record below
 * the compacted offset needs a transaction's marker, and a marker is removed just as a tombstone is: once every replica
 * has compacted past it.
 */
public final class CleanerPass {
    /** What a new segment's files and fsyncs cost besides its bytes. */
    private static final int STAGING_BYTES = 256 << 10;

    /** A segment to read, with the transactions that are open at its start, and a search for those that were aborted. */
    public record Source(SegmentReader reader, OpenTransactions openAtStart, AbortSearch aborts) {
        SegmentMetadata metadata() {
            return reader.metadata();
        }

        AbortedRanges aborted() throws IOException {
            return new AbortedRanges(aborts.below(metadata().endOffset()));
        }
    }

    /** A segment written under temporary names, to take the place of the sources with these base offsets. */
    public record Staged(Segment segment, List<Long> sourceBases) {}

    /** The offset that a step reached, and the segment to swap in, or null if nothing changed. */
    public record Step(long endOffset, @Nullable Staged staged) {}

    private final FileCache files;
    private final Path directory;
    private final Limits limits;
    private final OffsetMap latest;
    private final Set<Long> producersBatches;
    private final long tombstoneSafeOffset;
    private final long nowMs;
    private final long newDeleteHorizonMs;
    private final IntConsumer pace;
    private long compactedOffset;
    private boolean changed;
    private volatile boolean cancelled;

    /** The limits on a rewritten segment. */
    public record Limits(long bytes, long spanMs, int indexIntervalBytes) {}

    /**
     * Prepares a pass, and reads nothing yet.
     *
     * @param producersBatches the base offsets of the batches that the producer table remembers
     * @param compacted the offset below which this log is compacted already
     * @param tombstoneSafeOffset the offset below which every replica has compacted
     * @param pace is told of all work, in bytes, and may block for a moment
     */
    public CleanerPass(
            FileCache files,
            Path directory,
            CompactionPolicy policy,
            Limits limits,
            Set<Long> producersBatches,
            long compacted,
            long tombstoneSafeOffset,
            long nowMs,
            IntConsumer pace) {
        this.pace = pace;
        this.files = files;
        this.directory = directory;
        this.limits = limits;
        this.latest = new OffsetMap(policy.keyMapBytes());
        this.producersBatches = producersBatches;
        this.compactedOffset = compacted;
        this.tombstoneSafeOffset = Math.min(tombstoneSafeOffset, compacted);
        this.nowMs = nowMs;
        this.newDeleteHorizonMs = Math.min(SaturatingTime.plus(nowMs, policy.tombstoneMs()), SaturatingTime.NEVER - 1);
    }

    /** Makes the running step fail soon. Any thread may call it. */
    public void cancel() {
        cancelled = true;
    }

    public boolean isCancelled() {
        return cancelled;
    }

    /** The offset below which the log is compacted once this pass has rewritten it. */
    public long compactedOffset() {
        return compactedOffset;
    }

    /** Whether a segment has a tombstone that this pass would drop. */
    public boolean hasDueTombstones(SegmentMetadata segment) {
        return CompactionPolicy.tombstonesDueMs(segment, tombstoneSafeOffset) <= nowMs;
    }

    /**
     * Fills the offset map from these segments, and raises {@link #compactedOffset} to {@code below}, or to the first
     * key that does not fit in the map.
     */
    public void buildOffsetMap(List<Source> dirty, long below) throws IOException {
        for (Source segment : dirty) {
            try {
                AbortedRanges aborted = segment.aborted();
                for (BatchScanner scanner = segment.reader().scan(); scanner.hasBatch(); scanner.advance()) {
                    if (!buildOffsetMap(scanner, aborted, below)) {
                        return;
                    }
                }
            } catch (NoSuchFileException e) {
                if (!CachedFile.wasClosed(e)) {
                    throw e;
                }
                // Retention has deleted this segment and all earlier ones.
            }
            compactedOffset =
                    Math.max(compactedOffset, Math.min(below, segment.metadata().endOffset()));
        }
    }

    private boolean buildOffsetMap(BatchScanner scanner, AbortedRanges aborted, long below) throws IOException {
        Batch batch = verifiedBatch(scanner);
        if (batch.endOffset() <= compactedOffset || batch.isControl() || aborted.contains(batch)) {
            return true;
        }
        try {
            for (Records records = new Records(batch); records.next(); ) {
                ByteBuffer key = records.key();
                if (key != null
                        && records.offset() >= compactedOffset
                        && (records.offset() >= below || !latest.put(key, records.offset()))) {
                    compactedOffset = Math.min(records.offset(), below);
                    return false;
                }
            }
            return true;
        } catch (InvalidBatchException e) {
            throw scanner.damage(e);
        }
    }

    /** Cleans the first of these segments, together with as many of the next as fit in one. */
    public Step rewrite(List<Source> sources) throws IOException {
        SegmentMetadata first = sources.get(0).metadata();
        SegmentMetadata last = first;
        List<Long> bases = new ArrayList<>();
        pace.accept(STAGING_BYTES);
        Segment output = Segment.stage(
                files, directory, first.baseOffset(), sources.get(0).openAtStart());
        changed = false;
        boolean keep = false;
        try {
            Batch placeholder = null;
            for (Source source : sources) {
                if (!bases.isEmpty() && !fits(output, first, source.metadata())) {
                    break;
                }
                last = source.metadata();
                bases.add(last.baseOffset());
                placeholder = copy(source, output, placeholder);
            }
            if (placeholder != null) {
                output.append(placeholder, limits.indexIntervalBytes(), arrivalOf(last));
            }
            keep = bases.size() > 1
                    || changed
                    || output.sizeInBytes() != first.sizeInBytes()
                    || !output.transactions().summary().equals(first.transactions());
            if (keep) {
                output.assumeArrival(first.firstArrivalMs(), Math.max(output.lastArrivalMs(), last.lastArrivalMs()));
                output.finishStaged(last.nextBaseOffset(), last.rollReason());
            }
            return new Step(last.nextBaseOffset(), keep ? new Staged(output, List.copyOf(bases)) : null);
        } catch (IOException e) {
            keep = false;
            throw e;
        } finally {
            if (!keep) {
                output.delete();
            }
        }
    }

    private boolean fits(Segment output, SegmentMetadata first, SegmentMetadata next) {
        return (long) output.sizeInBytes() + Batch.HEADER_BYTES + next.sizeInBytes() <= limits.bytes()
                && next.lastArrivalMs() - first.firstArrivalMs() <= limits.spanMs()
                && next.endOffset() - first.baseOffset() <= Integer.MAX_VALUE;
    }

    /**
     * Copies a segment's surviving records. Returns the header of the last batch if that batch was emptied: it must
     * still be written if it turns out to end an epoch or the segment. {@code dropped} is the previous call's result.
     */
    private @Nullable Batch copy(Source source, Segment output, @Nullable Batch dropped) throws IOException {
        Arrival arrival = arrivalOf(source.metadata());
        Batch placeholder = dropped;
        AbortedRanges aborted = source.aborted();
        for (BatchScanner scanner = source.reader().scan(); scanner.hasBatch(); scanner.advance()) {
            Batch cleaned;
            try {
                cleaned = clean(verifiedBatch(scanner), aborted);
            } catch (InvalidBatchException e) {
                throw scanner.damage(e);
            }
            if (placeholder != null && placeholder.leaderEpoch() != cleaned.leaderEpoch()) {
                output.append(placeholder, limits.indexIntervalBytes(), arrival);
            }
            placeholder = isUnneeded(cleaned) ? cleaned : null;
            if (placeholder == null) {
                output.append(cleaned, limits.indexIntervalBytes(), arrival);
            }
        }
        return placeholder;
    }

    /** A skipped hole stands in for markers, and stays as long as they would. */
    private boolean isUnneeded(Batch batch) {
        return batch.recordCount() == 0
                && !producersBatches.contains(batch.baseOffset())
                && !(batch.isPlaceholderForLostRecords() && batch.endOffset() > tombstoneSafeOffset);
    }

    private Batch clean(Batch batch, AbortedRanges aborted) throws InvalidBatchException, IOException {
        if (batch.baseOffset() >= compactedOffset && batch.recordCount() > 0) {
            return batch;
        }
        if (!batch.hasTransactionalRecords()) {
            return dropSuperseded(batch);
        }
        changed = true;
        return aborted.contains(batch) ? BatchRewriter.emptied(batch) : dropSuperseded(BatchRewriter.committed(batch));
    }

    private Batch dropSuperseded(Batch batch) throws InvalidBatchException, IOException {
        long oldDeleteHorizonMs = batch.hasDeleteHorizon() ? batch.deleteHorizonMs() : BatchRewriter.NO_HORIZON;
        boolean tombstonesGo =
                batch.hasDeleteHorizon() && oldDeleteHorizonMs <= nowMs && batch.endOffset() <= tombstoneSafeOffset;
        BitSet kept = new BitSet();
        boolean keptTombstone = false;
        Records records = new Records(batch);
        while (records.next()) {
            ByteBuffer key = records.key();
            // A record with no key is from before the topic was compacted, and nothing can supersede it.
            boolean superseded = key != null && !batch.isControl() && latest.get(key) > records.offset();
            boolean tombstone = batch.isControl() || records.isTombstone();
            if (!superseded && !(tombstonesGo && tombstone)) {
                kept.set(records.index());
                keptTombstone |= tombstone;
            }
        }
        // delete.retention.ms starts once the values that a tombstone deletes are gone.
        long deleteHorizonMs = !keptTombstone
                ? BatchRewriter.NO_HORIZON
                : batch.hasDeleteHorizon() || batch.endOffset() > compactedOffset
                        ? oldDeleteHorizonMs
                        : newDeleteHorizonMs;
        boolean same = kept.cardinality() == batch.recordCount() && deleteHorizonMs == oldDeleteHorizonMs;
        changed |= !same;
        return kept.isEmpty()
                ? BatchRewriter.emptied(batch)
                : same ? batch : BatchRewriter.keeping(records, kept, deleteHorizonMs);
    }

    /** A rewrite gets a new checksum, which would hide damage for good, so the old one is checked first. */
    private Batch verifiedBatch(BatchScanner scanner) throws IOException {
        if (cancelled) {
            throw new InterruptedIOException("the pass was cancelled");
        }
        Batch batch = scanner.whole();
        pace.accept(batch.sizeInBytes());
        return batch;
    }

    private static Arrival arrivalOf(SegmentMetadata source) {
        return new Arrival(
                source.firstArrivalMs(), source.lastArrivalMs(), source.lastArrivalMs(), source.baseOffset());
    }
}
