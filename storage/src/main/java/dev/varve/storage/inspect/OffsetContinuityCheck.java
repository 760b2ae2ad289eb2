package dev.varve.storage.inspect;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.CleanerCheckpoint;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Checks that offsets follow on from batch to batch and from segment to segment, since a batch's checksum does not
 * cover its base offset. Overlaps are reported at once, and gaps at the end, when it is known whether the log was
 * compacted.
 */
public final class OffsetContinuityCheck {
    private static final int MAX_GAPS = 1000;
    private static final long UNKNOWN = -1;

    private final StoredLog log;
    private final long logStart;
    private final List<VerifyProblem> withinSegments = new ArrayList<>();
    private final List<VerifyProblem> betweenSegments = new ArrayList<>();
    private boolean showsCompaction;
    private long expectedOffset = UNKNOWN;

    /**
     * Where the previous batch would end had its base offset been right. This keeps one wrong offset from being
     * reported twice.
     */
    private long offsetHadItBeenRight = UNKNOWN;

    public OffsetContinuityCheck(StoredLog log, Verification.Context context) {
        this.log = log;
        this.logStart = context.logStart();
        this.showsCompaction = context.compacted();
        if (!log.baseOffsets().isEmpty()
                && logStart >= 0
                && logStart < log.baseOffsets().first()) {
            betweenSegments.add(new VerifyProblem(
                    log.path(),
                    -1,
                    "the segments from offset %d up to %d are missing"
                            .formatted(logStart, log.baseOffsets().first())));
        }
    }

    /** Returns a problem if the segment overlaps the previous one. */
    public Optional<VerifyProblem> onSegment(long base) {
        Path file = SegmentFile.LOG.in(log.path(), base);
        long expected = expectedOffset;
        expectedOffset = base;
        if (expected != UNKNOWN && expected < base && base > logStart) {
            note(
                    betweenSegments,
                    new VerifyProblem(file, 0, "offsets %d to %d are missing before it".formatted(expected, base - 1)));
        }
        return expected > base
                ? Optional.of(new VerifyProblem(file, 0, "the segment before it goes on to offset " + (expected - 1)))
                : Optional.empty();
    }

    /** Returns a problem if the batch overlaps the previous one. */
    public Optional<VerifyProblem> onBatch(Path file, int position, Batch batch) {
        long expected = expectedOffset;
        boolean lastWasWrong = batch.baseOffset() == offsetHadItBeenRight;
        offsetHadItBeenRight = expected + batch.lastOffsetDelta() + 1;
        expectedOffset = batch.endOffset();
        showsCompaction |= batch.recordCount() <= batch.lastOffsetDelta() || batch.hasDeleteHorizon();
        if (batch.baseOffset() == expected || (batch.baseOffset() > expected && lastWasWrong)) {
            return Optional.empty();
        }
        VerifyProblem finding = new VerifyProblem(
                file,
                position,
                (lastWasWrong
                                ? "the batch before this one has the wrong offset: this one begins at %d, and that ends before %d"
                                : "the batch begins at offset %d, and should begin at %d")
                        .formatted(batch.baseOffset(), expected));
        if (batch.baseOffset() < expected) {
            return Optional.of(finding);
        }
        note(withinSegments, finding);
        return Optional.empty();
    }

    /** Something could not be read, so the next segment may begin anywhere. */
    void loseTrack() {
        expectedOffset = UNKNOWN;
    }

    /** The gaps so far that compaction does not explain. */
    public List<VerifyProblem> holes() throws IOException {
        if (log.isKafkas()) {
            // Kafka does not record that it compacted. Lost files make gaps only between segments, and a flipped bit
            // makes only one gap.
            return showsCompaction || withinSegments.size() > 1
                    ? List.of()
                    : Stream.concat(betweenSegments.stream(), withinSegments.stream())
                            .toList();
        }
        // Varve's compaction leaves no gap between segments.
        return CleanerCheckpoint.read(log.disk(), log.path()).isPresent()
                ? List.copyOf(betweenSegments)
                : Stream.concat(betweenSegments.stream(), withinSegments.stream())
                        .toList();
    }

    private static void note(List<VerifyProblem> gaps, VerifyProblem gap) {
        if (gaps.size() < MAX_GAPS) {
            gaps.add(gap);
        }
    }
}
