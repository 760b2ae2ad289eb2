package dev.varve.cli.inspect;

import dev.varve.node.report.retention.OfflineReplica;
import dev.varve.node.report.segment.DumpLine;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.inspect.OffsetContinuityCheck;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.inspect.VerifyProblem;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.transaction.AbortedRanges;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Prints a directory's records once each and in order, even while a node removes and compacts its segments. */
final class RecordDump {
    private static final int MAX_RESUMPTIONS = 1000;

    private final Path directory;
    private final Optional<Long> onlySegment;
    private final long commitPoint;
    private final boolean readCommitted;
    private final Predicate<DumpLine> print;
    private final LongSummaryStatistics leftOut = new LongSummaryStatistics();
    private long nextOffset;

    /** Records from {@code commitPoint} on are left out. {@code print} returns false once the output pipe is closed. */
    RecordDump(
            Path directory,
            Optional<Long> onlySegment,
            long commitPoint,
            boolean readCommitted,
            Predicate<DumpLine> print) {
        this.readCommitted = readCommitted;
        this.directory = directory;
        this.onlySegment = onlySegment;
        this.commitPoint = commitPoint;
        this.print = print;
    }

    /** The offsets of the records that were left out as uncommitted, or not yet stable. */
    LongSummaryStatistics leftOut() {
        return leftOut;
    }

    /**
     * Stops at the first corrupt batch, so that the error is not lost among later records. Holes are reported at the
     * end.
     */
    void run() throws IOException {
        for (int resumptions = 0; ; resumptions++) {
            try (OfflineReplica replica = new OfflineReplica(directory)) {
                try {
                    printFrom(replica);
                    return;
                } catch (DamageException | NoSuchFileException e) {
                    if (resumptions == MAX_RESUMPTIONS
                            || onlySegment.isPresent()
                            || !replica.log().hasLostSegments()) {
                        throw e;
                    }
                }
            }
        }
    }

    private void printFrom(OfflineReplica replica) throws IOException {
        StoredLog log = replica.log();
        nextOffset = Math.max(nextOffset, replica.logStart().offset());
        StoredLog.Outcomes outcomes = readCommitted
                ? log.outcomesBelow(commitPoint)
                : new StoredLog.Outcomes(commitPoint, new AbortedRanges(List.of()));
        long limit = outcomes.stableOffset();
        AbortedRanges aborted = outcomes.aborted();
        OffsetContinuityCheck continuity = new OffsetContinuityCheck(log, replica.context());
        for (long base : onlySegment
                .map(Set::of)
                .orElse(log.baseOffsets()
                        .tailSet(Objects.requireNonNullElse(log.baseOffsets().floor(nextOffset), nextOffset)))) {
            Path file = SegmentFile.LOG.in(log.path(), base);
            VerifyProblem.require(continuity.onSegment(base));
            for (BatchScanner scanner = log.scan(base);
                    scanner.hasBatch() && !log.isBeingWritten(base, scanner);
                    scanner.advance()) {
                Batch batch = scanner.whole();
                VerifyProblem.require(continuity.onBatch(file, scanner.position(), batch));
                try {
                    for (Records records = new Records(batch);
                            !batch.isControl() && !aborted.contains(batch) && records.next(); ) {
                        if (records.offset() >= Math.max(nextOffset, limit)) {
                            leftOut.accept(records.offset());
                        } else if (records.offset() >= nextOffset && !print.test(DumpLine.of(records))) {
                            return;
                        }
                    }
                } catch (InvalidBatchException e) {
                    throw scanner.damage(e);
                }
                nextOffset = Math.max(nextOffset, batch.endOffset());
            }
        }
        VerifyProblem.require(continuity.holes().stream().findFirst());
    }
}
