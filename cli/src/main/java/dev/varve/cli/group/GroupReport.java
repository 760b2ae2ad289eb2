package dev.varve.cli.group;

import static java.util.Comparator.comparing;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.inspect.InspectTarget;
import dev.varve.node.report.retention.ConsumerLag;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.report.retention.RetentionLagRisk;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A group with its lag, summed over the partitions where it has committed. Its type, coordinator and members are null if it cannot be read. */
record GroupReport(
        String group,
        @Nullable String type,
        @Nullable Integer coordinator,
        String state,
        @Nullable Integer members,
        @JsonUnwrapped ConsumerLag lag,
        boolean atRisk,
        List<Position> partitions) {
    /** {@code risk} says how retention threatens records that the group has not read. */
    record Position(
            String topic,
            int partition,
            @Nullable Long committed,
            @Nullable Long end,
            @JsonUnwrapped ConsumerLag lag,
            @Nullable String member,
            @Nullable String risk) {}

    static final Comparator<TopicPartition> ORDER =
            comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition);

    static GroupReport unreadable(String group) {
        return new GroupReport(group, null, null, "Unknown", null, ConsumerLag.UNKNOWN, false, List.of());
    }

    /** Whether its coordinator, or the leader of a partition where it has committed, could not be asked. */
    boolean isIncomplete() {
        return members == null || partitions.stream().anyMatch(each -> each.committed() != null && each.end() == null);
    }

    /** Builds reports. It inspects each topic once, however many groups read it. */
    static final class Loader {
        private final Admin admin;
        private final ClusterOptions cluster;
        private final Set<String> topics;
        private final Map<String, List<PartitionReport>> reports = new HashMap<>();

        Loader(Admin admin, ClusterOptions cluster) throws ExecutionException, InterruptedException {
            this.topics = cluster.await(
                    admin.listTopics(new ListTopicsOptions().listInternal(true)).names());
            this.admin = admin;
            this.cluster = cluster;
        }

        GroupReport read(String group) throws ExecutionException, InterruptedException, IOException {
            GroupDescription description = GroupDescription.of(admin, group);
            Map<TopicPartition, OffsetAndMetadata> committed = admin.listConsumerGroupOffsets(group)
                    .partitionsToOffsetAndMetadata()
                    .get();
            Map<TopicPartition, String> owners = new HashMap<>();
            description
                    .members()
                    .forEach(member -> member.assignment()
                            .topicPartitions()
                            .forEach(partition -> owners.put(
                                    partition, member.groupInstanceId().orElse(member.clientId()) + member.host())));
            List<Position> positions = new ArrayList<>();
            for (TopicPartition partition : Stream.concat(committed.keySet().stream(), owners.keySet().stream())
                    .distinct()
                    .sorted(ORDER)
                    .toList()) {
                positions.add(position(partition, committed.get(partition), owners.get(partition)));
            }
            return new GroupReport(
                    group,
                    description.type(),
                    description.coordinator(),
                    description.state(),
                    description.members().size(),
                    ConsumerLag.sum(positions.stream()
                            .filter(position -> position.committed() != null)
                            .map(Position::lag)
                            .toList()),
                    positions.stream().anyMatch(position -> position.risk() != null),
                    positions);
        }

        private Position position(
                TopicPartition partition, @Nullable OffsetAndMetadata committed, @Nullable String owner)
                throws IOException {
            if (!reports.containsKey(partition.topic())) {
                reports.put(
                        partition.topic(),
                        topics.contains(partition.topic())
                                ? InspectTarget.inspect(
                                        cluster, partition.topic(), null, OptionalLong.empty(), Map.of())
                                : List.of());
            }
            Optional<PartitionReport> report = reports.get(partition.topic()).stream()
                    .skip(partition.partition())
                    .findFirst();
            Long end = report.flatMap(PartitionReport::commitOffset).orElse(null);
            Long offset = committed == null ? null : committed.offset();
            return new Position(
                    partition.topic(),
                    partition.partition(),
                    offset,
                    end,
                    offset == null
                            ? ConsumerLag.UNKNOWN
                            : report.map(found -> found.lagAt(offset)).orElse(ConsumerLag.UNKNOWN),
                    owner,
                    offset == null
                            ? null
                            : report.flatMap(found -> RetentionLagRisk.at(offset, found))
                                    .orElse(null));
        }
    }
}
