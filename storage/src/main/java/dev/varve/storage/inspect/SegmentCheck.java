package dev.varve.storage.inspect;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.RecordCursor;
import dev.varve.storage.segment.BadBatch;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.IndexFile;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Predicate;

/** Checks one segment: every batch down to its records, and every index entry against the batch that it names. */
final class SegmentCheck {
    /** Receives the problems, and each batch for the checks that span segments. */
    interface Listener {
        void onBatch(Path file, int position, Batch batch) throws IOException;

        /** Precedes {@link #onBatch} if the batch matches its checksum. Only then are its records there. */
        void onIntactBatch(Batch batch);

        void onUnreadable();

        void onFinding(VerifyProblem finding);

        void onBytes(long bytes);
    }

    private final StoredLog log;
    private final long base;
    private final Path file;
    private final Listener listener;
    private final Optional<SegmentMetadata> stored;
    private final IndexCheck offsets;
    private final IndexCheck times;
    private long maxTimestamp = Batch.NO_TIMESTAMP;

    /**
     * The .log file is opened after the indexes, so that what a running node adds meanwhile is not taken for a
     * mismatch.
     */
    SegmentCheck(StoredLog log, long base, Listener listener) throws IOException {
        this.log = log;
        this.base = base;
        this.file = SegmentFile.LOG.in(log.path(), base);
        this.listener = listener;
        this.stored = log.storedMetadata(base);
        this.offsets = new IndexCheck(
                SegmentFile.OFFSET_INDEX,
                stored.map(metadata -> metadata.indexes().offsetEntries()).orElse(0));
        this.times = new IndexCheck(
                SegmentFile.TIME_INDEX,
                stored.map(metadata -> metadata.indexes().timeEntries()).orElse(0));
    }

    /** Returns false if a bad header stopped the scan before the segment's end. */
    boolean run() throws IOException {
        BatchScanner scanner = log.scan(base);
        for (; scanner.hasBatch(); scanner.advance()) {
            BadBatch.Kind wrong = scanner.checkWhole();
            if (log.isBeingWritten(base, scanner)) {
                break;
            }
            if (wrong != null) {
                report(file, scanner.position(), wrong.description());
                listener.onUnreadable();
                if (wrong != BadBatch.Kind.BAD_CHECKSUM) {
                    listener.onBytes(scanner.limit() - scanner.position());
                    return false;
                }
            }
            Batch batch = wrong == null ? scanner.whole() : scanner.header();
            if (wrong == null) {
                checkRecords(batch, scanner.position());
                listener.onIntactBatch(batch);
            }
            listener.onBatch(file, scanner.position(), batch);
            listener.onBytes(batch.sizeInBytes());
            checkEntries(batch, scanner.position());
        }
        offsets.finish();
        times.finish();
        checkStoredMetadata(scanner.position());
        return true;
    }

    private void checkRecords(Batch batch, int position) {
        try (RecordCursor records = new RecordCursor(batch)) {
            for (long last = -1; batch.recordCount() > 0 && records.next(); last = records.offset()) {
                if (records.offset() <= last
                        || records.offset() < batch.baseOffset()
                        || records.offset() > batch.lastOffset()) {
                    report(
                            file,
                            position,
                            "the record with offset " + records.offset() + " is out of place in its batch");
                }
            }
        } catch (InvalidBatchException e) {
            report(file, position, String.valueOf(e.getMessage()));
        }
    }

    private void checkEntries(Batch batch, int position) {
        maxTimestamp = Math.max(maxTimestamp, batch.maxTimestamp());
        // Some releases of Kafka index a run of batches at once: by the last offset, at the first position.
        offsets.check(
                entry -> entry.key() <= position,
                entry -> entry.key() == position
                        && (entry.offset() == batch.lastOffset()
                                || (log.isKafkas() && entry.offset() > batch.lastOffset() && spansRun(entry))));
        times.check(
                entry -> entry.offset() <= batch.lastOffset(),
                entry -> entry.offset() >= batch.baseOffset() && entry.key() == maxTimestamp);
    }

    /** Whether the entry's offset is the last of some batch that lies before the next entry's position. */
    private boolean spansRun(IndexFile.Entry entry) {
        long nextPosition = offsets.next + 1 < offsets.index.size()
                ? offsets.index.get(offsets.next + 1).key()
                : Long.MAX_VALUE;
        try {
            BatchScanner ahead = log.scan(base);
            for (ahead.seek((int) entry.key()); ahead.hasBatch() && ahead.position() < nextPosition; ahead.advance()) {
                if (ahead.header().lastOffset() >= entry.offset()) {
                    return ahead.header().lastOffset() == entry.offset();
                }
            }
            return false;
        } catch (IOException e) {
            return true; // The log's own damage is reported when the scan gets there.
        }
    }

    private void checkStoredMetadata(int size) throws IOException {
        Path metadataFile = SegmentFile.METADATA.in(log.path(), base);
        if (log.disk().exists(metadataFile) && log.readMetadataFile(base).isEmpty()) {
            report(metadataFile, -1, "it does not match its checksum");
        }
        if (stored.isPresent() && stored.get().sizeInBytes() > size) {
            report(
                    file,
                    size,
                    "it ends here, and %d bytes were synced"
                            .formatted(stored.get().sizeInBytes()));
        }
    }

    private void report(Path where, long position, String problem) {
        listener.onFinding(new VerifyProblem(where, position, problem));
    }

    /**
     * Walks an index beside the log. Only the first bad entry is reported, because the later ones cannot be trusted.
     */
    private final class IndexCheck {
        private final Path path;
        private final IndexFile index;
        private int next;
        private boolean failed;

        IndexCheck(SegmentFile kind, int entriesSynced) throws IOException {
            path = kind.in(log.path(), base);
            index = log.index(base, kind);
            if (!log.disk().exists(path) && log.disk().exists(file)) {
                fail(-1, "it is missing");
            } else if (index.endsInsideAnEntry()) {
                fail(index.positionOf(index.size()), "it ends inside an entry");
            } else if (log.disk().size(path) < index.positionOf(entriesSynced)) {
                fail(
                        index.positionOf(index.size()),
                        "it ends here, and %d entries were synced".formatted(entriesSynced));
            }
        }

        void check(Predicate<IndexFile.Entry> reached, Predicate<IndexFile.Entry> agrees) {
            for (; !failed && next < index.size() && reached.test(index.get(next)); next++) {
                if (!agrees.test(index.get(next))) {
                    fail(
                            index.positionOf(next),
                            "the entry for offset " + index.get(next).offset() + " does not agree with the log");
                }
            }
        }

        void finish() {
            if (!failed && next < index.size()) {
                fail(
                        index.positionOf(next),
                        "the entry for offset " + index.get(next).offset() + " points past the log");
            }
        }

        private void fail(long position, String problem) {
            failed = true;
            report(path, position, problem);
        }
    }
}
