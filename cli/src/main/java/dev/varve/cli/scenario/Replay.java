package dev.varve.cli.scenario;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.report.history.Story;
import dev.varve.node.report.retention.PartitionView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that happened in one run of a scenario: the output of {@code varve sim}.
 *
 * @param startMs the simulated time at which it began, since 1970
 */
public record Replay(String title, long seed, long startMs, int expectations, int failed, List<Step> steps) {
    /**
     * One line of the scenario, and what followed from it.
     *
     * @param note the comments above it
     * @param endMs the simulated time at which it ended, since 1970
     * @param held null unless it is an expectation
     * @param results sentences about what it did, or why the expectation has failed
     * @param history what each topic's replicas recorded meanwhile
     * @param partitions each topic's partition afterwards
     */
    public record Step(
            int line,
            String text,
            String note,
            long endMs,
            @Nullable Boolean held,
            List<String> results,
            List<Story> history,
            List<Partition> partitions) {}

    /** With the fields that the console's strips take from the HTTP API. */
    public record Partition(
            String topic,
            @Nullable Integer leader,
            @Nullable Integer epoch,
            List<Integer> inSync,
            boolean compacted,
            @JsonUnwrapped PartitionView view) {}
}
