package dev.varve.node.cli;

import static java.util.Comparator.comparing;

import dev.varve.node.config.Text;
import dev.varve.node.tools.Overtaking;
import dev.varve.node.tools.PartitionStudy;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ClassicGroupDescription;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.jspecify.annotations.Nullable;

/** A group with its lag. {@code lag} is the sum over the partitions where it is known. */
record GroupReport(String group, String state, int members, long lag, boolean atRisk, List<Position> partitions) {
    /** {@code risk} says how retention threatens records that the group has not read. */
    record Position(
            String topic,
            int partition,
            @Nullable Long committed,
            @Nullable Long end,
            @Nullable Long lag,
            @Nullable String member,
            @Nullable String risk) {}

    static final Comparator<TopicPartition> ORDER =
            comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition);

    /** Asks about each partition and topic once, however many groups read it. */
    static final class Reader {
        private final Admin admin;
        private final ClusterOptions cluster;
        private final Set<String> topics;
        private final Map<String, List<PartitionStudy>> studies = new HashMap<>();

        Reader(Admin admin, ClusterOptions cluster) throws ExecutionException, InterruptedException {
            this.topics = admin.listTopics(new ListTopicsOptions().listInternal(true))
                    .names()
                    .get();
            this.admin = admin;
            this.cluster = cluster;
        }

        GroupReport read(String group) throws ExecutionException, InterruptedException, IOException {
            ClassicGroupDescription description = describe(admin, group);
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
                    description.state().toString(),
                    description.members().size(),
                    positions.stream()
                            .mapToLong(position -> Objects.requireNonNullElse(position.lag(), 0L))
                            .sum(),
                    positions.stream().anyMatch(position -> position.risk() != null),
                    positions);
        }

        private Position position(
                TopicPartition partition, @Nullable OffsetAndMetadata committed, @Nullable String owner)
                throws IOException {
            if (!studies.containsKey(partition.topic())) {
                studies.put(
                        partition.topic(),
                        topics.contains(partition.topic())
                                ? Subject.inspect(cluster, partition.topic(), null, OptionalLong.empty(), Map.of())
                                : List.of());
            }
            Optional<PartitionStudy> study = studies.get(partition.topic()).stream()
                    .skip(partition.partition())
                    .findFirst();
            Long end = study.flatMap(PartitionStudy::commitOffset).orElse(null);
            Long offset = committed == null ? null : committed.offset();
            return new Position(
                    partition.topic(),
                    partition.partition(),
                    offset,
                    end,
                    offset == null || end == null ? null : Math.max(0, end - offset),
                    owner,
                    offset == null
                            ? null
                            : study.flatMap(found -> Overtaking.at(offset, found))
                                    .orElse(null));
        }
    }

    static ClassicGroupDescription describe(Admin admin, String group) throws ExecutionException, InterruptedException {
        try {
            return admin.describeClassicGroups(List.of(group))
                    .all()
                    .get()
                    .values()
                    .iterator()
                    .next();
        } catch (ExecutionException e) {
            // The client's own message leaves out the name.
            throw e.getCause() instanceof GroupIdNotFoundException
                    ? new ExecutionException(
                            new GroupIdNotFoundException("the group " + Text.quote(group) + " does not exist"))
                    : e;
        }
    }
}
