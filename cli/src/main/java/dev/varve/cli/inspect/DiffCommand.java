package dev.varve.cli.inspect;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.TopicOption;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.node.report.history.LogDiff;
import dev.varve.proto.admin.ReplicaReport;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve diff}: prints a {@link LogDiff} for each partition. */
@Command(
        name = "diff",
        description = {
            "Says where the logs of a topic's replicas differ, and why.",
            "Exits with 3 if one has diverged, is damaged or could not be asked."
        },
        footer = "%nExample: varve diff orders")
public final class DiffCommand implements Callable<Integer> {
    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final TopicOption topic = new TopicOption();

    @Mixin
    private final Output output = new Output();

    @Option(names = "--partition", paramLabel = "P", description = "Only this partition.")
    private @Nullable Integer partition;

    @Override
    public Integer call() {
        String name = topic.required();
        List<LogDiff> all = new EveryNode(cluster, name, partition)
                .reports().stream()
                        .collect(groupingBy(ReplicaReport::getPartition, TreeMap::new, toList()))
                        .values()
                        .stream()
                        .map(reports -> LogDiff.of(name, reports))
                        .toList();
        output.print(Map.of("partitions", all), () -> all.forEach(DiffCommand::print));
        return all.stream()
                        .flatMap(diff -> diff.differences().stream())
                        .anyMatch(difference -> difference.kind().isProblem())
                ? ExitStatus.FOUND_PROBLEM
                : 0;
    }

    private static void print(LogDiff diff) {
        System.out.println(diff.partition()
                + (diff.differences().isEmpty()
                        ? ": all replicas have the same log."
                        : diff.reference() == null
                                ? ":"
                                : ", against node %d (%s):"
                                        .formatted(
                                                diff.reference(),
                                                diff.referenceLeads() ? "leader" : "the latest log")));
        diff.differences()
                .forEach(difference -> System.out.printf("  node %d %s.%n", difference.node(), difference.text()));
    }
}
