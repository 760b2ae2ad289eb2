package dev.varve.node.retention;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.rpc.RpcServer;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.operations.GroupOffsetsReply;
import dev.varve.proto.operations.GroupOffsetsRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.storage.retention.GroupHold;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Asks coordinators for the committed offsets of the groups of {@code retention.groups}, and answers such questions. Thread-safe. */
public record GroupOffsetsClient(
        MetadataView metadata,
        LeaderRegistry leaders,
        RpcClient nodes,
        CoordinatorClient<GroupCoordinatorShard> groups) {
    public void registerWith(RpcServer server) {
        server.register(RpcMethods.GROUP_OFFSETS, this::answer);
    }

    private CompletableFuture<GroupOffsetsReply> answer(GroupOffsetsRequest request) {
        return Futures.all(request.getGroupsList().stream()
                        .map(group -> groups.ask(
                                        group.getId(),
                                        new GroupRequest.FetchOffsetsIn(
                                                group.getId(),
                                                group.getTopicIdsList().stream()
                                                        .map(Protos::fromProto)
                                                        .collect(toSet())))
                                .thenApply(List::of)
                                .exceptionally(refusal -> List.of()))
                        .toList())
                .thenApplyAsync(all -> GroupOffsetsReply.newBuilder()
                        .addAllGroups(all.stream().flatMap(List::stream).toList())
                        .build());
    }

    /** One result for each coordinating node, so that a slow one delays only its own groups. None fails. */
    List<CompletableFuture<List<GroupOffsetsReply.Group>>> ask(Map<String, Set<UUID>> topicsByGroup) {
        TopicImage offsets = metadata.image().topic(OffsetsTopic.NAME).orElse(null);
        if (offsets == null) {
            return List.of(completedFuture(topicsByGroup.keySet().stream()
                    .map(group ->
                            GroupOffsetsReply.Group.newBuilder().setId(group).build())
                    .toList()));
        }
        Map<Integer, GroupOffsetsRequest.Builder> byNode = new HashMap<>();
        topicsByGroup.forEach((group, topics) -> leaders.leaderOf(CoordinatorTopic.partitionOf(group, offsets))
                .ifPresent(announcement -> byNode.computeIfAbsent(
                                announcement.leader().nodeId(), none -> GroupOffsetsRequest.newBuilder())
                        .addGroupsBuilder()
                        .setId(group)
                        .addAllTopicIds(topics.stream().map(Protos::toProto).toList())));
        return byNode.entrySet().stream()
                .map(each -> nodes.call(
                                each.getKey(),
                                RpcMethods.GROUP_OFFSETS,
                                each.getValue().build())
                        .thenApply(GroupOffsetsReply::getGroupsList)
                        .exceptionally(failure -> List.of()))
                .toList();
    }

    static Map<PartitionId, Long> offsetsOf(GroupOffsetsReply.Group group) {
        return group.getOffsetsList().stream()
                .collect(toMap(each -> Protos.fromProto(each.getPartition()), GroupOffsetsReply.Offset::getOffset));
    }

    /** Adds these groups' offsets to a topic's reports, for a dry run. It fails if one is not known, since the dry run would then show too little. */
    public CompletableFuture<InspectResponse> addTo(InspectResponse reports, TopicImage topic, List<String> named) {
        if (named.isEmpty()) {
            return completedFuture(reports);
        }
        metadata.image().require(FeatureLevel.DISK_BUDGETS, "retention.groups");
        return Futures.all(ask(named.stream().distinct().collect(toMap(group -> group, group -> Set.of(topic.id())))))
                .thenApply(answers -> {
                    Map<String, Map<PartitionId, Long>> offsets = answers.stream()
                            .flatMap(List::stream)
                            .collect(toMap(GroupOffsetsReply.Group::getId, GroupOffsetsClient::offsetsOf));
                    InspectResponse.Builder all = reports.toBuilder();
                    for (String group : named) {
                        Map<PartitionId, Long> own = offsets.get(group);
                        if (own == null) {
                            throw new CompletionException(
                                    new IOException("the coordinator of the group %s does not answer; try again"
                                            .formatted(Text.quote(group))));
                        }
                        all.getReplicasBuilderList()
                                .forEach(report -> report.putGroupOffsets(
                                        group,
                                        own.getOrDefault(
                                                topic.partitionId(report.getPartition()), GroupHold.NO_OFFSET)));
                    }
                    return all.build();
                });
    }
}
