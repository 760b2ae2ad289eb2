package dev.varve.storage.recovery;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.CleanerCheckpoint;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.producer.ProducerStateTable;
import dev.varve.storage.segment.BadBatch;
import dev.varve.storage.segment.BatchExpectations;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.TailCheck;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.UncommittedMarkers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/**
 * Opens a log after a stop or a crash; Kafka's LogLoader. It trusts what lies before the checkpoint and reads the rest,
 * rebuilding the indexes and the producer table as it goes. Unlike Kafka, it truncates only a torn tail. Other damage
 * is left in place as a {@link Hole}, to be repaired from a peer.
 *
 * <table>
 *   <caption>Cases</caption>
 *   <tr><th>Found<th>Decision
 *   <tr><td>no checkpoint file, and no hints<td>Kafka wrote this: read everything, and allow gaps
 *   <tr><td>segments wholly below the log start, with or without gaps between<td>delete them
 *   <tr><td>files of a cleaned, split or repaired segment<td>finish or drop its {@link Swap}
 *   <tr><td>an unreadable checkpoint<td>read everything
 *   <tr><td>a missing or short index or .facts file<td>read that segment and rebuild it
 *   <tr><td>a missing segment<td>an empty file in its place, which is all hole
 *   <tr><td>a bad batch, or none, where the checkpoint, a .facts file or a hint says that one was synced<td>a hole
 *   <tr><td>a bad batch after that<td>{@link TailCheck} tells a torn tail from a hole
 *   <tr><td>an unsealed segment that ends before the next begins<td>after a reboot a torn tail: delete the later ones
 *   <tr><td>a hole with nothing after it<td>a torn tail from the last offset known to be synced
 *   <tr><td>no segment, or two that overlap<td>{@link DamageException}
 * </table>
 */
public final class Recovery {
    private static final int REWRITE_BYTES = 256 << 10;

    public record Result(
            NavigableMap<Long, Segment> segments,
            ProducerStateTable producers,
            UncommittedMarkers markers,
            SegmentMetadata checkpointed,
            Optional<CleanerCheckpoint> cleanerCheckpoint,
            List<String> notes) {}

    private final LogDirectory directory;
    private final int indexIntervalBytes;
    private final RecoveryHints hints;
    private final long nowMs;
    private final boolean writtenByKafka;
    private Optional<CleanerCheckpoint> cleanerCheckpoint;
    private final BatchExpectations expectations;
    private final NavigableMap<Long, Segment> segments = new TreeMap<>();
    private final List<String> notes = new ArrayList<>();
    private final UncommittedMarkers markers = new UncommittedMarkers();
    private ProducerStateTable producers = new ProducerStateTable();
    private long checkpointEnd;
    private long syncedEnd;

    private Recovery(LogDirectory directory, int indexIntervalBytes, RecoveryHints hints, long nowMs)
            throws IOException {
        this.directory = directory;
        this.indexIntervalBytes = indexIntervalBytes;
        this.hints = hints;
        this.nowMs = nowMs;
        this.cleanerCheckpoint = CleanerCheckpoint.read(directory.disk(), directory.path());
        this.writtenByKafka =
                hints.syncedEnd() == RecoveryHints.UNKNOWN && !directory.disk().exists(directory.checkpointFile());
        this.expectations = new BatchExpectations(
                writtenByKafka || cleanerCheckpoint.isPresent(),
                cleanerCheckpoint.map(CleanerCheckpoint::gapsBelow).orElse(Long.MAX_VALUE),
                hints.epochs());
        this.syncedEnd = hints.syncedEnd();
    }

    /**
     * Recovers a directory, and closes its files again if that fails.
     *
     * @param inherited whether an earlier process or a failed replica wrote the tail, so an fsync of it may have failed
     *     unnoticed
     */
    public static Result run(
            LogDirectory directory, int indexIntervalBytes, RecoveryHints hints, boolean inherited, long nowMs)
            throws IOException {
        Recovery recovery = new Recovery(directory, indexIntervalBytes, hints, nowMs);
        try {
            return recovery.recover(inherited);
        } catch (IOException | RuntimeException e) {
            for (Segment segment : recovery.segments.values()) {
                segment.close();
            }
            throw e;
        }
    }

