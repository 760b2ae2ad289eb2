package dev.varve.cli.scenario;

import java.util.List;
import java.util.Map;

/**
 * A parsed scenario. Its nodes have the ids 1 to {@code nodes}.
 *
 * @param title its first comment, or empty
 * @param steps the first is the start of the cluster
 */
public record Scenario(String title, int nodes, List<Topic> topics, List<Step> steps) {
    /** It has one partition, on the first nodes. */
    record Topic(int line, String name, int replicas, Map<String, String> settings) {}

    /**
     * One line.
     *
     * @param note the comments above it
     * @param topics those that it is about, by their indexes. Roles such as "leader" go by the first
     */
    record Step(int line, String text, String note, List<Integer> topics, Action action) {}
}
