package dev.varve.node.cli;

import static dev.varve.node.tools.Words.count;
import static dev.varve.node.tools.Words.time;
import static java.util.stream.Collectors.joining;

import dev.varve.node.tools.Location;
import dev.varve.node.tools.OfflineReplica;
import dev.varve.storage.inspect.StoredLog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "locate",
        description = {
            "Finds an offset or a time in a partition directory, step by step.",
            "Exits with 3 if there is no such record."
        },
        footer = "%nExample: varve locate varve-data/orders-0 --time '10m ago'")
final class LocateCommand implements Callable<Integer> {
    @Parameters(paramLabel = "DIR", description = "A partition directory of Varve's or Kafka's.")
    private Path directory = Path.of("");

    @CommandLine.ArgGroup(multiplicity = "1")
    private Target target = new Target();

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    static final class Target {
        @Option(names = "--offset", paramLabel = "N", description = "Find this offset, or the next after a gap.")
        private long offset;

        @Option(
                names = "--time",
                paramLabel = "T",
                description =
                        "Find the first record stamped then or later: milliseconds, 2026-03-01T12:00:00Z or '10m ago'.")
        private @Nullable String time;
    }

    /** Has either a {@code location} or a {@code reason} why there is none. */
    private record Answer(
            boolean found,
            @Nullable Location location,
            @Nullable String reason) {}

    @Override
    public Integer call() throws IOException {
        Long timestamp = target.time == null ? null : Units.time("--time", target.time, System.currentTimeMillis());
        Answer answer;
        try (OfflineReplica replica = Subject.open(directory)) {
            answer = find(replica.log(), timestamp, replica.logStart().offset());
        }
        if (json) {
            Json.print(answer);
        } else {
            System.out.println(answer.location() != null ? steps(answer.location(), timestamp) : answer.reason());
        }
        return answer.found() ? 0 : Main.FOUND_TROUBLE;
    }

    private Answer find(StoredLog log, @Nullable Long timestamp, long logStart) throws IOException {
        if (timestamp == null && target.offset < logStart) {
            return new Answer(false, null, "Offset %d is below the log start, %d.".formatted(target.offset, logStart));
        }
        return (timestamp == null
                        ? Location.ofOffset(log, target.offset)
                        : Location.ofTime(log, Math.max(0, timestamp), logStart))
                .map(location -> new Answer(true, location, null))
                .orElseGet(() -> new Answer(
                        false,
                        null,
                        timestamp == null
                                ? "No record has offset %d or a later one.".formatted(target.offset)
                                : "No record is stamped %s or later.".formatted(time(timestamp))));
    }

    private String steps(Location found, @Nullable Long timestamp) {
        List<String> steps = new ArrayList<>();
        if (timestamp == null) {
            steps.add("Segment: of %s, the files' names lead to %s."
                    .formatted(count(found.segments(), "segment"), found.file()));
        } else {
            steps.add("Segment: of %s, the first with a record stamped %s or later is %s."
                    .formatted(count(found.segments(), "segment"), time(timestamp), found.file()));
            Location.TimeEntry entry = found.timeIndexEntry();
            steps.add("Time index: "
                    + (entry == null
                            ? "no entry is earlier, so the search begins with the segment."
                            : "the last earlier entry says that nothing up to offset %d is later than %s."
                                    .formatted(entry.offset(), time(entry.timestamp()))));
        }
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
                        count(found.batchesScanned(), "batch header"),
                        count(found.bytesScanned(), "byte"),
                        found.batchBaseOffset(),
                        found.batchLastOffset(),
                        found.position()));
        steps.add("Record: offset %d%s%s."
                .formatted(
                        found.offset(),
                        found.timestamp() < 0 ? "" : ", stamped " + time(found.timestamp()),
                        timestamp == null && found.offset() != target.offset ? ", the next after a gap" : ""));
        return IntStream.range(0, steps.size())
                .mapToObj(at -> (at + 1) + ". " + steps.get(at))
                .collect(joining("\n"));
    }
}
