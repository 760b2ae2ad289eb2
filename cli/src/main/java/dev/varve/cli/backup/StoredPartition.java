package dev.varve.cli.backup;

import dev.varve.node.report.retention.OfflineReplica;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.copy.SourceRead;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.inspect.OffsetContinuityCheck;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.inspect.VerifyProblem;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;

/** A partition directory of a backup or of Kafka's, and the offsets in it that are to be restored. */
record StoredPartition(Path directory, long logStart, long endOffset) {

    private static final int READ_BYTES = 4 << 20;

    interface ReadHandler {
        void take(SourceRead read) throws IOException;
    }

    private static OfflineReplica open(Path directory) throws IOException {
        if (!OfflineReplica.isOne(directory)) {
            throw new DamageException(directory, "it is missing, or holds no segment");
        }
        return new OfflineReplica(directory);
    }

    long sizeInBytes() throws IOException {
        long bytes = 0;
        try (OfflineReplica replica = open(directory)) {
            for (long base : segmentsFrom(replica.log(), logStart)) {
                bytes += Files.size(SegmentFile.LOG.in(directory, base));
            }
        }
        return bytes;
    }

    private static NavigableSet<Long> segmentsFrom(StoredLog log, long offset) {
        return log.baseOffsets()
                .tailSet(Objects.requireNonNullElse(log.baseOffsets().floor(offset), offset), true);
    }

    /**
     * Reads from the batch that holds an offset up to the end, and checks every checksum and offset on the way. The last read
     * has no batches.
     */
    void read(long fromOffset, ReadHandler handler) throws IOException {
        try (OfflineReplica replica = open(directory)) {
            StoredLog log = replica.log();
            long from = Math.max(fromOffset, logStart);
            if (log.baseOffsets().first() > logStart && !log.isKafkas()) {
                throw new DamageException(
                        directory,
                        "the segments from offset %d up to %d are missing"
                                .formatted(logStart, log.baseOffsets().first()));
            }
            OffsetContinuityCheck continuity = new OffsetContinuityCheck(log, replica.context());
            long reached = from;
            for (long base : segmentsFrom(log, from).headSet(Math.max(from, endOffset), false)) {
                VerifyProblem.require(continuity.onSegment(base));
                reached = Math.max(reached, readSegment(log, base, from, continuity, handler));
            }
            VerifyProblem.require(continuity.holes().stream().findFirst());
            if (reached < endOffset && !log.isKafkas()) {
                throw new DamageException(
                        directory, "it ends at offset %d, and should go on to %d".formatted(reached, endOffset));
            }
            handler.take(new SourceRead(List.of(), logStart, endOffset, Optional.empty()));
        }
    }

    /** Returns the offset that it has reached. */
    private long readSegment(StoredLog log, long base, long from, OffsetContinuityCheck continuity, ReadHandler handler)
            throws IOException {
        Optional<SourceRead.ArrivalRange> arrival = log.isKafkas()
                ? Optional.empty()
                : log.storedMetadata(base)
                        .filter(stored -> stored.sizeInBytes() > 0)
                        .map(stored -> new SourceRead.ArrivalRange(stored.firstArrivalMs(), stored.lastArrivalMs()));
        List<Batch> batches = new ArrayList<>();
        long bytes = 0;
        long offset = base;
        for (BatchScanner scanner = log.scan(base); offset < endOffset && scanner.hasBatch(); scanner.advance()) {
            Batch batch = scanner.whole();
            VerifyProblem.require(continuity.onBatch(SegmentFile.LOG.in(directory, base), scanner.position(), batch));
            offset = batch.endOffset();
            if (offset > from) {
                batches.add(batch.copy());
                bytes += batch.sizeInBytes();
            }
            if (bytes >= READ_BYTES) {
                handler.take(new SourceRead(List.copyOf(batches), logStart, endOffset, arrival));
                batches.clear();
                bytes = 0;
            }
        }
        if (!batches.isEmpty()) {
            handler.take(new SourceRead(batches, logStart, endOffset, arrival));
        }
        return offset;
    }
}
