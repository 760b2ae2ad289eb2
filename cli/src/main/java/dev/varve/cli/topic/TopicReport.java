package dev.varve.cli.topic;

import static dev.varve.node.util.HumanFormat.count;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartitionInfo;
import org.jspecify.annotations.Nullable;

/** What {@code varve topic describe} shows of one topic. {@code settings} are its own, without defaults. */
record TopicReport(String topic, String id, Map<String, String> settings, List<Partition> partitions) {
    record Partition(int partition, @Nullable Integer leader, List<Integer> replicas, List<Integer> inSync) {
        static Partition of(TopicPartitionInfo info) {
            Node leader = info.leader();
            return new Partition(
                    info.partition(),
                    leader == null || leader.id() < 0 ? null : leader.id(),
                    info.replicas().stream().map(Node::id).toList(),
                    info.isr().stream().map(Node::id).toList());
        }
    }

    static TopicReport of(TopicDescription description, Map<String, String> settings) {
        return new TopicReport(
                description.name(),
                description.topicId().toString(),
                settings,
                description.partitions().stream().map(Partition::of).toList());
    }

    static void print(List<TopicReport> reports) {
        String separator = "";
        for (TopicReport report : reports) {
            System.out.print(separator);
            report.print();
            separator = "\n";
        }
    }

    static void printSettings(Map<String, String> settings) {
        settings.forEach((name, value) -> System.out.println("  " + name + "=" + value));
    }

    private void print() {
        System.out.printf(
                "%s: %s of %s, id %s%n",
                topic,
                count(partitions.size(), "partition"),
                count(partitions.get(0).replicas().size(), "replica"),
                id);
        printSettings(settings);
        String row = "  %-9s  %-6s  %-12s  %s%n";
        System.out.printf(row, "PARTITION", "LEADER", "REPLICAS", "IN SYNC");
        for (Partition each : partitions) {
            System.out.printf(
                    row,
                    each.partition(),
                    each.leader() == null ? "none" : each.leader(),
                    joined(each.replicas()),
                    joined(each.inSync()));
        }
    }

    private static String joined(List<Integer> ids) {
        return ids.isEmpty() ? "-" : ids.stream().map(String::valueOf).collect(joining(","));
    }
}
