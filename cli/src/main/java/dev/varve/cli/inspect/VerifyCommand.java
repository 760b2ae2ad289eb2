package dev.varve.cli.inspect;

import static dev.varve.node.util.HumanFormat.count;
import static dev.varve.node.util.HumanFormat.size;

import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.ProgressBar;
import dev.varve.node.report.retention.OfflineReplica;
import dev.varve.node.util.Json;
import dev.varve.node.util.Text;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.inspect.Verification;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.wal.UnreplayedWrites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve verify}: checks the segments and indexes in a directory. */
@Command(
        name = "verify",
        description = {
            "Checks every checksum, offset and index entry, and names the place of any damage. It only reads.",
            "Exits with 0 only if there is none, and with 3 if there is."
        },
        footer = "%nExample: varve verify varve-data")
public final class VerifyCommand implements Callable<Integer> {
    @Parameters(
            paramLabel = "DIR",
            description = "A partition directory, or a data directory with many, of Varve's or Kafka's.")
    private Path directory = Path.of("");

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Option(names = "--progress", negatable = true, description = "Show a progress bar (default: on a terminal).")
    private @Nullable Boolean progress;

    private final Map<Path, UnreplayedWrites> unreplayed = new HashMap<>();

    private record Damage(String file, @Nullable Long position, String problem) {}

    private record Checked(
            String directory, int segments, long batches, long records, long bytes, List<Damage> damage) {}

    private record Report(boolean ok, List<Checked> partitions) {}

    @Override
    public Integer call() throws IOException {
        boolean single = OfflineReplica.isOne(directory) || Files.exists(directory.resolve("partition.metadata"));
        List<Path> partitions = single
                ? List.of(directory)
                : Files.isDirectory(directory) ? OfflineReplica.within(directory) : List.of();
        if (partitions.isEmpty()) {
            throw InspectTarget.notAPartition(directory);
        }

        List<Checked> checked = new ArrayList<>();
        try (ProgressBar bar =
                new ProgressBar(totalBytes(partitions), progress != null ? progress : ProgressBar.onTerminal())) {
            for (Path partition : partitions) {
                checked.add(checkTwiceIfChanged(partition, bar));
            }
        }
        Report report =
                new Report(checked.stream().allMatch(each -> each.damage().isEmpty()), checked);
        if (json) {
            Json.print(report);
        } else {
            checked.forEach(VerifyCommand::print);
        }
        return report.ok() ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    private static long totalBytes(List<Path> partitions) throws IOException {
        long total = 0;
        for (Path partition : partitions) {
            try (Stream<Path> files = Files.list(partition)) {
                total += files.filter(file -> file.toString().endsWith(SegmentFile.LOG.suffix()))
                        .mapToLong(file -> file.toFile().length())
                        .sum();
            }
        }
        return total;
    }

    /**
     * A running node may swap a segment between the reads of its index and its log. So if the directory has changed,
     * only damage that a second check finds too is reported.
     */
    private Checked checkTwiceIfChanged(Path partition, ProgressBar bar) throws IOException {
        FileTime before = Files.getLastModifiedTime(partition);
        Checked first = check(partition, bar::advance);
        if (first.damage().isEmpty() || Files.getLastModifiedTime(partition).equals(before)) {
            return first;
        }
        Checked again = check(partition, bytes -> {});
        return new Checked(
                again.directory(),
                again.segments(),
                again.batches(),
                again.records(),
                again.bytes(),
                again.damage().stream().filter(first.damage()::contains).toList());
    }

    private Checked check(Path partition, LongConsumer progress) throws IOException {
        try (OfflineReplica replica = new OfflineReplica(partition, unreplayed)) {
            Verification.Result result = Verification.of(replica.log(), replica.context(), progress);
            return new Checked(
                    partition.toString(),
                    result.segments(),
                    result.batches(),
                    result.records(),
                    result.bytes(),
                    result.findings().stream()
                            .map(problem -> new Damage(
                                    problem.file().toString(),
                                    problem.position() < 0 ? null : problem.position(),
                                    problem.problem()))
                            .toList());
        } catch (DamageException e) {
            return new Checked(
                    partition.toString(),
                    0,
                    0,
                    0,
                    0,
                    List.of(new Damage(partition.toString(), null, String.valueOf(e.getMessage()))));
        }
    }

    private static void print(Checked checked) {
        System.out.println(Text.oneLine("%s: %s in %s, %s, %s, %s"
                .formatted(
                        checked.directory(),
                        checked.damage().isEmpty()
                                ? "no damage"
                                : count(checked.damage().size(), "fault"),
                        count(checked.segments(), "segment"),
                        count(checked.batches(), "batch"),
                        count(checked.records(), "record"),
                        size(checked.bytes()))));
        checked.damage()
                .forEach(damage -> System.out.println(Text.oneLine(
                        "  " + damage.file() + (damage.position() == null ? "" : " at byte " + damage.position()) + ": "
                                + damage.problem())));
    }
}
