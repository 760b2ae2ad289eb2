package dev.varve.storage.copy;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchRewriter;
import dev.varve.storage.retention.RetentionPolicy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The position of one partition's copy: it says where to read the source next, and turns what was read into appends. All
 * its state follows from the copy's own end, so a new leader goes on from there.
 *
 * <ul>
 *   <li>Offsets that the source lacks are taken up by empty batches. So the copy has no gaps, and its replicas can still tell
 *       a lost batch from a compacted one.
 *   <li>After any interruption it reads the last copied batch again, to notice a source whose log was truncated.
 *   <li>A batch keeps its age: the source's arrival time if that is known, and otherwise its largest timestamp.
 * </ul>
 */
public final class CopyCursor {

    /** An empty batch spans at most 2^31 offsets and then needs a segment, so a higher offset would take too many. */
    public static final long MAX_OFFSET = 1L << 44;

    private static final int CHUNK_BYTES = 1 << 20;
    private static final long CHUNK_OFFSETS = 16L * Integer.MAX_VALUE;

    private final List<CopyChunk> chunks = new ArrayList<>();
    private final List<Batch> pending = new ArrayList<>();
    private long pendingBytes;
    private long firstArrivalMs;
    private long lastArrivalMs;

    private long position;
    private long sourceStart;
    private @Nullable Batch lastHeader;
    private boolean matchesSource;
    /** No later batch can have arrived before this time. */
    private long notBeforeMs;

    /** {@code last} is the batch that ends at {@code position}, if the copy still has it. Its header is enough. */
    public CopyCursor(long position, @Nullable Batch last) {
        this.position = position;
        this.lastHeader = last;
    }

    /** The end of the chunks that it has given out. */
    public long position() {
        return position;
    }

    public long nextRead() {
        return Math.max(sourceStart, needsCheck() ? position - 1 : position);
    }

    private boolean needsCheck() {
        return !matchesSource && lastHeader != null && position > sourceStart;
    }

    /** The source has failed or changed its leader, and may have lost records meanwhile. */
    public void onInterrupted() {
        matchesSource = false;
    }

    public void onSourceStart(long logStart) {
        sourceStart = Math.max(sourceStart, logStart);
    }

    /**
     * Takes a read from {@link #nextRead}, and returns what to append. The chunks have buffers of their own.
     *
     * @param policy the copy's, so that no chunk spans more time than one of its segments may
     */
    public List<CopyChunk> advance(SourceRead read, RetentionPolicy policy, long nowMs) throws SourceDivergedException {
        onSourceStart(read.logStart());
        long spanMs = Math.min(policy.rollSpanMs(), policy.segmentMs()) / 2;
        for (Batch batch : read.batches()) {
            requireInRange(batch.endOffset());
            if (batch.baseOffset() < position) {
                requireCopied(batch);
            }
            matchesSource = true;
            if (batch.endOffset() > position) {
                SourceRead.ArrivalRange arrival = arrivalOf(batch, read, nowMs);
                if (arrival.lastMs() - firstArrivalMs > spanMs && read.arrival().isEmpty()) {
                    closeChunk();
                }
                fillTo(
                        batch.baseOffset() < position ? batch.endOffset() : batch.baseOffset(),
                        batch.leaderEpoch(),
                        arrival);
                if (batch.baseOffset() == position) {
                    add(batch, arrival);
                }
            }
        }
        if (position >= read.endOffset()) {
            notBeforeMs = nowMs;
        }
        return read.batches().isEmpty() && read.logStart() == read.endOffset()
                ? finishAt(read.endOffset(), nowMs)
                : takeChunks();
    }

    /** The source has no more batches, and ends at this offset. */
    public List<CopyChunk> finishAt(long endOffset, long nowMs) throws SourceDivergedException {
        requireInRange(endOffset);
        fillTo(endOffset, lastHeader == null ? 0 : lastHeader.leaderEpoch(), new SourceRead.ArrivalRange(nowMs, nowMs));
        return takeChunks();
    }