    private Result recover(boolean inherited) throws IOException {
        // A killed process may have renamed a checkpoint or a swap's file without a sync. Segments are deleted on the
        // strength of those names, so a power cut must not bring the old ones back.
        directory.sync();
        Optional<Checkpoint> checkpoint = directory.disk().exists(directory.checkpointFile())
                ? Checkpoint.read(directory.disk(), directory.checkpointFile())
                : Optional.empty();
        for (long base : TempFileCleanup.clear(directory, hints.logStart(), checkpoint, writtenByKafka)) {
            segments.put(base, new Segment(directory.files(), directory.path(), base));
        }
        if (segments.firstKey() > hints.logStart() && hints.syncedEnd() != RecoveryHints.UNKNOWN) {
            createMissingSegment(hints.logStart());
        }
        SegmentMetadata start = SegmentMetadata.empty(segments.firstKey());
        if (checkpoint.isPresent()) {
            start = checkpoint.get().active();
            producers = ProducerStateTable.decode(checkpoint.get().producers());
            producers.pin(start.transactions().open());
            checkpointEnd = start.endOffset();
            syncedEnd = Math.max(syncedEnd, checkpointEnd);
            if (!segments.containsKey(start.baseOffset())) {
                createMissingSegment(start.baseOffset());
            }
        }
        for (long base = segments.firstKey(); base < start.baseOffset(); base = segments.higherKey(base)) {
            loadSealed(requireNonNull(segments.get(base)));
        }
        for (Long base = start.baseOffset(); base != null; base = segments.higherKey(base)) {
            loadTail(requireNonNull(segments.get(base)), start);
        }

        // After a crash of the process alone, the tail is readable but may not be on the disk yet.
        Segment active = segments.lastEntry().getValue();
        if (checkpoint.isEmpty()
                || active.endOffset() > start.endOffset()
                || active.baseOffset() > start.baseOffset()) {
            for (Segment segment : segments.tailMap(start.baseOffset()).values()) {
                if (inherited && !writtenByKafka && segment.readMetadataFile().isEmpty()) {
                    rewrite(segment, segment.baseOffset() == start.baseOffset() ? start.sizeInBytes() : 0);
                }
                segment.syncRecords();
            }
            directory.sync();
        }
        if (writtenByKafka) {
            start = active.metadata();
            active.writeIndexes();
            cleanerCheckpoint =
                    Optional.of(new CleanerCheckpoint(0, start.endOffset())); // Kafka may have compacted it.
            cleanerCheckpoint.get().write(directory);
            directory.writeCheckpoint(
                    segments.values(), new Checkpoint(start, producers.encodeBelow(start.endOffset())));
        }
        return new Result(segments, producers, markers, start, cleanerCheckpoint, List.copyOf(notes));
    }

    /** Makes an empty file for a segment that is missing. */
    private void createMissingSegment(long base) throws IOException {
        Path missing = SegmentFile.LOG.in(directory.path(), base);
        if (writtenByKafka) {
            throw new DamageException(missing, "it is missing");
        }
        if (base > segments.lastKey()) {
            requireMayBeTorn(missing);
        }
        segments.put(base, Segment.create(directory.files(), directory.path(), base, OpenTransactions.NONE));
    }

    /** The first segment needs none: an abort only has to cover the records that still exist. */
    private OpenTransactions openBefore(Segment segment) {
        Map.Entry<Long, Segment> previous = segments.lowerEntry(segment.baseOffset());
        return previous == null ? OpenTransactions.NONE : previous.getValue().openTransactions();
    }

    /** Reads the segment's {@code .facts} file, and creates the next segment if that file names one that is missing. */
    private Optional<SegmentMetadata> readMetadataFile(Segment segment) throws IOException {
        Optional<SegmentMetadata> sealed = segment.readMetadataFile();
        Long nextBase = segments.higherKey(segment.baseOffset());
        if (sealed.isPresent() && nextBase != null && sealed.get().nextBaseOffset() != nextBase) {
            if (sealed.get().nextBaseOffset() > nextBase) {
                throw new DamageException(segment.path(), "it runs past the next segment's base offset " + nextBase);
            }
            createMissingSegment(sealed.get().nextBaseOffset());
        } else if (sealed.isPresent() && nextBase == null && sealed.get().nextBaseOffset() < syncedEnd) {
            createMissingSegment(sealed.get().nextBaseOffset());
        }
        return sealed;
    }

