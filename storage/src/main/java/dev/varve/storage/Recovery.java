package dev.varve.storage;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.producer.ProducerTable;
import dev.varve.storage.segment.Fault;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentFacts;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.Survey;
import dev.varve.storage.segment.Swap;
import dev.varve.storage.segment.TailCheck;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Brings a directory back to a whole log. It trusts what lies before the checkpoint and reads the
 * rest, deriving the indexes and the producer table as it goes.
 *
 * <table>
 *   <caption>Cases</caption>
 *   <tr><th>Found<th>Decision
 *   <tr><td>no checkpoint file<td>Kafka wrote this: read everything, and allow gaps between segments
 *   <tr><td>segments wholly below the log start, with or without gaps between<td>delete them
 *   <tr><td>files of a cleaned segment<td>finish or drop its {@link Swap}
 *   <tr><td>an unreadable checkpoint<td>read everything
 *   <tr><td>less log than the checkpoint or a sidecar names<td>damage
 *   <tr><td>a missing or short index or sidecar<td>read that segment and rebuild it
 *   <tr><td>a bad batch in a segment that was sealed<td>damage
 *   <tr><td>a bad batch after the checkpoint<td>{@link TailCheck} tells a torn tail, which is cut, from damage
 *   <tr><td>an unsealed segment that ends before the next begins<td>a torn tail: delete the later ones
 * </table>
 */
final class Recovery {
    record Result(
            NavigableMap<Long, Segment> segments,
            ProducerTable producers,
            SegmentFacts checkpointed,
            OptionalLong compactedOffset,
            List<String> repairs) {}

    private final LogDirectory directory;
    private final LogConfig config;
    private final long nowMs;
    private final boolean foreign;
    private final long logStart;
    private final OptionalLong compactedOffset;
    private final NavigableMap<Long, Segment> segments = new TreeMap<>();
    private final List<String> repairs = new ArrayList<>();
    private ProducerTable producers = new ProducerTable();

    private Recovery(LogDirectory directory, LogConfig config, long logStart, long nowMs) throws IOException {
        this.directory = directory;
        this.config = config;
        this.nowMs = nowMs;
        this.logStart = logStart;
        this.compactedOffset = CompactionMark.read(directory.disk(), directory.path());
        this.foreign = !directory.disk().exists(directory.checkpointFile());
    }

    static Result run(LogDirectory directory, LogConfig config, long logStart, long nowMs) throws IOException {
        Recovery recovery = new Recovery(directory, config, logStart, nowMs);
        try {
            return recovery.recover();
        } catch (IOException | RuntimeException e) {
            for (Segment segment : recovery.segments.values()) {
                segment.close();
            }
            throw e;
        }
    }

    private Result recover() throws IOException {
        Optional<Checkpoint> checkpoint =
                foreign ? Optional.empty() : Checkpoint.read(directory.disk(), directory.checkpointFile());
        findSegments(checkpoint);
        SegmentFacts start = SegmentFacts.empty(segments.firstKey());
        if (checkpoint.isPresent()) {
            start = checkpoint.get().active();
            producers = ProducerTable.decode(checkpoint.get().producers());
            if (!segments.containsKey(start.baseOffset())) {
                throw new DamageException(
                        directory.path(), "the segment at offset " + start.baseOffset() + " is missing");
            }
        }
        for (Segment segment : segments.headMap(start.baseOffset()).values()) {
            loadSealed(segment);
        }
        replayTail(start, checkpoint.isEmpty() || compactedOffset.isPresent());

        // After a crash of the process alone, the tail is readable but may not be on the disk yet.
        Segment active = segments.lastEntry().getValue();
        if (checkpoint.isEmpty()
                || active.endOffset() > start.endOffset()
                || active.baseOffset() > start.baseOffset()) {
            for (Segment segment : segments.tailMap(start.baseOffset()).values()) {
                segment.syncRecords();
            }
            directory.sync();
        }
        if (foreign) {
            start = active.facts();
            active.writeIndexes();
            CompactionMark.write(directory.disk(), directory.path(), 0); // Kafka may have compacted it.

            directory.writeCheckpoint(
                    segments.values(), new Checkpoint(start, producers.encodeBelow(start.endOffset())));
        }
        return new Result(
                segments, producers, start, foreign ? OptionalLong.of(0) : compactedOffset, List.copyOf(repairs));
    }

