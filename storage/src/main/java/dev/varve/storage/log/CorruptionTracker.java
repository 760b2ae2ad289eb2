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

/** The damage in a {@link Log}, and the means to find and mend it. It belongs to the log's thread. */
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

    /** By the base offsets of the damaged segments. */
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

    /** Whether the producer table lacks batches above an offset. A checkpoint would make that permanent. */
    public boolean hasUnreadAbove(long offset) {
        return !isUndamaged()
                && damage().values().stream()
                        .filter(SegmentCorruption::unread)
                        .flatMap(corruption -> corruption.holes().stream())
                        .anyMatch(hole -> hole.toOffset()
                                > Math.max(offset, log.checkpointed().endOffset()));
    }

    /** That of the segment which holds an offset. */
    public OptionalLong baseOf(long offset) {
        return offset < log.firstOffset() || offset >= log.endOffset()
                ? OptionalLong.empty()
                : OptionalLong.of(log.from(offset).iterator().next().baseOffset());
    }

    /** One for each segment that holds anything and is not yet known to be damaged. */
    public List<Scrub> scrubs() {
        return log.from(log.firstOffset()).stream()
                .filter(segment -> segment.sizeInBytes() > 0 && segment.damage().isEmpty())
                .map(segment -> segment.scrub(log.expectations()))
                .toList();
    }

    /** Looks at all of the segment that holds an offset, closing it first if it is active. It may not overlap a swap. */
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
                // Once damaged, a segment is made anew even if it reads well again, for its facts may be wrong.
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

    /** For one of the segments that {@link #damage} names. */
    public SegmentRebuild rebuild(long baseOffset) {
        return new SegmentRebuild(log, requireNonNull(damaged.get(baseOffset)));
    }

    /** Whether a segment is still part of the log. */
    boolean holds(Segment segment) {
        return segment.equals(log.from(segment.baseOffset()).iterator().next());
    }
}