    private void loadSealed(Segment segment) throws IOException {
        Optional<SegmentMetadata> sealed = readMetadataFile(segment);
        if (sealed.isPresent() && sealed.get().sizeInBytes() == segment.fileSize() && segment.resume(sealed.get())) {
            return;
        }
        long nextBase = segments.higherKey(segment.baseOffset());
        segment.startOver(openBefore(segment));
        replay(segment, sealed.map(SegmentMetadata::endOffset).orElse(nextBase), true, (batch, before) -> {});
        finish(segment, sealed, nextBase);
        if (segment.damage().isEmpty()) {
            segment.syncIndexes();
            segment.seal();
            notes.add("rebuilt the indexes of " + segment.path());
        } else if (sealed.isPresent()) {
            // The .facts file knows of transactions that the hole hides.
            segment.transactions().assumeOpen(sealed.get().transactions().open());
        }
    }

    private void loadTail(Segment segment, SegmentMetadata start) throws IOException {
        Optional<SegmentMetadata> sealed = readMetadataFile(segment);
        Long nextBase = segments.higherKey(segment.baseOffset());
        boolean begun = segment.baseOffset() == start.baseOffset() && start.sizeInBytes() > 0;
        boolean resumed = begun && segment.fileSize() >= start.sizeInBytes() && segment.resume(start);
        if (!resumed) {
            boolean atCheckpoint = segment.baseOffset() == start.baseOffset() && !begun;
            segment.startOver(atCheckpoint ? start.transactions().open() : openBefore(segment));
        }
        long endOffset = sealed.map(SegmentMetadata::endOffset)
                .orElse(nextBase == null || writtenByKafka ? BatchExpectations.UNKNOWN_END : nextBase);
        replay(segment, endOffset, sealed.isPresent() || (writtenByKafka && nextBase != null), (batch, before) -> {
            if (batch.baseOffset() >= start.endOffset()) {
                producers.add(batch, nowMs);
                markers.add(batch, before);
            }
        });
        if (!resumed && !writtenByKafka) {
            segment.assumeArrival(begun ? start.firstArrivalMs() : earliestArrivalIn(segment), segment.lastArrivalMs());
        }
        if (begun && !resumed && segment.damage().isEmpty()) {
            notes.add("rebuilt the indexes of " + segment.path());
        }

        nextBase = segments.higherKey(segment.baseOffset());
        if (nextBase == null && segment.damage().isEmpty()) {
            sealed.ifPresent(metadata -> segment.assumeArrival(metadata.firstArrivalMs(), metadata.lastArrivalMs()));
            segment.unseal();
        } else if (nextBase == null) {
            // Only a closed segment can be repaired.
            finish(segment, sealed, segment.endOffset());
            segments.put(
                    segment.endOffset(),
                    Segment.create(
                            directory.files(), directory.path(), segment.endOffset(), segment.openTransactions()));
        } else if (segment.endOffset() > nextBase) {
            throw new DamageException(segment.path(), "it runs past the next segment's base offset " + nextBase);
        } else {
            finish(segment, sealed, nextBase);
        }
    }

