package dev.varve.node.report.segment;

import dev.varve.node.util.HumanFormat;
import dev.varve.storage.inspect.Segments;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of searching a log for an offset or a timestamp: either a {@code location} with the {@code steps} that led
 * to it, or the {@code reason} why there is none.
 */
public record LookUp(
        boolean found,
        @Nullable Location location,
        List<String> steps,
        @Nullable String reason) {
    public static LookUp ofOffset(Segments log, long offset, long logStart) throws IOException {
        if (offset < logStart) {
            return failed("Offset %d is below the log start, %d.".formatted(offset, logStart));
        }
        return Location.ofOffset(log, offset)
                .map(found -> withSteps(
                        found,
                        List.of("Segment: of %s, the files' names lead to %s."
                                .formatted(HumanFormat.count(found.segments(), "segment"), found.file())),
                        found.offset() != offset))
                .orElseGet(() -> failed("No record has offset %d or a later one.".formatted(offset)));
    }

    public static LookUp ofTime(Segments log, long timestamp, long logStart) throws IOException {
        return Location.ofTime(log, Math.max(0, timestamp), logStart)
                .map(found -> withSteps(
                        found,
                        List.of(
                                "Segment: of %s, the first with a record stamped %s or later is %s."
                                        .formatted(
                                                HumanFormat.count(found.segments(), "segment"),
                                                HumanFormat.time(timestamp),
                                                found.file()),
                                "Time index: " + toText(found.timeIndexEntry())),
                        false))
                .orElseGet(() -> failed("No record is stamped %s or later.".formatted(HumanFormat.time(timestamp))));
    }

    private static LookUp failed(String reason) {
        return new LookUp(false, null, List.of(), reason);
    }

    private static LookUp withSteps(Location found, List<String> firstSteps, boolean afterGap) {
        List<String> steps = new ArrayList<>(firstSteps);
        Location.OffsetEntry entry = found.offsetIndexEntry();
        steps.add("Offset index: "
                + (entry == null
                        ? "no entry comes before it, so the scan begins at byte 0."
                        : "the nearest entry puts offset %d at byte %d%s."
                                .formatted(
                                        entry.offset(),
                                        entry.position(),
                                        entry.position() == found.scannedFrom()
                                                ? ""
                                                : ", but the log disagrees, so the scan begins at byte 0")));
        steps.add("Scan: %s and %s, to the batch of offsets %d to %d at byte %d."
                .formatted(
                        HumanFormat.count(found.batchesScanned(), "batch header"),
                        HumanFormat.count(found.bytesScanned(), "byte"),
                        found.batchBaseOffset(),
                        found.batchLastOffset(),
                        found.position()));
        steps.add("Record: offset %d%s%s."
                .formatted(
                        found.offset(),
                        found.timestamp() < 0 ? "" : ", stamped " + HumanFormat.time(found.timestamp()),
                        afterGap ? ", the next after a gap" : ""));
        return new LookUp(true, found, steps, null);
    }

    private static String toText(Location.@Nullable TimeEntry entry) {
        return entry == null
                ? "no entry is earlier, so the search begins with the segment."
                : "the last earlier entry says that nothing up to offset %d is later than %s."
                        .formatted(entry.offset(), HumanFormat.time(entry.timestamp()));
    }
}
