package dev.varve.node.report.status;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.report.status.StatusReport.Problem;
import dev.varve.replication.PartitionId;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Problems with the same cause, shown as one line. A group of one keeps its problem's text, which names the partition.
 *
 * @param partitions those of users' topics
 * @param internalPartitions how many more belong to internal topics
 */
public record ProblemGroup(
        String kind, @Nullable Integer node, String text, int count, List<String> partitions, int internalPartitions) {
    private static final String METADATA = PartitionId.METADATA_TOPIC + "-0";
    private static final Comparator<String> BY_TOPIC_AND_INDEX = Comparator.<String, String>comparing(
                    name -> name.substring(0, name.lastIndexOf('-')))
            .thenComparingInt(name -> Integer.parseInt(name.substring(name.lastIndexOf('-') + 1)));

    /** In the order of each group's first problem. {@code truncated} says that there are more problems than these. */
    static List<ProblemGroup> of(List<Problem> problems, boolean truncated) {
        return problems.stream()
                .collect(groupingBy(ProblemGroup::keyOf, LinkedHashMap::new, toList()))
                .values()
                .stream()
                .map(alike -> join(alike, truncated))
                .toList();
    }

    /** The metadata partition is never grouped: all others depend on it, and the counts of partitions leave it out. */
    private static String keyOf(Problem problem) {
        String cause = problem.cause();
        return cause == null || METADATA.equals(problem.partition()) ? problem.text() : cause;
    }

    private static ProblemGroup join(List<Problem> alike, boolean truncated) {
        Problem first = alike.get(0);
        return new ProblemGroup(
                first.kind(),
                first.node(),
                alike.size() == 1
                        ? first.text()
                        : "%s%d partitions %s".formatted(truncated ? "at least " : "", alike.size(), first.cause()),
                alike.size(),
                alike.stream()
                        .filter(problem -> problem.partition() != null && !problem.inInternalTopic())
                        .map(problem -> requireNonNull(problem.partition()))
                        .sorted(BY_TOPIC_AND_INDEX)
                        .toList(),
                (int) alike.stream().filter(Problem::inInternalTopic).count());
    }
}