    /** Replays the rest of a segment's file, stepping over holes and cutting a torn tail. */
    private void replay(
            Segment segment, long endOffset, boolean wasWhole, BiConsumer<Batch, OpenTransactions> eachHeader)
            throws IOException {
        while (true) {
            Optional<BadBatch> fault = segment.replay(indexIntervalBytes, expectations, endOffset, eachHeader);
            if (fault.isEmpty()
                    && segment.endOffset() >= (endOffset == BatchExpectations.UNKNOWN_END ? syncedEnd : endOffset)) {
                return;
            }
            boolean segmentsFollow = segment.baseOffset() < segments.lastKey();
            // A process that dies can tear only its last write.
            boolean mayBeTorn =
                    !wasWhole && segment.endOffset() >= syncedEnd && (hints.pagesMayBeLost() || !segmentsFollow);
            if (mayBeTorn
                    && (fault.isEmpty()
                            || TailCheck.isTorn(segment, fault.get(), segmentsFollow, hints.pagesMayBeLost()))) {
                cutTail(segment);
                return;
            }
            DamageException problem = fault.map(found -> found.asDamage(segment.path()))
                    .orElseGet(() ->
                            new DamageException(segment.path(), "it ends too soon, at offset " + segment.endOffset()));
            if (writtenByKafka) {
                throw problem;
            }
            Hole hole = segment.holeAtEnd(expectations, endOffset);
            if (hole.toOffset() == BatchExpectations.UNKNOWN_END && mayBeTorn) {
                cutTail(segment);
                return;
            }
            if (hole.toOffset() == BatchExpectations.UNKNOWN_END) {
                requireMayBeTorn(segment.path());
                hole = new Hole(hole.fromOffset(), syncedEnd, hole.fromPosition(), hole.toPosition());
            }
            segment.skip(hole, String.valueOf(problem.getMessage()));
            producers.onUnreadBelow(hole.toOffset() > checkpointEnd ? hole.toOffset() : 0);
        }
    }

    private static void finish(Segment segment, Optional<SegmentMetadata> sealed, long nextBase) throws IOException {
        sealed.ifPresent(metadata -> segment.assumeArrival(metadata.firstArrivalMs(), metadata.lastArrivalMs()));
        segment.finishBefore(nextBase, sealed.map(SegmentMetadata::rollReason).orElse(RollReason.UNKNOWN));
    }

    /**
     * Estimates a segment's first arrival, since its mtime shows only the last. An estimate that is too early only
     * brings a roll forward.
     */
    private long earliestArrivalIn(Segment segment) throws IOException {
        Path checkpoint = directory.checkpointFile();
        long checkpointMs =
                directory.disk().exists(checkpoint) ? directory.disk().modifiedMs(checkpoint) : 0;
        Map.Entry<Long, Segment> previous = segments.lowerEntry(segment.baseOffset());
        return previous == null
                ? checkpointMs
                : Math.max(checkpointMs, previous.getValue().lastArrivalMs());
    }

    private void cutTail(Segment torn) throws IOException {
        requireMayBeTorn(torn.path());
        NavigableMap<Long, Segment> later = segments.tailMap(torn.baseOffset(), false);
        long bytes = torn.fileSize() - torn.sizeInBytes();
        for (Segment segment : later.values()) {
            bytes += segment.fileSize();
        }
        Optional<Path> kept = bytes > 0 ? hints.keepCutIn() : Optional.empty();
        if (kept.isPresent()) {
            CutTail.keep(directory, torn, later.values(), kept.get());
        }
        directory.deleteInOrder(later.descendingMap().values());
        later.clear();
        torn.cutAt(torn.sizeInBytes());
        notes.add("cut a torn tail of %d bytes at offset %d of %s".formatted(bytes, torn.endOffset(), torn.path())
                + kept.map(path -> ", and kept it in " + path).orElse(""));
    }

    private void requireMayBeTorn(Path segment) throws TornTailException {
        if (hints.tail() == RecoveryHints.Tail.WHOLE) {
            throw new TornTailException(segment);
        }
    }

    /** Linux marks the pages of a failed fsync as clean, and only a new write makes the next fsync look at them. */
    private void rewrite(Segment segment, int from) throws IOException {
        long arrivalMs = directory.disk().modifiedMs(segment.path());
        try (DiskFile file = directory.disk().open(segment.path())) {
            ByteBuffer piece = ByteBuffer.allocate(Math.min(REWRITE_BYTES, segment.sizeInBytes()));
            for (int at = from; at < segment.sizeInBytes(); at += piece.limit()) {
                file.read(piece.clear().limit(Math.min(piece.capacity(), segment.sizeInBytes() - at)), at);
                file.write(piece.flip(), at);
            }
        }
        // The next recovery takes this for the last arrival, and restarts must not delay retention.
        directory.disk().setModifiedMs(segment.path(), arrivalMs);
    }
}
