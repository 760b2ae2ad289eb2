package dev.varve.storage.log;

import dev.varve.storage.compaction.CleanerPass;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.Swap;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs a {@link CleanerPass} over a live log, as a series of {@link LogJob}s that the log's owner runs in order. */
public final class CleanerJobs {
    /** Bounds what one step looks at, in a log of very many segments. */
    private static final int MAX_SOURCES = 256;

    private final Log log;
    private final CleanerPass pass;
    private final long compactedBefore;
    private final long cleanBelow;
    private final long bytesBefore;
    private boolean offsetMapBuilt;
    private long cursor;
    private CleanerPass.@Nullable Step step;
    private boolean done;

    /** Carries out a {@link CompactionPolicy.Plan}. The offsets are those that it was made with, and {@code cleanBelow} must be stable. */
    public CleanerJobs(
            Log log,
            CompactionPolicy policy,
            long compacted,
            long cleanBelow,
            long tombstoneSafeOffset,
            long nowMs,
            IntConsumer pace) {
        LogConfig config = log.config();
        this.log = log;
        this.compactedBefore = compacted;
        this.cleanBelow = cleanBelow;
        bytesBefore = bytesBelow(log, cleanBelow);
        this.pass = new CleanerPass(
                log.directory().files(),
                log.directory().path(),
                policy,
                new CleanerPass.Limits(
                        Math.min(config.segmentBytes(), config.retention().rollBytes()),
                        config.retention().rollSpanMs(),
                        config.indexIntervalBytes()),
                log.producers().baseOffsets(),
                compacted,
                tombstoneSafeOffset,
                nowMs,
                pace);
    }

    public long cleanBelow() {
        return cleanBelow;
    }

    /** The size of the segments that it works on, when it began. */
    public long bytesBefore() {
        return bytesBefore;
    }

    public long bytesNow() {
        return bytesBelow(log, cleanBelow);
    }

    private static long bytesBelow(Log log, long offset) {
        return log.sealedSegments().stream()
                .filter(segment -> segment.baseOffset() < offset)
                .mapToLong(SegmentMetadata::sizeInBytes)
                .sum();
    }

    public boolean isDone() {
        return done;
    }

    /** Makes the running job fail soon, and makes the next job delete the staged files and end the pass. */
    public void cancel() {
        pass.cancel();
    }

    public boolean isCancelled() {
        return pass.isCancelled();
    }

    /**
     * Whether the next job replaces segments. Such a job must not overlap a removal, and if it fails the log must be
     * closed. Any other may overlap one, and if it fails the log is as it was.
     */
    public boolean swapsNext() {
        return !isCancelled() && step != null && step.staged() != null;
    }

    /** The next job, which may overlap the log's syncs and checkpoints, but not a truncation. */
    public LogJob next() {
        if (isCancelled()) {
            CleanerPass.Staged staged = step == null ? null : step.staged();
            return new LogJob(staged == null ? () -> {} : staged.segment()::delete, () -> done = true);
        }
        if (!log.gaps().mayExist()) {
            return log.gaps().markCompacted(0);
        }
        if (!offsetMapBuilt) {
            List<CleanerPass.Source> dirty = log.from(compactedBefore).stream()
                    .takeWhile(segment -> segment.baseOffset() < cleanBelow && compactedBefore < cleanBelow)
                    .filter(segment -> segment.endOffset() > compactedBefore)
                    .map(this::sourceOf)
                    .toList();
            return new LogJob(() -> pass.buildOffsetMap(dirty, cleanBelow), () -> offsetMapBuilt = true);
        }
        CleanerPass.Step last = step;
        step = null;
        if (last != null && last.staged() != null) {
            return swap(last.staged(), last.endOffset());
        }
        cursor = last == null ? cursor : last.endOffset();
        List<CleanerPass.Source> sources = sources();
        if (!sources.isEmpty()) {
            AtomicReference<CleanerPass.Step> result = new AtomicReference<>();
            return new LogJob(() -> result.set(pass.rewrite(sources)), () -> step = result.get());
        }
        return log.gaps().markCompacted(pass.compactedOffset()).andThen(() -> done = true);
    }

    private CleanerPass.Source sourceOf(Segment segment) {
        long base = segment.baseOffset();
        return new CleanerPass.Source(
                log.readerOf(segment),
                log.openBefore(base),
                log.transactions().abortsBetween(base, segment.endOffset()));
    }

    private List<CleanerPass.Source> sources() {
        Stream<Segment> ahead = log.from(cursor).stream()
                .takeWhile(segment -> segment.baseOffset() < pass.compactedOffset()
                        && segment.baseOffset() < log.checkpointed().baseOffset());
        Stream<Segment> chosen = pass.compactedOffset() > compactedBefore
                ? ahead.limit(MAX_SOURCES)
                : ahead.filter(segment -> pass.hasDueTombstones(segment.metadata()))
                        .limit(1);
        return chosen.map(this::sourceOf).toList();
    }

    private LogJob swap(CleanerPass.Staged staged, long endOffset) {
        if (staged.segment().baseOffset() < log.firstOffset()) {
            // Retention has deleted a source meanwhile, and the swap would restore it. The rest are cleaned again.
            return new LogJob(staged.segment()::delete, () -> {});
        }
        List<Segment> sources = log.from(staged.segment().baseOffset()).stream()
                .limit(staged.sourceBases().size())
                .toList();
        SegmentMetadata metadata = staged.segment().metadata();
        LogDirectory directory = log.directory();
        List<Segment> cleaned = new ArrayList<>();
        return new LogJob(
                () -> {
                    // Closed first, so that no reader opens the new file with the old one's positions.
                    for (Segment source : sources) {
                        source.close();
                    }
                    Swap.run(directory.disk(), directory.path(), metadata, staged.sourceBases());
                    cleaned.add(Segment.swappedIn(directory.files(), directory.path(), metadata));
                },
                () -> {
                    log.replace(metadata.baseOffset(), cleaned);
                    cursor = endOffset;
                });
    }
}
