package dev.varve.storage.log;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentReader;
import dev.varve.storage.transaction.AbortSearch;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionIndex;
import dev.varve.storage.transaction.TransactionSummary;
import dev.varve.storage.transaction.UncommittedMarkers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a {@link Log} knows of its transactions. Only the log's thread may use it. */
public final class LogTransactions {
    private record HoleScan(List<Hole> holes, List<OpenTransaction> open) {}

    private final Log log;
    private UncommittedMarkers uncommitted = new UncommittedMarkers();

    /** The console asks again every few seconds. */
    private volatile @Nullable HoleScan holeScan;

    LogTransactions(Log log) {
        this.log = log;
    }

    void onOpened(UncommittedMarkers recovered) {
        uncommitted = recovered;
    }

    void onAppended(Batch batch, OpenTransactions before) {
        uncommitted.add(batch, before);
    }

    /** Those that are open at the log's end. */
    public OpenTransactions open() {
        return log.active().openTransactions();
    }

    /** The transaction that holds the last stable offset back: the oldest whose marker has not committed. */
    public Optional<OpenTransaction> firstUnstable(long commitOffset) {
        return uncommitted.firstUnstable(open(), commitOffset);
    }

    /** Kafka's last stable offset. It is exclusive: every transaction with a record below it is decided. */
    public long stableOffset(long logStart, long commitOffset) {
        long unstable =
                firstUnstable(commitOffset).map(OpenTransaction::firstOffset).orElse(commitOffset);
        return Math.min(commitOffset, Math.max(logStart, unstable));
    }

    /**
     * A search for the aborted transactions that have records in a {@link Log#read} with these offsets. An abort is
     * indexed in the segment that holds its marker, so the search goes on until all transactions that began in the
     * range have ended.
     */
    public AbortSearch aborts(long fromOffset, long stableOffset) {
        return abortsBetween(
                fromOffset, Math.min(stableOffset, log.segmentAt(fromOffset).endOffset()));
    }

    AbortSearch abortsBetween(long fromOffset, long limitOffset) {
        List<TransactionIndex.Lookup> indexes = new ArrayList<>(0);
        for (Segment segment : log.from(fromOffset)) {
            TransactionSummary summary = segment.transactions().summary();
            if (summary.lastAbortOffset() >= fromOffset || summary.undecidedFrom() < limitOffset) {
                indexes.add(segment.transactions().lookup());
            }
            if (segment.endOffset() >= limitOffset && summary.open().firstOffset() >= limitOffset) {
                break;
            }
        }
        return new AbortSearch(fromOffset, indexes);
    }

    /**
     * Finds the transactions that are open where a hole above the log start begins. Their markers may be in the hole, so
     * skipping it aborts them. The task reads the damaged segments, once for each set of holes.
     */
    public IoTask<List<OpenTransaction>> openAtHoles(long logStart) {
        List<Hole> holes = log.corruption().holesAbove(logStart);
        HoleScan known = holeScan;
        if (known != null && known.holes().equals(holes)) {
            return known::open;
        }
        List<IoTask<List<OpenTransaction>>> scans = new ArrayList<>();
        log.corruption().damage().forEach((base, damage) -> {
            SegmentReader reader = log.readerOf(log.from(base).iterator().next());
            OpenTransactions atStart = log.openBefore(base);
            scans.add(() -> openAtHoles(reader, atStart, damage.holes(), logStart));
        });
        return () -> {
            List<OpenTransaction> open = new ArrayList<>();
            for (IoTask<List<OpenTransaction>> scan : scans) {
                open.addAll(scan.run());
            }
            holeScan = new HoleScan(holes, List.copyOf(open));
            return open;
        };
    }

    private static List<OpenTransaction> openAtHoles(
            SegmentReader reader, OpenTransactions atStart, List<Hole> holes, long logStart) throws IOException {
        List<OpenTransaction> found = new ArrayList<>();
        OpenTransactions open = atStart;
        long offset = reader.metadata().baseOffset();
        for (Hole hole : holes) {
            if (hole.toOffset() > hole.fromOffset()) {
                if (offset < hole.fromOffset()) {
                    open = reader.openAtEndOf(offset, hole.fromOffset(), open);
                }
                found.addAll(hole.toOffset() > logStart ? open.oldestFirst() : List.of());
                open = OpenTransactions.NONE;
                offset = hole.toOffset();
            }
        }
        return found;
    }

    /** Those that were open at an offset, as far as they still hold the stable offset back. */
    OpenTransactions unstableAt(long offset) {
        return uncommitted.unstableAt(offset, open());
    }
}
