package dev.varve.node.http;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.report.retention.ConsumerLag;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.report.retention.RetentionLagRisk;
import dev.varve.node.security.Access;
import dev.varve.node.util.Text;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.operations.PartitionName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/** Lists and describes consumer groups, with their lag. */
record GroupRoutes(HttpServices services) {
    /** {@code complete} is false if a coordinator did not answer, or had more groups than fit in one answer. */
    record Groups(List<Summary> groups, boolean complete) {}

    /** {@code overtaken} says that retention has deleted records which the group had not read, {@code atRisk} that it has or soon will. */
    record Summary(
            String group,
            String type,
            @Nullable Integer coordinator,
            String state,
            int memberCount,
            List<String> topics,
            @JsonUnwrapped ConsumerLag lag,
            boolean overtaken,
            boolean atRisk) {}

    record Detail(
            String group,
            String type,
            @Nullable Integer coordinator,
            String state,
            @JsonUnwrapped ConsumerLag lag,
            List<Member> members,
            List<Position> partitions) {}

    /** {@code partitions} are those assigned to it, or null if its coordinator cannot tell. */
    record Member(
            String id,
            String clientId,
            String host,
            @Nullable List<Assigned> partitions) {}

    record Assigned(String topic, int partition) {}

    record Position(
            String topic,
            int partition,
            long committed,
            @Nullable Long end,
            @JsonUnwrapped ConsumerLag lag,
            @Nullable String risk) {}

    Groups list(HttpRequest request) {
        services.image();
        HttpServices.Answered<GroupListing> listings =
                services.groups(GroupsRequest.newBuilder()).join();
        List<GroupListing.Group> groups = visible(listings, request.access());
        Map<PartitionName, NodeStats.Replica> logs = TopicRoutes.representativesIn(services.nodeStatsOf(groups.stream()
                        .flatMap(group -> topicsOf(group).stream())
                        .collect(toSet()))
                .join());
        return new Groups(groups.stream().map(group -> summarise(group, logs)).toList(), isComplete(listings));
    }

    Detail describe(HttpRequest request) {
        MetadataImage image = services.image();
        String id = request.text("id");
        HttpServices.Answered<GroupListing> listings =
                services.groups(GroupsRequest.newBuilder().setGroup(id)).join();
        GroupListing.Group group = visible(listings, request.access()).stream()
                .findFirst()
                .orElseThrow(() -> isComplete(listings)
                        ? HttpException.notFound("the group " + Text.quote(id) + " does not exist")
                        : HttpException.unavailable("the coordinator of " + Text.quote(id) + " cannot be asked now"));
        Map<String, List<PartitionReport>> reports = topicsOf(group).stream()
                .collect(toMap(
                        name -> name,
                        name -> image.topic(name)
                                .map(topic -> services.reportsOf(topic, Map.of()))
                                .orElse(List.of())));
        List<Position> positions = group.getPositionsList().stream()
                .map(position -> position(
                        position, reports.getOrDefault(position.getPartition().getTopic(), List.of())))
                .sorted(Comparator.comparing(Position::topic).thenComparingInt(Position::partition))
                .toList();
        return new Detail(
                id,
                typeOf(group),
                coordinatorOf(id),
                group.getState(),
                ConsumerLag.sum(positions.stream().map(Position::lag).toList()),
                group.getMembersList().stream()
                        .map(member -> member(member, request.access()))
                        .toList(),
                positions);
    }

    /**
     * The groups and offsets that the caller may describe. While a coordinator moves, two nodes may report the same
     * group.
     */
    static List<GroupListing.Group> visible(HttpServices.Answered<GroupListing> listings, Access access) {
        Map<String, GroupListing.Group> byId = new TreeMap<>();
        listings.answers().stream()
                .flatMap(listing -> listing.getGroupsList().stream())
                .filter(group -> access.mayDescribe(ResourceType.GROUP, group.getId()))
                .forEach(group -> byId.put(
                        group.getId(),
                        group.toBuilder()
                                .clearPositions()
                                .addAllPositions(group.getPositionsList().stream()
                                        .filter(position -> access.mayDescribe(
                                                ResourceType.TOPIC,
                                                position.getPartition().getTopic()))
                                        .toList())
                                .build()));
        return List.copyOf(byId.values());
    }

