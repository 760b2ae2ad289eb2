package dev.varve.storage;

import dev.varve.storage.disk.DamageException;
import dev.varve.storage.producer.ProducerTable;
import dev.varve.storage.segment.Fault;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentFacts;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.TailCheck;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Brings a directory back to a whole log. It trusts what lies before the checkpoint and reads the
 * rest, deriving the indexes and the producer table as it goes.
 *
 * <table>
 *   <caption>Cases</caption>
 *   <tr><th>Found<th>Decision
 *   <tr><td>no checkpoint file<td>Kafka wrote this: read everything, and allow gaps between segments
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
            List<String> repairs) {}

    private final LogDirectory directory;
    private final LogConfig config;
    private final long nowMs;
    private final boolean foreign;
    private final NavigableMap<Long, Segment> segments = new TreeMap<>();
    private final List<String> repairs = new ArrayList<>();
    private ProducerTable producers = new ProducerTable();

    private Recovery(LogDirectory directory, LogConfig config, long nowMs) throws IOException {
        this.directory = directory;
        this.config = config;
        this.nowMs = nowMs;
        this.foreign = !directory.disk().exists(directory.checkpointFile());
    }

    static Result run(LogDirectory directory, LogConfig config, long nowMs) throws IOException {
        Recovery recovery = new Recovery(directory, config, nowMs);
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
        findSegments();
        Optional<Checkpoint> checkpoint =
                foreign ? Optional.empty() : Checkpoint.read(directory.disk(), directory.checkpointFile());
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
        replayTail(start, checkpoint.isEmpty() || config.compacted());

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
            directory.writeCheckpoint(
                    segments.values(), new Checkpoint(start, producers.encodeBelow(start.endOffset())));
        }
        return new Result(segments, producers, start, List.copyOf(repairs));
    }

    private void findSegments() throws IOException {
        List<String> names = directory.disk().list(directory.path());
        for (String name : names) {
            SegmentFile.LOG
                    .baseOffsetOf(name)
                    .ifPresent(base -> segments.put(base, new Segment(directory.files(), directory.path(), base)));
        }
        if (segments.isEmpty()) {
            throw new DamageException(directory.path(), "it holds no segment");
        }
        for (String name : names) {
            for (SegmentFile kind : SegmentFile.values()) {
                if (kind.baseOffsetOf(name)
                        .filter(base -> !segments.containsKey(base))
                        .isPresent()) {
                    directory.disk().delete(directory.path().resolve(name)); // An interrupted deletion left it.
                }
            }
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
        requireNoGap(
                segment,
                sealed.map(SegmentFacts::nextBaseOffset).orElse(config.compacted() ? nextBase : segment.endOffset()),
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
            }
            Optional<Fault> fault = segment.replay(
                    segment.fileSize(), config.indexIntervalBytes(), gapsAllowed, batch -> producers.add(batch, nowMs));
            if (!continuesAfter(segment, fault)) {
                cutTail(segment);
                return;
            }
        }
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
