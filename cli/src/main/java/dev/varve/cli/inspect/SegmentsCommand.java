package dev.varve.cli.inspect;

import static dev.varve.node.util.HumanFormat.count;
import static dev.varve.node.util.HumanFormat.duration;
import static dev.varve.node.util.HumanFormat.size;
import static dev.varve.node.util.HumanFormat.time;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Table;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.report.retention.PartitionView;
import dev.varve.node.report.retention.SegmentList;
import dev.varve.node.util.Json;
import dev.varve.storage.retention.SegmentExpiry;
import dev.varve.storage.segment.RollReason;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve segments}: prints a {@link SegmentList} for each partition. */
@Command(
        name = "segments",
        description = {
            "Lists each replica's segments, why they rolled and when they expire.",
            "Exits with 3 if a replica could not be asked."
        },
        footer = "%nExample: varve segments orders --partition 0")
public final class SegmentsCommand implements Callable<Integer> {
    private static final int SHOWN_EPOCHS = 8;

    @Mixin
    private final InspectTarget target = new InspectTarget();

    @Mixin
    private final ConfigOverrides overrides = new ConfigOverrides();

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    public Integer call() throws IOException {
        List<PartitionReport> reports = target.reports(overrides.settings(), OptionalLong.empty());
        List<SegmentList> all = reports.stream().map(SegmentList::of).toList();
        if (json) {
            Json.print(Map.of("partitions", all));
        } else {
            String separator = "";
            for (SegmentList partition : all) {
                for (SegmentList.Replica replica : partition.replicas()) {
                    System.out.print(separator);
                    print(partition.partition(), replica);
                    separator = "\n";
                }
                partition.notes().forEach(note -> System.out.println("  Note: " + note));
            }
        }
        return reports.stream().allMatch(PartitionReport::isComplete) ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    private static void print(String partition, SegmentList.Replica replica) {
        if (replica.problem() != null) {
            System.out.printf("%s: node %d %s%n", partition, replica.node(), replica.problem());
            return;
        }
        long nowMs = requireNonNull(replica.nowMs());
        long deletedBytes = requireNonNull(replica.deletedFileBytes());
        System.out.printf(
                "%s%s: log start %d, %s, %s%s%n",
                partition,
                replica.node() == null ? "" : " on " + InspectTarget.label(replica.node(), replica.leader()),
                replica.logStart(),
                count(replica.segments().size(), "segment"),
                size(requireNonNull(replica.bytes())),
                deletedBytes == 0 ? "" : ", and " + size(deletedBytes) + " in .deleted files");
        List<PartitionView.Epoch> epochs = replica.epochs();
        if (replica.commitOffset() != null || !epochs.isEmpty()) {
            System.out.println((replica.commitOffset() == null
                            ? "  The commit point is not known."
                            : "  Committed below offset " + replica.commitOffset() + ".")
                    + (epochs.isEmpty()
                            ? ""
                            : " Epochs: " + (epochs.size() > SHOWN_EPOCHS ? "..., " : "")
                                    + epochs.stream()
                                            .skip(Math.max(0, epochs.size() - SHOWN_EPOCHS))
                                            .map(epoch -> epoch.epoch() + " from " + epoch.startOffset())
                                            .collect(joining(", "))
                                    + "."));
        }
        Table table = new Table("OFFSETS", "SIZE", "OLDEST", "NEWEST", "ROLLED", "EXPIRES");
        for (SegmentList.Segment segment : replica.segments()) {
            table.add(
                    segment.baseOffset() + "-" + (segment.bytes() == 0 ? "" : segment.endOffset() - 1),
                    size(segment.bytes()),
                    timeOrDash(segment.minTimestamp()),
                    timeOrDash(segment.maxTimestamp()),
                    rolled(segment, nowMs),
                    expires(segment, nowMs));
        }
        table.print();
    }

    private static String timeOrDash(@Nullable Long ms) {
        return ms == null ? "-" : time(ms);
    }

    private static String rolled(SegmentList.Segment segment, long nowMs) {
        if (segment.rolled().equals("active")) {
            return "active" + (segment.rollsAtMs() == null ? "" : ", rolls " + wait(segment.rollsAtMs(), nowMs));
        }
        return RollReason.valueOf(segment.rolled().toUpperCase(Locale.ROOT)).label();
    }

    private static String expires(SegmentList.Segment segment, long nowMs) {
        if (segment.expiresAtMs() != null) {
            return wait(segment.expiresAtMs(), nowMs);
        }
        return switch (SegmentExpiry.Reason.valueOf(segment.rule().toUpperCase(Locale.ROOT))) {
            case NO_LIMIT -> "never";
            case WITHIN_SIZE -> "as the log grows";
            case EMPTY -> "-";
            case HELD -> "once read";
            case BEHIND_OLDER_SEGMENT -> "after the older ones";
            default -> "once committed";
        };
    }

    private static String wait(long atMs, long nowMs) {
        return atMs <= nowMs ? "now" : "in " + duration(atMs - nowMs);
    }
}