    /**
     * Whether the leader of every partition of the offsets topic answered. Other silent nodes do not matter, as they
     * coordinate no group.
     */
    private boolean isComplete(HttpServices.Answered<GroupListing> listings) {
        return listings.answers().stream().noneMatch(GroupListing::getIncomplete)
                && services.image().topic(OffsetsTopic.NAME).stream()
                        .allMatch(offsets -> IntStream.range(
                                        0, offsets.partitions().size())
                                .allMatch(index -> services.leaders()
                                        .leaderOf(offsets.partitionId(index))
                                        .filter(announcement -> !listings.silentNodes()
                                                .contains(announcement.leader().nodeId()))
                                        .isPresent()));
    }

    private static Member member(GroupListing.Member member, Access access) {
        List<Assigned> partitions = member.getAssignment().getPartitionsList().stream()
                .filter(partition -> access.mayDescribe(ResourceType.TOPIC, partition.getTopic()))
                .map(partition -> new Assigned(partition.getTopic(), partition.getIndex()))
                .sorted(Comparator.comparing(Assigned::topic).thenComparingInt(Assigned::partition))
                .toList();
        return new Member(
                member.getId(), member.getClientId(), member.getHost(), member.hasAssignment() ? partitions : null);
    }

    private static List<String> topicsOf(GroupListing.Group group) {
        return group.getPositionsList().stream()
                .map(position -> position.getPartition().getTopic())
                .distinct()
                .sorted()
                .toList();
    }

    private static String typeOf(GroupListing.Group group) {
        return group.getType().isEmpty() ? "classic" : group.getType();
    }

    private @Nullable Integer coordinatorOf(String group) {
        return services.image()
                .topic(OffsetsTopic.NAME)
                .flatMap(offsets -> services.leaders().leaderOf(CoordinatorTopic.partitionOf(group, offsets)))
                .map(announcement -> announcement.leader().nodeId())
                .orElse(null);
    }

    private Summary summarise(GroupListing.Group group, Map<PartitionName, NodeStats.Replica> logs) {
        List<ConsumerLag> lags = new ArrayList<>();
        boolean atRisk = false;
        boolean overtaken = false;
        for (GroupListing.Position position : group.getPositionsList()) {
            NodeStats.Replica log = logs.get(position.getPartition());
            lags.add(
                    log == null
                            ? ConsumerLag.UNKNOWN
                            : ConsumerLag.of(position.getOffset(), log.getCommitOffset(), log.getLeading()));
            atRisk |= log != null && position.getOffset() < log.getAtRiskBelow();
            overtaken |= log != null && position.getOffset() < log.getLogStart();
        }
        return new Summary(
                group.getId(),
                typeOf(group),
                coordinatorOf(group.getId()),
                group.getState(),
                group.getMemberCount(),
                topicsOf(group),
                ConsumerLag.sum(lags),
                overtaken,
                overtaken || atRisk);
    }

    private static Position position(GroupListing.Position position, List<PartitionReport> topic) {
        int index = position.getPartition().getIndex();
        Optional<PartitionReport> report = index < topic.size() ? Optional.of(topic.get(index)) : Optional.empty();
        Long end = report.flatMap(PartitionReport::commitOffset).orElse(null);
        return new Position(
                position.getPartition().getTopic(),
                index,
                position.getOffset(),
                end,
                report.map(found -> found.lagAt(position.getOffset())).orElse(ConsumerLag.UNKNOWN),
                report.flatMap(found -> RetentionLagRisk.at(position.getOffset(), found))
                        .orElse(null));
    }
}