    private void findSegments(Optional<Checkpoint> checkpoint) throws IOException {
        Disk disk = directory.disk();
        if (!foreign) {
            Swap.recover(disk, directory.path(), disk.list(directory.path()));
        }
        List<String> names = disk.list(directory.path());
        TreeSet<Long> bases = new TreeSet<>(SegmentFile.LOG.baseOffsetsAmong(names));
        if (bases.isEmpty()) {
            throw new DamageException(directory.path(), "it holds no segment");
        }
        long keepFrom = Objects.requireNonNullElse(
                bases.floor(Math.min(
                        logStart,
                        checkpoint.map(point -> point.active().baseOffset()).orElse(logStart))),
                bases.first());
        // With no checkpoint, only the records tell of the producers, so those below the log start are read too.
        while (checkpoint.isEmpty()
                && keepFrom > bases.first()
                && endsAt(requireNonNull(bases.lower(keepFrom)), keepFrom)) {
            keepFrom = requireNonNull(bases.lower(keepFrom));
        }
        for (long base : bases.tailSet(keepFrom)) {
            segments.put(base, new Segment(directory.files(), directory.path(), base));
        }
        for (String name : names) {
            boolean leftByRemoval = name.endsWith(Removal.SUFFIX)
                    || Arrays.stream(SegmentFile.values())
                            .anyMatch(kind -> kind.baseOffsetOf(name)
                                    .filter(base -> !segments.containsKey(base))
                                    .isPresent());
            if (leftByRemoval) {
                disk.delete(directory.path().resolve(name));
            }
        }
    }

    private boolean endsAt(long base, long offset) throws IOException {
        try (CachedFile log = directory.files().file(SegmentFile.LOG.in(directory.path(), base))) {
            return Survey.extend(log, directory.disk(), SegmentFacts.empty(base), offset)
                            .endOffset()
                    == offset;
        } catch (DamageException e) {
            return false;
        }
    }

    private void loadSealed(Segment segment) throws IOException {
        long nextBase = segments.higherKey(segment.baseOffset());
        Optional<SegmentFacts> sealed = segment.readSidecar();
        if (sealed.isPresent() && sealed.get().sizeInBytes() != segment.fileSize()) {
            throw new DamageException(
                    segment.path(),
                    "it had %d bytes and has %d".formatted(sealed.get().sizeInBytes(), segment.fileSize()));
        }
        if (sealed.isPresent() && segment.resume(sealed.get())) {
            requireNoGap(segment, sealed.get().nextBaseOffset(), nextBase);
            return;
        }
        rebuildUpTo(segment, segment.fileSize());
        sealed.ifPresent(facts -> segment.assumeArrival(facts.firstArrivalMs(), facts.lastArrivalMs()));
        requireNoGap(
                segment,
                sealed.map(SegmentFacts::nextBaseOffset)
                        .orElse(compactedOffset.isPresent() ? nextBase : segment.endOffset()),
                nextBase);
        segment.finishBefore(nextBase, sealed.map(SegmentFacts::rollReason).orElse(RollReason.UNKNOWN));
        segment.syncIndexes();
        segment.seal();
    }

    /** Derives the indexes of a part that was synced, where any bad batch is damage. */
    private void rebuildUpTo(Segment segment, long size) throws IOException {
        segment.startOver();
        Optional<Fault> fault = segment.replay(size, config.indexIntervalBytes(), true, batch -> {});
        if (fault.isPresent()) {
            throw fault.get().asDamage(segment.path());
        }
        repairs.add("rebuilt the indexes of " + segment.path());
    }

