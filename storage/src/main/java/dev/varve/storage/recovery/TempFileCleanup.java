package dev.varve.storage.recovery;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentScanner;
import dev.varve.storage.segment.Swap;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;

/**
 * Recovery's first step: finishes or drops an interrupted {@link Swap}, and deletes the files that lie below the log
 * start.
 */
final class TempFileCleanup {
    private TempFileCleanup() {}

    /** Returns the base offsets of the segments that remain, of which there is at least one. */
    static NavigableSet<Long> clear(
            LogDirectory directory, long logStart, Optional<Checkpoint> checkpoint, boolean writtenByKafka)
            throws IOException {
        Disk disk = directory.disk();
        if (!writtenByKafka) {
            Swap.recover(disk, directory.path(), disk.list(directory.path()));
        }
        List<String> names = disk.list(directory.path());
        TreeSet<Long> bases = new TreeSet<>(SegmentFile.LOG.baseOffsetsAmong(names));
        if (bases.isEmpty()) {
            throw new DamageException(directory.path(), "it holds no segment");
        }
        long needed = Math.min(
                logStart, checkpoint.map(point -> point.active().baseOffset()).orElse(logStart));
        long keepFrom = Objects.requireNonNullElse(bases.floor(needed), bases.first());
        // With no checkpoint, producer state comes only from records, so those below the log start are kept too.
        while (checkpoint.isEmpty()
                && keepFrom > bases.first()
                && endsAt(directory, requireNonNull(bases.lower(keepFrom)), keepFrom)) {
            keepFrom = requireNonNull(bases.lower(keepFrom));
        }
        NavigableSet<Long> kept = bases.tailSet(keepFrom, true);
        for (String name : names) {
            boolean leftByRemoval = name.endsWith(Removal.SUFFIX)
                    || Arrays.stream(SegmentFile.values())
                            .anyMatch(kind -> kind.baseOffsetOf(name)
                                    .filter(base -> !kept.contains(base))
                                    .isPresent());
            if (leftByRemoval) {
                disk.delete(directory.path().resolve(name));
            }
        }
        return kept;
    }

    private static boolean endsAt(LogDirectory directory, long base, long offset) throws IOException {
        try (CachedFile log = directory.files().file(SegmentFile.LOG.in(directory.path(), base))) {
            return SegmentScanner.extend(log, directory.disk(), SegmentMetadata.empty(base), offset)
                            .endOffset()
                    == offset;
        } catch (DamageException e) {
            return false;
        }
    }
}
