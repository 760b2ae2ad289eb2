package dev.varve.cli.inspect;

import dev.varve.cli.output.ExitStatus;
import dev.varve.node.config.Units;
import dev.varve.node.report.retention.OfflineReplica;
import dev.varve.node.report.segment.LookUp;
import dev.varve.node.util.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve locate}: prints the steps of a {@link LookUp} in a partition directory. */
@Command(
        name = "locate",
        description = {
            "Finds an offset or a time in a partition directory, step by step.",
            "Exits with 3 if there is no such record."
        },
        footer = "%nExample: varve locate varve-data/orders-0 --time '10m ago'")
public final class LocateCommand implements Callable<Integer> {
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

    @Override
    public Integer call() throws IOException {
        Long timestamp = target.time == null ? null : Units.time("--time", target.time, System.currentTimeMillis());
        LookUp answer;
        try (OfflineReplica replica = InspectTarget.open(directory)) {
            long logStart = replica.logStart().offset();
            answer = timestamp == null
                    ? LookUp.ofOffset(replica.log(), target.offset, logStart)
                    : LookUp.ofTime(replica.log(), timestamp, logStart);
        }
        if (json) {
            Json.print(answer);
        } else if (answer.found()) {
            IntStream.range(0, answer.steps().size())
                    .forEach(at ->
                            System.out.println((at + 1) + ". " + answer.steps().get(at)));
        } else {
            System.out.println(answer.reason());
        }
        return answer.found() ? 0 : ExitStatus.FOUND_PROBLEM;
    }
}
