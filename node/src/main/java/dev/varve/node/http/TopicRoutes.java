package dev.varve.node.http;

import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.cluster.OfflineReplicas;
import dev.varve.node.cluster.TopicHealth;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.operations.PartitionName;
import dev.varve.replication.peer.LeaderAnnouncement;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/** Lists and describes topics, with sizes and traffic summed over the nodes that answer. */
record TopicRoutes(HttpServices services) {
    record Topics(long nowMs, List<Topic> topics, List<Integer> silentNodes) {}

    /**
     * One topic. A retention limit is null if there is none.
     *
     * @param complete whether every replica answered. The sums cover those that did, and are null if none did
     */
    record Topic(
            String name,
            boolean internal,
            int partitionCount,
            int replicationFactor,
            boolean complete,
            @Nullable Long bytes,
            @Nullable Long segments,
            @Nullable Long retentionMs,
            @Nullable Long retentionBytes,
            boolean compacted,
            @Nullable Long oldestAgeMs,
            @Nullable Traffic traffic,
            List<Warning> warnings) {}

    record Warning(String kind, String text) {}

    record Detail(
            long nowMs,
            @JsonUnwrapped Topic topic,
            List<Setting> settings,
            List<Partition> partitions,
            List<Integer> silentNodes) {}

    record Setting(String name, String value, String source, String help) {}

    /**
     * One partition. The last four fields come from the leader, and are null if unknown. With no leader, all but
     * {@code commitOffset} come from the replica that is furthest ahead.
     */
    record Partition(
            int partition,
            @Nullable Integer leader,
            List<Integer> replicas,
            List<Integer> inSync,
            @Nullable Long logStart,
            @Nullable Long commitOffset,
            @Nullable Long bytes,
            @Nullable Integer segments) {}

    /** The nodes and replicas that the statistics do not cover. */
    private record MissingStats(List<Integer> nodes, Set<String> topics, OfflineReplicas offline) {
        static MissingStats in(HttpServices.Answered<NodeStats> nodeStats) {
            MissingStats missing = new MissingStats(nodeStats.silentNodes(), new HashSet<>(), new OfflineReplicas());
            for (NodeStats node : nodeStats.answers()) {
                missing.topics.addAll(node.getIncompleteTopicsList());
                missing.offline.add(node.getNodeId(), node.getOfflineList());
            }
            return missing;
        }

        boolean hasReplicaOf(TopicImage topic) {
            return topics.contains(topic.name())
                    || IntStream.range(0, topic.partitions().size())
                            .anyMatch(index -> !Collections.disjoint(nodes, topic.nodesOf(index)));
        }
    }

    Topics list(HttpRequest request) {
        MetadataImage image = services.image();
        HttpServices.Answered<NodeStats> nodeStats =
                services.nodeStatsOf(List.of()).join();
        MissingStats missing = MissingStats.in(nodeStats);
        return new Topics(
                System.currentTimeMillis(),
                image.topics().values().stream()
                        .filter(topic -> request.access().mayDescribe(ResourceType.TOPIC, topic.name()))
                        .map(topic -> summarise(topic, nodeStats.answers(), missing))
                        .toList(),
                nodeStats.silentNodes());
    }

    Detail describe(HttpRequest request) {
        TopicImage topic = services.topic(request);
        TopicSettings settings = services.settingsOf(topic);
        HttpServices.Answered<NodeStats> nodeStats =
                services.nodeStatsOf(List.of(topic.name())).join();
        Map<PartitionName, NodeStats.Replica> representatives = representativesIn(nodeStats);
        MissingStats missing = MissingStats.in(nodeStats);
        return new Detail(
                System.currentTimeMillis(),
                summarise(topic, nodeStats.answers(), missing),
                Stream.of(TopicSetting.values())
                        .filter(RetentionRoutes::isChangeable)
                        .map(setting -> new Setting(
                                setting.key(),
                                settings.get(setting),
                                HumanFormat.id(settings.entries(setting).get(0).source()),
                                setting.help()))
                        .toList(),
                IntStream.range(0, topic.partitions().size())
                        .mapToObj(index -> partition(
                                topic,
                                index,
                                missing.offline(),
                                Optional.ofNullable(representatives.get(PartitionName.newBuilder()
                                        .setTopic(topic.name())
                                        .setIndex(index)
                                        .build()))))
                        .toList(),
                nodeStats.silentNodes());
    }

