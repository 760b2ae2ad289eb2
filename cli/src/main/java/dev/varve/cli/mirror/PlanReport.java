package dev.varve.cli.mirror;

import static java.util.stream.Collectors.joining;

import dev.varve.cli.output.Table;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.mirror.MirrorPlan;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What {@code varve mirror start} creates. A size that is not known is null. */
record PlanReport(
        String clusterId,
        boolean started,
        List<Topic> topics,
        List<String> differences,
        @Nullable Long neededBytes,
        @Nullable Long freeBytes) {

    record Topic(
            String name,
            int partitions,
            int replicationFactor,
            Map<String, String> settings,
            @Nullable Long bytes,
            boolean resumed,
            List<String> differences) {}

    static PlanReport of(MirrorPlan plan, boolean started) {
        return new PlanReport(
                plan.getClusterId(),
                started,
                plan.getTopicsList().stream()
                        .map(topic -> new Topic(
                                topic.getName(),
                                topic.getPartitions(),
                                topic.getReplicationFactor(),
                                topic.getSettingsMap(),
                                topic.hasBytes() ? topic.getBytes() : null,
                                topic.getResumed(),
                                topic.getDifferencesList()))
                        .toList(),
                plan.getDifferencesList(),
                plan.getTopicsList().stream().allMatch(MirrorPlan.Topic::hasBytes)
                        ? plan.getTopicsList().stream()
                                .mapToLong(topic -> topic.getBytes() * topic.getReplicationFactor())
                                .sum()
                        : null,
                plan.hasFreeBytes() ? plan.getFreeBytes() : null);
    }

    void print() {
        Table table = new Table("TOPIC", "PARTITIONS", "REPLICAS", "SIZE", "SETTINGS");
        topics.forEach(topic -> table.add(
                topic.name(),
                topic.partitions(),
                topic.replicationFactor(),
                size(topic.bytes()),
                shown(topic.settings())));
        table.print();
        System.out.println("What will differ:");
        // Many topics share a sentence, as that about their replicas.
        Map<String, List<String>> topicsOf = new LinkedHashMap<>();
        topics.forEach(topic -> topic.differences()
                .forEach(sentence -> topicsOf.computeIfAbsent(sentence, none -> new ArrayList<>())
                        .add(topic.name())));
        topicsOf.forEach((sentence, names) -> System.out.println("  %s: %s."
                .formatted(
                        names.size() > 1 && names.size() == topics.size() ? "Every topic" : String.join(", ", names),
                        Text.oneLine(sentence))));
        differences.forEach(sentence -> System.out.println("  " + Text.oneLine(sentence)));
        System.out.println((neededBytes == null
                        ? "The disk space that the copy needs is not known: a broker of the source is down, or the user lacks DESCRIBE on that cluster."
                        : "The copy needs %s over all replicas.".formatted(size(neededBytes)))
                + (freeBytes == null
                        ? ""
                        : " The nodes have %s free%s."
                                .formatted(
                                        size(freeBytes),
                                        neededBytes != null && neededBytes > freeBytes
                                                ? ", which is NOT ENOUGH"
                                                : "")));
        System.out.println(
                started
                        ? "Mirroring %s of the cluster %s. Follow it with 'varve mirror status'."
                                .formatted(HumanFormat.count(topics.size(), "topic"), Text.oneLine(clusterId))
                        : "This was a dry run. Nothing was changed.");
    }

    private static String size(@Nullable Long bytes) {
        return bytes == null ? "?" : HumanFormat.size(bytes);
    }

    /** Without those at their defaults, which would fill every line. */
    private static String shown(Map<String, String> settings) {
        return new TreeMap<>(settings)
                .entrySet().stream()
                        .filter(each -> !TopicSetting.named(each.getKey())
                                .map(TopicSetting::defaultValue)
                                .equals(Optional.of(each.getValue())))
                        .map(each -> each.getKey() + "=" + each.getValue())
                        .collect(joining(" "));
    }
}
