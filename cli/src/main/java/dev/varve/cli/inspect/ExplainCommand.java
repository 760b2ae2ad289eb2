package dev.varve.cli.inspect;

import static dev.varve.node.util.HumanFormat.count;
import static dev.varve.node.util.HumanFormat.size;
import static dev.varve.node.util.HumanFormat.when;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.output.ExitStatus;
import dev.varve.node.report.retention.Explainer;
import dev.varve.node.report.retention.Explanation;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.util.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve explain}: prints an {@link Explanation} for each partition. */
@Command(
        name = "explain",
        description = {
            "Says why data is still here and when it will go, or when and why it went.",
            "Exits with 3 if a replica could not be asked."
        },
        footer = "%nExample: varve explain orders --partition 0 --set retention.ms=1h")
public final class ExplainCommand implements Callable<Integer> {
    @Mixin
    private final InspectTarget target = new InspectTarget();

    @Mixin
    private final ConfigOverrides overrides = new ConfigOverrides();

    @Option(names = "--offset", paramLabel = "N", description = "The offset to explain (default: the oldest).")
    private @Nullable Long offset;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    public Integer call() throws IOException {
        if (offset != null && offset < 0) {
            throw new CommandException("--offset cannot be negative");
        }
        Map<String, String> changes = overrides.settings();
        OptionalLong asked = offset == null ? OptionalLong.empty() : OptionalLong.of(offset);
        List<PartitionReport> reports = target.reports(changes, asked);
        List<Explanation> all = reports.stream()
                .map(report -> Explainer.explain(report, asked, !changes.isEmpty()))
                .toList();
        if (json) {
            Json.print(Map.of("partitions", all));
        } else {
            System.out.print(all.stream().map(ExplainCommand::toText).collect(joining("\n")));
        }
        return reports.stream().allMatch(PartitionReport::isComplete) ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    private static String toText(Explanation explanation) {
        List<String> lines = new ArrayList<>();
        lines.add(explanation.partition()
                + (explanation.endOffset() > explanation.logStart()
                        ? ": offsets %d to %d".formatted(explanation.logStart(), explanation.endOffset() - 1)
                        : ""));
        explanation.limits().forEach(limit -> lines.add("  " + limit));
        Explanation.DryRun dryRun = explanation.wouldDelete();
        if (dryRun != null) {
            lines.add("  Dry run: these settings would " + toText(dryRun) + ".");
        }
        lines.add("  " + explanation.summary());
        if (explanation.stable() != null && explanation.stable().producerId() != null) {
            lines.add("  " + explanation.stable().explanation());
        }
        Map<List<String>, String> firstNodeWith = new HashMap<>();
        for (Explanation.Replica replica : explanation.replicas()) {
            String label = InspectTarget.label(replica.node(), replica.leader());
            lines.add("  " + label
                    + (replica.problem() != null
                            ? " " + replica.problem()
                            : ": %s, %s"
                                    .formatted(
                                            count(requireNonNull(replica.segments()), "segment"),
                                            size(requireNonNull(replica.bytes())))));
            List<String> details = details(replica, explanation.nowMs());
            String earlier = details.isEmpty() ? null : firstNodeWith.putIfAbsent(details, "node " + replica.node());
            (earlier == null ? details : List.of("The same as " + earlier + "."))
                    .forEach(line -> lines.add("    " + line));
        }
        explanation.warnings().forEach(warning -> lines.add("  Warning: " + warning));
        explanation.notes().forEach(note -> lines.add("  Note: " + note));
        return String.join("\n", lines) + "\n";
    }

    private static List<String> details(Explanation.Replica replica, long nowMs) {
        List<String> lines = new ArrayList<>();
        Explanation.Hold hold = replica.hold();
        if (hold != null) {
            lines.add(hold.explanation());
            if (hold.votesAtMs() != null) {
                lines.add((replica.node() == null ? "It expires " : "It votes to delete ")
                        + when(hold.votesAtMs(), nowMs) + ".");
            }
            if (hold.offDiskAtMs() != null) {
                lines.add("The file leaves the disk " + when(hold.offDiskAtMs(), nowMs) + ".");
            }
        }
        if (replica.compaction() != null) {
            lines.add(replica.compaction().explanation());
        }
        return lines;
    }

    private static String toText(Explanation.DryRun dryRun) {
        List<String> effects = new ArrayList<>();
        if (dryRun.toOffset() > dryRun.fromOffset()) {
            String about = dryRun.exact() ? "" : "about ";
            effects.add("delete offsets %d to %s%d now, and free %s%s"
                    .formatted(dryRun.fromOffset(), about, dryRun.toOffset() - 1, about, size(dryRun.bytes())));
        } else if (!dryRun.exact()) {
            effects.add(
                    "delete at most offsets %d to %d now".formatted(dryRun.fromOffset(), dryRun.atMostOffset() - 1));
        }
        if (dryRun.compactsBelow() != null) {
            effects.add("compact now: below offset %d, only the latest record of each key would stay"
                    .formatted(dryRun.compactsBelow()));
        }
        return effects.isEmpty() ? "delete nothing now" : String.join(", and ", effects);
    }
}