    private void replayTail(SegmentFacts start, boolean gapsAllowed) throws IOException {
        for (Segment segment : List.copyOf(segments.tailMap(start.baseOffset()).values())) {
            if (segment.baseOffset() > start.baseOffset() || start.sizeInBytes() == 0) {
                segment.startOver();
            } else if (segment.fileSize() < start.sizeInBytes()) {
                throw new DamageException(
                        segment.path(),
                        "%d bytes were synced and it has %d".formatted(start.sizeInBytes(), segment.fileSize()));
            } else if (!segment.resume(start)) {
                rebuildUpTo(segment, start.sizeInBytes());
                segment.assumeArrival(start.firstArrivalMs(), start.lastArrivalMs());
            }
            boolean firstArrivalLost = segment.sizeInBytes() == 0;
            Optional<Fault> fault = segment.replay(
                    segment.fileSize(), config.indexIntervalBytes(), gapsAllowed, batch -> producers.add(batch, nowMs));
            if (firstArrivalLost && !foreign) {
                segment.assumeArrival(earliestArrivalIn(segment), segment.lastArrivalMs());
            }
            if (!continuesAfter(segment, fault)) {
                cutTail(segment);
                return;
            }
        }
    }

    /** A file's mtime tells only of its last batch. Guessing early for the first can only bring a roll forward. */
    private long earliestArrivalIn(Segment segment) throws IOException {
        long checkpointMs = directory.disk().modifiedMs(directory.checkpointFile());
        Map.Entry<Long, Segment> previous = segments.lowerEntry(segment.baseOffset());
        return previous == null
                ? checkpointMs
                : Math.max(checkpointMs, previous.getValue().lastArrivalMs());
    }

    /** Returns false if the log was torn in this segment. */
    private boolean continuesAfter(Segment segment, Optional<Fault> fault) throws IOException {
        Long nextBase = segments.higherKey(segment.baseOffset());
        Optional<SegmentFacts> sealed = segment.readSidecar();
        if (fault.isPresent()) {
            boolean wasWhole = sealed.isPresent() || (foreign && nextBase != null);
            if (wasWhole || !TailCheck.isTorn(segment, fault.get(), nextBase != null)) {
                throw fault.get().asDamage(segment.path());
            }
            return false;
        }
        if (sealed.isPresent() && sealed.get().sizeInBytes() != segment.sizeInBytes()) {
            throw new DamageException(
                    segment.path(),
                    "it had %d bytes and has %d".formatted(sealed.get().sizeInBytes(), segment.sizeInBytes()));
        }
        sealed.ifPresent(facts -> segment.assumeArrival(facts.firstArrivalMs(), facts.lastArrivalMs()));
        if (nextBase == null) {
            segment.unseal();
            return true;
        }
        if (segment.endOffset() > nextBase) {
            throw new DamageException(segment.path(), "it runs past the next segment's base offset " + nextBase);
        }
        if (sealed.isPresent()) {
            requireNoGap(segment, sealed.get().nextBaseOffset(), nextBase);
        } else if (segment.endOffset() < nextBase && !foreign) {
            return false;
        }
        segment.finishBefore(nextBase, sealed.map(SegmentFacts::rollReason).orElse(RollReason.UNKNOWN));
        return true;
    }

    private void cutTail(Segment torn) throws IOException {
        NavigableMap<Long, Segment> later = segments.tailMap(torn.baseOffset(), false);
        long bytes = torn.fileSize() - torn.sizeInBytes();
        for (Segment segment : later.values()) {
            bytes += segment.fileSize();
        }
        directory.deleteInOrder(later.descendingMap().values());
        later.clear();
        torn.cutAt(torn.sizeInBytes());
        repairs.add("cut a torn tail of %d bytes at offset %d of %s".formatted(bytes, torn.endOffset(), torn.path()));
    }

    private void requireNoGap(Segment segment, long expectedBase, long nextBase) throws DamageException {
        if (expectedBase != nextBase) {
            throw new DamageException(
                    segment.path(),
                    "the next segment should begin at offset %d, and not %d".formatted(expectedBase, nextBase));
        }
    }
}