    private static void requireInRange(long offset) throws SourceDivergedException {
        if (offset > MAX_OFFSET) {
            throw new SourceDivergedException(
                    "its offsets are above %d, the highest that can be copied".formatted(MAX_OFFSET));
        }
    }

    private List<CopyChunk> takeChunks() {
        closeChunk();
        List<CopyChunk> ready = List.copyOf(chunks);
        chunks.clear();
        return ready;
    }

    /** Either side may have compacted the batch since, which changes its checksum but not its offsets or its producer. */
    private void requireCopied(Batch source) throws SourceDivergedException {
        Batch own = lastHeader;
        if (source.recordCount() == 0 || (source.endOffset() <= position && (own == null || own.recordCount() == 0))) {
            return;
        }
        if (own == null
                || own.baseOffset() != source.baseOffset()
                || own.endOffset() != source.endOffset()
                || own.producerId() != source.producerId()
                || own.baseSequence() != source.baseSequence()
                || (own.storedChecksum() != source.storedChecksum() && areUncompacted(own, source))) {
            throw new SourceDivergedException(
                    "the source has other records at offset %d than were copied from it, as after an unclean election or a lost disk"
                            .formatted(source.baseOffset()));
        }
    }

    private static boolean areUncompacted(Batch one, Batch other) {
        return one.isTransactional() == other.isTransactional()
                && Stream.of(one, other)
                        .allMatch(batch -> batch.recordCount() > batch.lastOffsetDelta() && !batch.hasDeleteHorizon());
    }

    /** Times never go back, as in the source's log. A batch with no timestamp counts as new, so that it is not deleted early. */
    private SourceRead.ArrivalRange arrivalOf(Batch batch, SourceRead read, long nowMs) {
        long stampMs = batch.recordCount() == 0 ? notBeforeMs : batch.maxTimestamp() < 0 ? nowMs : batch.maxTimestamp();
        SourceRead.ArrivalRange said = read.arrival().orElse(new SourceRead.ArrivalRange(stampMs, stampMs));
        long firstMs = Math.min(nowMs, Math.max(notBeforeMs, said.firstMs()));
        notBeforeMs = firstMs;
        return new SourceRead.ArrivalRange(firstMs, Math.min(nowMs, Math.max(firstMs, said.lastMs())));
    }

    /**
     * Records that the source deleted before they were read may have ended any open transaction. Their placeholder aborts
     * those, or they would hold the last stable offset back for ever.
     */
    private void fillTo(long offset, int leaderEpoch, SourceRead.ArrivalRange arrival) {
        boolean lost = position > 0 && position < sourceStart;
        while (position < offset) {
            add(
                    BatchRewriter.placeholder(
                            position, Math.min(offset, position + Integer.MAX_VALUE), leaderEpoch, lost),
                    arrival);
        }
    }

    private void add(Batch batch, SourceRead.ArrivalRange arrival) {
        if (!pending.isEmpty()
                && (pendingBytes + batch.sizeInBytes() > CHUNK_BYTES
                        || position - pending.get(0).baseOffset() >= CHUNK_OFFSETS)) {
            closeChunk();
        }
        firstArrivalMs = pending.isEmpty() ? arrival.firstMs() : firstArrivalMs;
        lastArrivalMs = Math.max(firstArrivalMs, arrival.lastMs());
        pending.add(batch);
        pendingBytes += batch.sizeInBytes();
        position = batch.endOffset();
    }

    private void closeChunk() {
        if (pending.isEmpty()) {
            return;
        }
        ByteBuffer bytes = ByteBuffer.allocate(Math.toIntExact(pendingBytes));
        pending.forEach(batch -> bytes.put(batch.bytes()));
        chunks.add(new CopyChunk(bytes.flip(), pending.get(0).baseOffset(), position, firstArrivalMs, lastArrivalMs));
        lastHeader = pending.get(pending.size() - 1).copyOfHeader();
        pending.clear();
        pendingBytes = 0;
    }
}
