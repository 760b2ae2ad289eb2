package dev.varve.cli.mirror;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.toMap;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.Confirmation;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.cli.client.TopicsArgument;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.ProgressBar;
import dev.varve.node.config.Units;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.proto.mirror.Promotion;
import dev.varve.proto.mirror.SourceOffsets;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve mirror promote}: the cut-over. The controller's node checks again what it checks, so a race changes nothing. */
@Command(
        name = "promote",
        description = {
            "Waits until all is copied, takes the groups' offsets once more, and makes the topics writable.",
            "It refuses while the source is being written to. Exits with 3 if the source was written to just afterwards."
        },
        footer = "%nExample: varve mirror promote orders billing")
final class MirrorPromoteCommand implements Callable<Integer> {

    private static final long POLL_MS = 250;
    private static final long RECHECK_SOURCE_MS = 5000;
    private static final long STALLED_MS = 60_000;
    private static final int MAX_LINES = 20;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final Output output = new Output();

    @Mixin
    private final Confirmation confirmation = new Confirmation();

    @Parameters(paramLabel = "TOPIC", arity = "0..*", description = "Mirrored topics.")
    private List<String> topics = new ArrayList<>();

    @Option(names = "--all", description = "All mirrored topics. The mirror then ends.")
    private boolean all;

    @Option(
            names = "--force",
            description = "For a source that is gone: keep what has been copied, and abort open transactions.")
    private boolean force;

    @Option(
            names = "--quiet-for",
            paramLabel = "TIME",
            description = "How long nothing may be written to the source (default: 5s).")
    private String quietFor = "5s";

