package dev.varve.storage.log;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.retention.SizeCut;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentReader;
import dev.varve.storage.segment.Swap;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Frees the bytes of the oldest segment that lie below the log start. It copies the remaining batches into new segments
 * and swaps those in, while open readers keep the old file. It writes several pieces, so that the next split has only
 * one of them to copy, and no byte is copied more than a few times.
 */
public final class Split {
    private static final int USUAL_PIECES = 16;
    private static final int MAX_PIECES = 256;
    private static final int SMALL_PIECE_BYTES = 256 << 10;

    private final Log log;
    private final LogDirectory directory;
    private final Segment source;
    private final SegmentReader reader;
    private final int indexIntervalBytes;
    private final long logStart;
    private final long rollBytes;
    private final List<Segment> pieces = new ArrayList<>();
    private volatile boolean cancelled;
    private volatile boolean begun;

    /**
     * For a log whose oldest segment {@link #isSealed}.
     *
     * @param logStart inside that segment, and stored for {@link Log#open}
     * @param rollBytes the most that the size limit lets a segment hold
     */
    public Split(Log log, long logStart, long rollBytes) {
        this.log = log;
        this.directory = log.directory();
        this.source = log.from(logStart).iterator().next();
        this.reader = log.readerOf(source);
        this.indexIntervalBytes = log.config().indexIntervalBytes();
        this.logStart = logStart;
        this.rollBytes = rollBytes;
    }

    /** Whether a checkpoint has passed the oldest segment, so that it is closed, committed and synced. */
    public static boolean isSealed(Log log) {
        return log.firstOffset() < log.checkpointed().baseOffset();
    }

    /**
     * Turns a cut in bytes into an offset: the end of the last batch that fits in it, or else the segment's base
     * offset.
     */
    public static IoTask<Long> offsetOf(SizeCut cut, Log log) {
        SegmentReader reader =
                log.readerOf(log.from(cut.segment().baseOffset()).iterator().next());
        return () -> {
            int firstKept = reader.positionOf(firstOffsetPast(cut.bytes(), reader) - 1);
            return firstOffsetPast(firstKept - 1, reader);
        };
    }

    /** The lowest offset that is looked up in a batch which begins after this position. */
    private static long firstOffsetPast(int position, SegmentReader reader) throws IOException {
        long low = reader.metadata().baseOffset();
        long high = reader.metadata().endOffset();
        while (low < high) {
            long middle = (low + high) >>> 1;
            if (reader.positionOf(middle) > position) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low;
    }

    /** Makes {@link #copy} fail soon, and {@link #install} only delete the pieces. Any thread may call it. */
    public void cancel() {
        cancelled = true;
    }

    /** False while it waits for a thread. */
    public boolean hasBegun() {
        return begun;
    }

    public boolean isCancelled() {
        return cancelled;
    }

    /** Writes the pieces under temporary names. It may overlap a removal, and if it fails the log is as it was. */
    public void copy() throws IOException {
        begun = true;
        try {
            BatchScanner scanner = reader.scannerAt(logStart);
            if (scanner.header().baseOffset() == source.baseOffset()) {
                return; // The log start is inside the first batch, so there is nothing to free.
            }
            int bytes = scanner.limit() - scanner.position();
            // Half, so that the node's votes and its other logs keep some room.
            if (bytes > directory.disk().usableBytes(directory.path()) / 2) {
                throw new IOException("the disk needs %d free bytes for that".formatted(2L * bytes));
            }
            long usualBytes = Math.min(rollBytes, Math.max(bytes / USUAL_PIECES, SMALL_PIECE_BYTES));
            copyPieces(scanner, Math.max(usualBytes, bytes / MAX_PIECES));
        } catch (IOException | RuntimeException e) {
            discard();
            throw e;
        }
    }

    private void copyPieces(BatchScanner scanner, long pieceBytes) throws IOException {
        SegmentMetadata whole = reader.metadata();
        // When each batch arrived is not known, so every piece has the whole range.
        Arrival arrival =
                new Arrival(whole.firstArrivalMs(), whole.lastArrivalMs(), whole.lastArrivalMs(), whole.baseOffset());
        Segment piece = stage(Math.min(logStart, scanner.header().baseOffset()), OpenTransactions.NONE);
        for (; scanner.hasBatch(); scanner.advance()) {
            if (cancelled) {
                throw new InterruptedIOException("the split was cancelled");
            }
            Batch batch = scanner.whole();
            if (piece.sizeInBytes() > 0 && (long) piece.sizeInBytes() + batch.sizeInBytes() > pieceBytes) {
                piece.finishStaged(piece.endOffset(), RollReason.SPLIT);
                piece = stage(piece.endOffset(), piece.openTransactions());
            }
            piece.append(batch, indexIntervalBytes, arrival);
        }
        piece.finishStaged(whole.nextBaseOffset(), whole.rollReason());
    }

    private Segment stage(long baseOffset, OpenTransactions open) throws IOException {
        Segment piece = Segment.stage(directory.files(), directory.path(), baseOffset, open);
        pieces.add(piece);
        return piece;
    }

    /** Puts the copied pieces in place. It must not overlap a removal, and if it fails the log must be closed. */
    public LogJob install() {
        if (cancelled || pieces.isEmpty() || log.firstOffset() != source.baseOffset()) {
            return new LogJob(this::discard, () -> {});
        }
        List<SegmentMetadata> metadata = pieces.stream().map(Segment::metadata).toList();
        List<Segment> installed = new ArrayList<>();
        return new LogJob(
                () -> {
                    Swap.split(directory.disk(), directory.path(), source, metadata);
                    for (SegmentMetadata piece : metadata) {
                        installed.add(Segment.swappedIn(directory.files(), directory.path(), piece));
                    }
                },
                () -> log.replace(source.baseOffset(), installed));
    }

    private void discard() throws IOException {
        for (Segment piece : pieces) {
            piece.delete();
        }
    }
}
