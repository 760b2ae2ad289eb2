package dev.varve.node.coordinator.group;

import static java.util.Comparator.comparing;

import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.util.Futures;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.operations.PartitionName;
import dev.varve.replication.PartitionId;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.Errors;

/** Lists the groups that this node coordinates, for the console and the metrics. Those with members come first. Thread-safe. */
public record GroupListings(CoordinatorClient<GroupCoordinatorShard> groups) {
    /** Groups, members and offsets together, in one answer. */
    static final int MAX_ENTRIES = 20_000;

    public CompletableFuture<GroupListing> list(GroupsRequest request) {
        List<CompletableFuture<GroupListing>> shards =
                groups
                        .askAll(new GroupRequest.ListForConsole(
                                request, groups.metadata().image()))
                        .stream()
                        .map(shard -> shard.exceptionally(refusal -> GroupListing.newBuilder()
                                .setIncomplete(Errors.forException(refusal) != Errors.NOT_COORDINATOR)
                                .build()))
                        .toList();
        return Futures.all(shards).thenApply(GroupListings::merge);
    }

    static GroupListing merge(List<GroupListing> shards) {
        return bounded(
                shards.stream()
                        .flatMap(shard -> shard.getGroupsList().stream())
                        .sorted(comparing(group -> group.getMemberCount() == 0)),
                GroupListing.newBuilder()
                        .setIncomplete(shards.stream().anyMatch(GroupListing::getIncomplete))
                        .setTruncated(shards.stream().anyMatch(GroupListing::getTruncated)));
    }

    static GroupListing listingOf(Collection<Group> all, GroupsRequest request, MetadataImage image) {
        return bounded(
                all.stream()
                        .filter(group -> !request.hasGroup() || group.id.equals(request.getGroup()))
                        .sorted(comparing(Group::isEmpty))
                        .map(group -> describe(group, request, image))
                        .filter(group -> !request.hasPartition() || group.getPositionsCount() > 0),
                GroupListing.newBuilder());
    }

    private static GroupListing.Group describe(Group group, GroupsRequest request, MetadataImage image) {
        GroupListing.Group.Builder described = GroupListing.Group.newBuilder()
                .setId(group.id)
                .setType(group.membership.typeName())
                .setState(group.membership.stateName())
                .setMemberCount(group.membership.size());
        if (request.hasGroup() && group.membership instanceof ClassicGroup classic) {
            classic.members.values().forEach(member -> described.addMembers(describe(member, classic, image)));
        } else if (request.hasGroup() && group.membership instanceof ConsumerGroup consumers) {
            consumers
                    .members()
                    .forEach(member -> described.addMembers(
                            describe(member.id, member.metadata.clientId(), member.metadata.clientHost())
                                    .setAssignment(assignmentOf(member.assignment.held(), image))));
        }
        group.offsets.forEach((partition, committed) -> {
            PartitionName name = PartitionName.newBuilder()
                    .setTopic(partition.topic())
                    .setIndex(partition.partition())
                    .build();
            if (!committed.topicWasDeleted(image)
                    && (!request.hasPartition() || request.getPartition().equals(name))) {
                described.addPositionsBuilder().setPartition(name).setOffset(committed.offset());
            }
        });
        return described.build();
    }

    private static GroupListing.Member.Builder describe(ClassicMember member, ClassicGroup group, MetadataImage image) {
        GroupListing.Member.Builder described = describe(member.id, member.clientId, member.clientHost);
        if (group.protocolType.equals(Group.CONSUMERS)) {
            ConsumerProtocolCodec.assignment(member.assignment)
                    .ifPresent(assignment -> described.setAssignment(
                            assignmentOf(ConsumerProtocolCodec.assigned(assignment, image).stream(), image)));
        }
        return described;
    }

    /** Without deleted topics. */
    private static GroupListing.Assignment assignmentOf(Stream<PartitionId> partitions, MetadataImage image) {
        return GroupListing.Assignment.newBuilder()
                .addAllPartitions(partitions
                        .flatMap(partition -> image.topic(partition.topicId()).stream()
                                .map(topic -> PartitionName.newBuilder()
                                        .setTopic(topic.name())
                                        .setIndex(partition.index())
                                        .build()))
                        .toList())
                .build();
    }

    private static GroupListing.Member.Builder describe(String id, String clientId, String host) {
        return GroupListing.Member.newBuilder().setId(id).setClientId(clientId).setHost(host.replaceFirst("^/", ""));
    }

    private static GroupListing bounded(Stream<GroupListing.Group> all, GroupListing.Builder listing) {
        int entries = 0;
        for (Iterator<GroupListing.Group> each = all.iterator(); each.hasNext(); ) {
            if (entries >= MAX_ENTRIES) {
                return listing.setIncomplete(true).setTruncated(true).build();
            }
            GroupListing.Group group = each.next();
            entries += 1 + group.getMembersCount() + group.getPositionsCount();
            listing.addGroups(group);
        }
        return listing.build();
    }
}