    private record Report(List<String> promoted, List<String> notes, List<String> mayBeMissing) {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<String> names = TopicsArgument.of(topics, all);
        long quietMs = Units.duration("--quiet-for", quietFor);
        MirrorConnection connection = new MirrorConnection(cluster);
        Report report = new Report(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (var each : Selection.of(connection.status(), names).entrySet()) {
            MirrorReport.Source source = each.getKey();
            List<MirrorReport.Topic> left = each.getValue().stream()
                    .filter(topic -> !topic.is(MirrorReport.State.PROMOTED))
                    .toList();
            if (!report.promoted().isEmpty()) {
                output.progress()
                        .println("Promoted %s. Now for the source %s."
                                .formatted(String.join(", ", report.promoted()), Text.quote(source.clusterId())));
            }
            if (force) {
                force(connection, source, left, report);
            } else if (!left.isEmpty()) {
                promote(connection, source, left, quietMs, report);
            } else if (all) {
                // An earlier run was interrupted before it could end the mirror.
                connection.promote(Promotion.newBuilder().setAllOf(source.clusterId()));
            }
            report.promoted().addAll(Selection.namesOf(each.getValue()));
            if (all && source.servers() != null) {
                endMirror(connection, source.clusterId(), report);
            }
        }
        output.print(report, () -> {
            report.notes().forEach(note -> System.out.println("Note: " + Text.oneLine(note) + "."));
            System.out.println("Promoted %s. Restart the clients with this cluster's address."
                    .formatted(HumanFormat.count(report.promoted().size(), "topic")));
            if (!force) {
                report.mayBeMissing().forEach(line -> System.out.println("Problem: " + line + "."));
            }
        });
        return force || report.mayBeMissing().isEmpty() ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    /** A topic that has appeared meanwhile keeps the mirror going. */
    private static void endMirror(MirrorConnection connection, String clusterId, Report report) {
        boolean done = connection.status().sources().stream()
                .filter(source -> source.clusterId().equals(clusterId))
                .flatMap(source -> source.topics().stream())
                .allMatch(topic -> topic.is(MirrorReport.State.PROMOTED));
        if (done) {
            connection.ask(MirrorRequest.newBuilder().setStop(clusterId));
        }
        report.notes().add(done ? "the mirror has ended" : "the source has a new topic, so the mirror goes on");
    }

    private void promote(
            MirrorConnection connection,
            MirrorReport.Source source,
            List<MirrorReport.Topic> left,
            long quietMs,
            Report report)
            throws IOException, InterruptedException {
        left.forEach(MirrorPromoteCommand::requireGoing);
        if (all && !source.problems().isEmpty()) {
            throw new CommandException(
                    "nothing was promoted, since not all is copied: %s; name the topics to promote only those"
                            .formatted(source.problems().get(0)));
        }
        List<String> names = Selection.namesOf(left);
        List<SourceOffsets.Partition> ends = offsetsOf(connection, names);
        output.progress().println("Watching the source for %s.".formatted(HumanFormat.duration(quietMs)));
        Thread.sleep(quietMs);
        requireQuiet(ends, offsetsOf(connection, names));
        awaitCopy(connection, names, ends);
        source.notes().forEach(note -> output.progress().println("Note: " + Text.oneLine(note) + "."));
        output.progress()
                .println("All is copied. After the promotion, nothing more is copied to %s."
                        .formatted(all ? "any topic" : String.join(", ", names)));
        confirmation.require(output);
        requireQuiet(ends, offsetsOf(connection, names)); // The question may have waited for long.
        Promotion.Builder promotion = Promotion.newBuilder().addAllTopics(names);
        connection.promote(all ? promotion.setAllOf(source.clusterId()) : promotion).stream()
                .filter(note -> !source.notes().contains(note))
                .forEach(report.notes()::add);
        try {
            firstChange(ends, Selection.sourceOffsets(connection, names))
                    .ifPresent(change -> report.mayBeMissing()
                            .add(change + " at the source after the promotion, and those records are not here"));
        } catch (CommandException e) {
            report.notes().add("the source could not be checked once more: " + e.getMessage());
        }
    }

    private static List<SourceOffsets.Partition> offsetsOf(MirrorConnection connection, List<String> names) {
        try {
            return Selection.sourceOffsets(connection, names);
        } catch (CommandException e) {
            throw new CommandException(
                    "nothing was promoted: %s; if the source is gone for good, use --force".formatted(e.getMessage()));
        }
    }

    private static void requireGoing(MirrorReport.Topic topic) {
        if (topic.is(MirrorReport.State.STOPPED) || topic.is(MirrorReport.State.RESTORING)) {
            throw new CommandException("nothing was promoted: %s is not being copied%s; --force keeps it as it is"
                    .formatted(topic.name(), topic.problem() == null ? "" : " (" + topic.problem() + ")"));
        }
    }

    private static void requireQuiet(List<SourceOffsets.Partition> before, List<SourceOffsets.Partition> now) {
        firstChange(before, now).ifPresent(change -> {
            throw new CommandException(
                    "nothing was promoted, since the source is still being written to: %s; stop its producers first"
                            .formatted(change));
        });
        now.stream()
                .filter(each -> each.getStableOffset() < each.getEndOffset())
                .findFirst()
                .ifPresent(open -> {
                    throw new CommandException(
                            "nothing was promoted: %s-%d has a transaction open at the source, from offset %d; let it end, or abort it there"
                                    .formatted(open.getTopic(), open.getIndex(), open.getStableOffset()));
                });
    }

    private static Optional<String> firstChange(
            List<SourceOffsets.Partition> before, List<SourceOffsets.Partition> now) {
        Map<String, Long> ends =
                before.stream().collect(toMap(MirrorPromoteCommand::nameOf, SourceOffsets.Partition::getEndOffset));
        return now.stream()
                .filter(each -> each.getEndOffset() != ends.getOrDefault(nameOf(each), 0L))
                .map(each -> "%s went from offset %d to %d"
                        .formatted(nameOf(each), ends.getOrDefault(nameOf(each), 0L), each.getEndOffset()))
                .findFirst();
    }

    private static String nameOf(SourceOffsets.Partition partition) {
        return partition.getTopic() + "-" + partition.getIndex();
    }

    private static void awaitCopy(MirrorConnection connection, List<String> names, List<SourceOffsets.Partition> ends)
            throws InterruptedException {
        long total = ends.stream()
                .mapToLong(each -> each.getEndOffset() - each.getLogStart())
                .sum();
        long leastLag = Long.MAX_VALUE;
        long progressNanos = System.nanoTime();
        long checkedNanos = progressNanos;
        try (ProgressBar bar = ProgressBar.ofRecords(total)) {
            for (; ; Thread.sleep(POLL_MS)) {
                Map<String, MirrorReport.Topic> topics = Selection.of(connection.status(), names).values().stream()
                        .flatMap(List::stream)
                        .collect(toMap(MirrorReport.Topic::name, topic -> topic));
                topics.values().forEach(MirrorPromoteCommand::requireGoing);
                long lag = ends.stream()
                        .mapToLong(each -> lagOf(each, requireNonNull(topics.get(each.getTopic()))))
                        .sum();
                bar.advanceTo(total - lag);
                if (lag == 0) {
                    return;
                }
                if (lag < leastLag) {
                    leastLag = lag;
                    progressNanos = System.nanoTime();
                } else if (NANOSECONDS.toMillis(System.nanoTime() - progressNanos) > STALLED_MS) {
                    throw new CommandException(
                            "nothing was promoted, since the copy has not moved for a minute; see 'varve mirror status'");
                }
                if (NANOSECONDS.toMillis(System.nanoTime() - checkedNanos) > RECHECK_SOURCE_MS) {
                    checkedNanos = System.nanoTime();
                    requireQuiet(ends, offsetsOf(connection, names));
                }
            }
        }
    }

    /** At least 1 while the partition has no leader, or has yet to skip what the source has deleted. */
    private static long lagOf(SourceOffsets.Partition source, MirrorReport.Topic topic) {
        if (topic.is(MirrorReport.State.PROMOTING) || topic.is(MirrorReport.State.PROMOTED)) {
            return 0;
        }
        long end = Objects.requireNonNullElse(
                topic.partitions().get(source.getIndex()).endOffset(), -1L);
        return end >= source.getEndOffset()
                ? 0
                : Math.max(1, source.getEndOffset() - Math.max(end, source.getLogStart()));
    }

    private void force(
            MirrorConnection connection, MirrorReport.Source source, List<MirrorReport.Topic> left, Report report)
            throws IOException, InterruptedException {
        List<String> lines = new ArrayList<>();
        left.forEach(topic -> topic.partitions()
                .forEach(partition -> describeLoss(topic.name() + "-" + partition.partition(), partition, lines)));
        Long agoMs = source.groupsCopiedMsAgo();
        String groups = agoMs == null
                ? "the groups' offsets are as old as the last contact with the source, so consumers may read records again"
                : "the groups' offsets are %s old, so consumers may read records again"
                        .formatted(HumanFormat.duration(agoMs));
        report.mayBeMissing().addAll(lines);
        report.mayBeMissing().add(groups);
        output.progress().println("The source is not asked. What it was given after the last contact is missing, and:");
        lines.stream().limit(MAX_LINES).forEach(line -> output.progress().println("  " + line));
        if (lines.size() > MAX_LINES) {
            output.progress()
                    .println("  %d more such lines are in the output of --json".formatted(lines.size() - MAX_LINES));
        }
        output.progress().println("  " + groups);
        confirmation.require(output);
        connection.promote(
                Promotion.newBuilder().addAllTopics(Selection.namesOf(left)).setForce(true));
    }

    private static void describeLoss(String name, MirrorReport.Partition partition, List<String> lines) {
        Long end = partition.endOffset();
        Long stable = partition.stableOffset();
        Long sourceEnd = partition.sourceEnd();
        Long heardMs = partition.sourceHeardMsAgo();
        if (end == null) {
            lines.add(name + " has no leader here, so its end is not known");
        } else if (sourceEnd == null || heardMs == null) {
            lines.add(
                    "%s ends at offset %d, and its leader does not know where the source's ended".formatted(name, end));
        } else if (sourceEnd > end) {
            lines.add("%s lacks offsets %d to %d, which the source had %s ago"
                    .formatted(name, end, sourceEnd - 1, HumanFormat.duration(heardMs)));
        }
        if (end != null && stable != null && stable < end) {
            lines.add(
                    "%s has transactions open from offset %d; they are aborted, even if they committed in other partitions"
                            .formatted(name, stable));
        }
    }
}
