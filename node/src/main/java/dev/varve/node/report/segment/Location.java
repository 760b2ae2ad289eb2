package dev.varve.node.report.segment;

import dev.varve.storage.inspect.Segments;
import dev.varve.storage.segment.LookupTrace;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentReader;
import dev.varve.storage.segment.TimedOffset;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a record is on disk, and which index entries led there. The look-up uses the code that serves fetches.
 *
 * @param segments how many segments the log has
 * @param offsetIndexEntry the entry at which the scan should begin, if there is one
 * @param scannedFrom the byte at which it began, which is 0 if that entry disagreed with the log
 * @param offset that of the first record at or after the one sought
 */
public record Location(
        int segments,
        long segment,
        String file,
        @Nullable TimeEntry timeIndexEntry,
        @Nullable OffsetEntry offsetIndexEntry,
        long scannedFrom,
        int batchesScanned,
        long bytesScanned,
        long position,
        long batchBaseOffset,
        long batchLastOffset,
        long offset,
        long timestamp) {
    public record TimeEntry(long timestamp, long offset) {}

    public record OffsetEntry(long offset, long position) {}

    /** Empty if no record has this offset or a later one. */
    static Optional<Location> ofOffset(Segments log, long offset) throws IOException {
        for (long base : log.baseOffsets()
                .tailSet(Objects.requireNonNullElse(log.baseOffsets().floor(offset), offset))) {
            SegmentReader reader = log.reader(log.metadata(base));
            Optional<TimedOffset> found = reader.firstFrom(offset);
            if (found.isPresent()) {
                return Optional.of(
                        of(log, base, reader.traceTo(offset, found.get().offset()), found.get()));
            }
        }
        return Optional.empty();
    }

    /** Empty if no record from the log start on has this timestamp or a later one. */
    static Optional<Location> ofTime(Segments log, long timestamp, long logStart) throws IOException {
        for (long base : log.baseOffsets()) {
            SegmentMetadata metadata = log.metadata(base);
            if (metadata.maxTimestamp() >= timestamp) {
                SegmentReader reader = log.reader(metadata);
                Optional<TimedOffset> found = reader.firstAtOrAfter(timestamp, logStart, Long.MAX_VALUE);
                if (found.isPresent()) {
                    return Optional.of(of(
                            log,
                            base,
                            reader.traceByTime(timestamp, logStart, found.get().offset()),
                            found.get()));
                }
            }
        }
        return Optional.empty();
    }

    private static Location of(Segments log, long base, LookupTrace trace, TimedOffset found) {
        return new Location(
                log.baseOffsets().size(),
                base,
                SegmentFile.LOG.in(Path.of(""), base).toString(),
                trace.timeEntry()
                        .map(entry -> new TimeEntry(entry.key(), entry.offset()))
                        .orElse(null),
                trace.offsetEntry()
                        .map(entry -> new OffsetEntry(entry.offset(), entry.key()))
                        .orElse(null),
                trace.scannedFrom(),
                trace.batchesScanned(),
                trace.position() - trace.scannedFrom(),
                trace.position(),
                trace.batch().baseOffset(),
                trace.batch().lastOffset(),
                found.offset(),
                found.timestamp());
    }
}