    static Map<PartitionName, NodeStats.Replica> representativesIn(HttpServices.Answered<NodeStats> nodeStats) {
        return nodeStats.answers().stream()
                .flatMap(node -> node.getReplicasList().stream())
                .collect(toMap(
                        NodeStats.Replica::getPartition,
                        replica -> replica,
                        BinaryOperator.maxBy(Comparator.comparing(NodeStats.Replica::getLeading)
                                .thenComparingLong(NodeStats.Replica::getCommitOffset))));
    }

    private Partition partition(
            TopicImage topic, int index, OfflineReplicas offline, Optional<NodeStats.Replica> representative) {
        Optional<LeaderAnnouncement> announcement = services.leaders().leaderOf(topic.partitionId(index));
        return new Partition(
                index,
                announcement.map(found -> found.leader().nodeId()).orElse(null),
                topic.nodesOf(index),
                announcement
                        .map(found -> offline.inSyncNodes(topic.name(), index, found))
                        .orElse(List.of()),
                representative.map(NodeStats.Replica::getLogStart).orElse(null),
                representative
                        .filter(NodeStats.Replica::getLeading)
                        .map(NodeStats.Replica::getCommitOffset)
                        .orElse(null),
                representative.map(NodeStats.Replica::getBytes).orElse(null),
                representative.map(NodeStats.Replica::getSegments).orElse(null));
    }

    private Topic summarise(TopicImage topic, List<NodeStats> nodes, MissingStats missing) {
        List<NodeStats.Topic> parts = nodes.stream()
                .flatMap(node -> Stream.ofNullable(node.getTopicsMap().get(topic.name())))
                .toList();
        RetentionPolicy policy = services.settingsOf(topic).retention();
        TopicHealth health = TopicHealth.of(topic, services.leaders(), missing.offline());
        List<Warning> warnings = Stream.of(
                        warning("leaderless", health.leaderless(), "partition", "No leader for %s"),
                        warning(
                                "under_replicated",
                                health.underReplicated(),
                                "partition",
                                "Too few replicas in sync for %s"),
                        warning(
                                "past_limit",
                                sum(parts, NodeStats.Topic::getPastLimit),
                                "replica",
                                "Data past its limit on %s"),
                        warning(
                                "arriving_expired",
                                sum(parts, NodeStats.Topic::getArrivingExpired),
                                "replica",
                                "Records arrive already expired on %s"),
                        warning(
                                "cleaner_blocked",
                                sum(parts, NodeStats.Topic::getCleanerBlocked),
                                "replica",
                                "Compaction is blocked on %s"))
                .flatMap(Optional::stream)
                .toList();
        return new Topic(
                topic.name(),
                TopicNames.isReserved(topic.name()),
                topic.partitions().size(),
                topic.targetOf(0).size(),
                !parts.isEmpty() && !missing.hasReplicaOf(topic),
                parts.isEmpty() ? null : sum(parts, NodeStats.Topic::getBytes),
                parts.isEmpty() ? null : sum(parts, NodeStats.Topic::getSegments),
                policy.limitsTime() ? policy.timeMs() : null,
                policy.limitsBytes() ? policy.bytes() : null,
                policy.compaction() != null,
                parts.stream()
                        .filter(NodeStats.Topic::hasOldestAgeMs)
                        .map(NodeStats.Topic::getOldestAgeMs)
                        .max(Long::compare)
                        .orElse(null),
                parts.stream()
                        .map(part -> Traffic.of(part.getTraffic()))
                        .reduce(Traffic::plus)
                        .orElse(null),
                warnings);
    }

    private static long sum(List<NodeStats.Topic> parts, ToLongFunction<NodeStats.Topic> figure) {
        return parts.stream().mapToLong(figure).sum();
    }

    private static Optional<Warning> warning(String kind, long count, String noun, String sentence) {
        return count == 0
                ? Optional.empty()
                : Optional.of(new Warning(kind, sentence.replace("%s", HumanFormat.count(count, noun))));
    }
}
