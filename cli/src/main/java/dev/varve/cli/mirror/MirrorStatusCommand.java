package dev.varve.cli.mirror;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.Table;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code varve mirror status}. */
@Command(
        name = "status",
        description = "Shows how far each topic is copied. Exits with 3 if something cannot be copied.",
        footer = "%nExample: varve mirror status")
final class MirrorStatusCommand implements Callable<Integer> {

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final Output output = new Output();

    @Override
    public Integer call() {
        MirrorReport report = new MirrorConnection(cluster).status();
        output.print(report, () -> {
            if (report.sources().isEmpty()) {
                System.out.println("Nothing is being mirrored. 'varve mirror start' begins.");
            }
            report.sources().forEach(MirrorStatusCommand::print);
        });
        return report.sources().stream()
                        .anyMatch(source -> !source.problems().isEmpty()
                                || source.topics().stream().anyMatch(topic -> topic.problem() != null))
                ? ExitStatus.FOUND_PROBLEM
                : 0;
    }

    private static void print(MirrorReport.Source source) {
        System.out.println(Text.oneLine(headingOf(source)));
        Table table = new Table("TOPIC", "STATE", "COPIED", "LAG", "TIME LEFT");
        for (MirrorReport.Topic topic : source.topics()) {
            Long copied = topic.copied();
            Long lag = topic.lag();
            Long leftMs = topic.timeLeftMs();
            String unknown = topic.is(MirrorReport.State.COPYING) || topic.is(MirrorReport.State.WAITING) ? "?" : "-";
            table.add(
                    topic.name(),
                    topic.state(),
                    copied == null || lag == null
                            ? unknown
                            : "%,d (%d%%)".formatted(copied, lag == 0 ? 100 : 100 * copied / (copied + lag)),
                    lag == null ? unknown : "%,d".formatted(lag),
                    leftMs == null ? unknown : leftMs == 0 ? "none" : HumanFormat.duration(leftMs));
        }
        table.print();
        Integer groups = source.groups();
        Long agoMs = source.groupsCopiedMsAgo();
        if (source.servers() != null) {
            System.out.println(
                    groups == null || agoMs == null
                            ? "The groups' offsets have not been copied since the controller began."
                            : "The offsets of %s were copied %s ago."
                                    .formatted(HumanFormat.count(groups, "group"), HumanFormat.duration(agoMs)));
        }
        source.notes().forEach(note -> System.out.println("Note: " + Text.oneLine(note) + "."));
        Stream.concat(
                        source.problems().stream(),
                        source.topics().stream()
                                .map(MirrorReport.Topic::problem)
                                .filter(Objects::nonNull))
                .forEach(problem -> System.out.println("Problem: " + Text.oneLine(problem)));
    }

    private static String headingOf(MirrorReport.Source source) {
        if (source.clusterId().isEmpty()) {
            return "Unfinished restores. Run 'varve restore' again, or delete the topics:";
        }
        Long throttle = source.throttleBytes();
        return source.servers() == null
                ? "The stopped mirror of the cluster %s:".formatted(source.clusterId())
                : "The mirror of %s (cluster %s)%s:"
                        .formatted(
                                source.servers(),
                                source.clusterId(),
                                throttle == null
                                        ? ""
                                        : ", at most %s/s for each node".formatted(HumanFormat.size(throttle)));
    }
}
