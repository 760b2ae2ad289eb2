package dev.varve.storage.log;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchRewriter;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.CleanerCheckpoint;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.BatchExpectations;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.Swap;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Repairs a damaged segment: it writes a new one from the intact batches, and from batches that other replicas send for
 * the holes. The damaged file is not touched until the new one is complete. The jobs run one after another, and never
 * beside {@link CleanerJobs}.
 */
public final class SegmentRebuild {
    private final Log log;
    private final Segment damaged;
    private final SegmentMetadata metadata;
    private final BatchExpectations expectations;
    private final int indexIntervalBytes;
    private final List<Hole> holes;
    private final OpenTransactions openAtStart;
    private @Nullable Segment staged;
    private int copiedTo;
    private long filledTo;

    private boolean madeGaps;
    private long stillCompacted = Long.MAX_VALUE;

    SegmentRebuild(Log log, Segment damaged) {
        this.log = log;
        this.damaged = damaged;
        this.metadata = damaged.metadata();
        this.expectations = log.expectations();
        this.indexIntervalBytes = log.config().indexIntervalBytes();
        this.holes = damaged.damage().orElseThrow().holes();
        this.openAtStart = log.openBefore(metadata.baseOffset());
        this.filledTo = metadata.baseOffset();
    }

    public long baseOffset() {
        return metadata.baseOffset();
    }

    /** False once the segment has left the log, by retention or by a truncation. */
    public boolean isCurrent() {
        return log.corruption().holds(damaged);
    }

    /** What is left of the first hole that is not yet filled. */
    public Optional<Hole> wanted() {
        return holes.stream()
                .filter(hole -> hole.toOffset() > Math.max(filledTo, hole.fromOffset()))
                .findFirst()
                .map(hole -> new Hole(
                        Math.max(filledTo, hole.fromOffset()),
                        hole.toOffset(),
                        hole.fromPosition(),
                        hole.toPosition()));
    }

    /**
     * Fills what is {@link #wanted} up to an offset, with checked batches of one epoch.
     *
     * @param sourceCompacted how far the log that they come from is compacted
     */
    public LogJob fill(ByteBuffer batches, long endOffset, int epoch, long sourceCompacted) {
        long from = wanted().orElseThrow().fromOffset();
        stillCompacted =
                Math.min(stillCompacted, batches.hasRemaining() ? Math.max(from, sourceCompacted) : Long.MAX_VALUE);
        return new LogJob(
                () -> {
                    Segment target = copyIntactBelow(from);
                    for (int at = batches.position();
                            at < batches.limit();
                            at += new Batch(batches, at).sizeInBytes()) {
                        append(target, new Batch(batches, at));
                    }
                    if (target.endOffset() < endOffset) {
                        append(target, BatchRewriter.placeholder(endOffset - 1, endOffset, epoch, /* lost= */ false));
                    }
                },
                () -> filledTo = endOffset);
    }

    /**
     * Skips what is {@link #wanted} up to an offset, and writes a placeholder batch. Below the log start, where nobody
     * reads, the placeholder spans the whole range, so that the log gets no gap.
     */
    public LogJob giveUp(long endOffset, int epoch, boolean belowLogStart) {
        long from = wanted().orElseThrow().fromOffset();

        return fill(
                BatchRewriter.placeholder(belowLogStart ? from : endOffset - 1, endOffset, epoch, /* lost= */ true)
                        .bytes(),
                endOffset,
                epoch,
                Long.MAX_VALUE);
    }

    /** Completes the new file, once nothing more is wanted. */
    public LogJob complete() {
        return new LogJob(
                () -> {
                    Segment target = copyIntactBelow(Long.MAX_VALUE);
                    if (target.endOffset() != metadata.endOffset()) {
                        throw new DamageException(
                                damaged.path(), "it has a hole from offset " + target.endOffset() + " on");
                    }
                    target.assumeArrival(metadata.firstArrivalMs(), metadata.lastArrivalMs());
                    target.finishStaged(metadata.nextBaseOffset(), metadata.rollReason());
                },
                () -> {});
    }

    /** Puts the completed file in place. It blocks, and no job of the log may be running. */
    public void install(long nowMs) throws IOException {
        // Records from a log that is less compacted must be compacted again, or a deleted key could come back.
        if (madeGaps || log.gaps().mayExist()) {
            log.gaps()
                    .store(new CleanerCheckpoint(
                            Math.min(stillCompacted, log.gaps().compactedOffset()),
                            Math.max(log.gaps().allowedBelow(), madeGaps ? metadata.endOffset() : 0)))
                    .runHere();
        }
        SegmentMetadata last = log.active().metadata();
        log.sync().runHere();
        // The checkpoint may name a position in the old file. And if the new records belong to transactions that later
        // segments were indexed without, those must be read again.
        long checkpointBase = log.checkpointed().baseOffset();
        boolean newTransactions =
                !damaged.openTransactions().covers(requireNonNull(staged).openTransactions());
        if (baseOffset() == checkpointBase || (newTransactions && baseOffset() < checkpointBase)) {
            log.directory()
                    .writeCheckpoint(
                            List.of(),
                            new Checkpoint(
                                    SegmentMetadata.empty(baseOffset(), openAtStart),
                                    log.producers().encodeBelow(baseOffset())));
        }
        log.close();
        Swap.run(
                log.directory().disk(),
                log.directory().path(),
                requireNonNull(staged).metadata(),
                List.of());
        log.reopen(last.endOffset(), last, nowMs);
    }

    public LogJob discard() {
        return new LogJob(
                () -> {
                    if (staged != null) {
                        staged.delete();
                    }
                },
                () -> {});
    }

    /** Continues to copy intact batches, up to the hole that holds an offset. */
    private Segment copyIntactBelow(long offset) throws IOException {
        if (staged == null) {
            staged = Segment.stage(log.directory().files(), log.directory().path(), metadata.baseOffset(), openAtStart);
        }
        try (CachedFile source = log.directory().files().file(damaged.path())) {
            for (Hole hole : holes) {
                copy(source, staged, hole.fromPosition(), hole.fromOffset());
                if (hole.holds(offset)) {
                    return staged;
                }
                copiedTo = Math.max(copiedTo, hole.toPosition());
            }
            if (staged.endOffset() < metadata.endOffset()) {
                copy(source, staged, metadata.sizeInBytes(), metadata.endOffset());
            }
        }
        return staged;
    }

    private void copy(CachedFile source, Segment target, int limit, long endOffset) throws IOException {
        BatchScanner scanner =
                BatchScanner.bulk(source, copiedTo, limit).expecting(expectations, target.endOffset(), endOffset);
        for (; scanner.hasBatch(); scanner.advance()) {
            append(target, scanner.whole());
        }
        copiedTo = Math.max(copiedTo, limit);
    }

    private void append(Segment target, Batch batch) throws IOException {
        madeGaps |= batch.baseOffset() > target.endOffset();
        target.append(batch, indexIntervalBytes, Arrival.at(metadata.lastArrivalMs()));
    }
}
