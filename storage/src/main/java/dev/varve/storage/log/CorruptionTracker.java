package dev.varve.storage.log;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.Scrub;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentCorruption;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * Keeps the list of a {@link Log}'s damaged segments, and creates the jobs that find and repair damage. Only the log's
 * thread may use it.
 */
public final class CorruptionTracker {
    private final Log log;
    private final NavigableMap<Long, Segment> damaged = new TreeMap<>();

    CorruptionTracker(Log log) {
        this.log = log;
    }

    void onOpened(Collection<Segment> segments) {
        damaged.clear();
        segments.stream()
                .filter(segment -> segment.damage().isPresent())
                .forEach(segment -> damaged.put(segment.baseOffset(), segment));
    }

    void onRemoved(Segment segment) {
        damaged.remove(segment.baseOffset());
    }

    public boolean isUndamaged() {
        return damaged.isEmpty();
    }

    /** What is wrong with each damaged segment, by its base offset. */
    public NavigableMap<Long, SegmentCorruption> damage() {
        NavigableMap<Long, SegmentCorruption> all = new TreeMap<>();
        damaged.forEach((base, segment) -> all.put(base, segment.damage().orElseThrow()));
        return all;
    }

    /** The holes that end above an offset, in order. */
    public List<Hole> holesAbove(long offset) {
        return isUndamaged()
                ? List.of()
                : damage().values().stream()
                        .flatMap(corruption -> corruption.holes().stream())
                        .filter(hole -> hole.toOffset() > Math.max(offset, hole.fromOffset()))
                        .toList();
    }

    /**
     * Whether a hole above an offset hid batches from the producer table. A checkpoint now would lose their producers
     * for good.
     */
    public boolean hasUnreadAbove(long offset) {
        return !isUndamaged()
                && damage().values().stream()
                        .filter(SegmentCorruption::unread)
                        .flatMap(corruption -> corruption.holes().stream())
                        .anyMatch(hole -> hole.toOffset()
                                > Math.max(offset, log.checkpointed().endOffset()));
    }

    /** The base offset of the segment that holds an offset. */
    public OptionalLong baseOf(long offset) {
        return offset < log.firstOffset() || offset >= log.endOffset()
                ? OptionalLong.empty()
                : OptionalLong.of(log.from(offset).iterator().next().baseOffset());
    }

    /** A scrub for each segment that is not empty and is not yet known to be damaged. */
    public List<Scrub> scrubs() {
        return log.from(log.firstOffset()).stream()
                .filter(segment -> segment.sizeInBytes() > 0 && segment.damage().isEmpty())
                .map(segment -> segment.scrub(log.expectations()))
                .toList();
    }

    /**
     * Checks every byte of the segment that holds an offset, rolling it first if it is active, and reports new damage
     * to {@code ifNew}. It may not overlap a swap.
     */
    public LogJob examine(long offset, Consumer<SegmentCorruption> ifNew) throws IOException {
        if (baseOf(offset).isEmpty()) {
            return new LogJob(() -> {}, () -> {});
        }
        Segment segment = log.from(offset).iterator().next();
        if (segment.equals(log.active())) {
            log.roll(RollReason.DAMAGE);
        }
        Scrub scrub = segment.scrub(log.expectations());
        AtomicReference<Optional<SegmentCorruption>> found = new AtomicReference<>(Optional.empty());
        return new LogJob(() -> found.set(scrub.examine()), () -> {
            Optional<SegmentCorruption> before = segment.damage();
            if (holds(segment)
                    && (before.isPresent() || requireNonNull(found.get()).isPresent())) {
                // A damaged segment is rebuilt even if it reads well again, because its metadata may be wrong.
                SegmentCorruption now = requireNonNull(found.get())
                        .orElseGet(
                                () -> new SegmentCorruption(before.orElseThrow().problem(), List.of(), false));
                segment.setDamage(new SegmentCorruption(
                        now.problem(),
                        now.holes(),
                        before.filter(SegmentCorruption::unread).isPresent()));
                damaged.put(segment.baseOffset(), segment);
                if (before.filter(known -> known.holes().equals(now.holes())).isEmpty()) {
                    ifNew.accept(now);
                }
            }
        });
    }

    /** Starts the repair of a segment that {@link #damage} lists. */
    public SegmentRebuild rebuild(long baseOffset) {
        return new SegmentRebuild(log, requireNonNull(damaged.get(baseOffset)));
    }

    /** Whether a segment is still part of the log. */
    boolean holds(Segment segment) {
        return segment.equals(log.from(segment.baseOffset()).iterator().next());
    }
}
