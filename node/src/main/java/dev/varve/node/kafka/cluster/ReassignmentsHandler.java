package dev.varve.node.kafka.cluster;

import dev.varve.node.controller.ControllerClient;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Protos;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignableTopic;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData.ReassignablePartitionResponse;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData.ReassignableTopicResponse;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingPartitionReassignment;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingTopicReassignment;
import org.apache.kafka.common.protocol.Errors;

/** Handles AlterPartitionReassignments and ListPartitionReassignments. */
public record ReassignmentsHandler(ClusterState cluster, ControllerClient controller) {
    private static final int DEFAULT_TIMEOUT_MS = 60_000;

    public void alter(AlterPartitionReassignmentsRequestData request, RequestContext context) {
        var response = new AlterPartitionReassignmentsResponseData()
                .setErrorMessage(null)
                .setAllowReplicationFactorChange(request.allowReplicationFactorChange());
        var command = ControllerCommand.Reassign.newBuilder()
                .setKeepReplicationFactor(!request.allowReplicationFactorChange());
        List<ReassignablePartitionResponse> sent = new ArrayList<>();
        for (ReassignableTopic asked : request.topics()) {
            ReassignableTopicResponse results = new ReassignableTopicResponse().setName(asked.name());
            response.responses().add(results);
            Optional<TopicImage> topic = cluster.image().topic(asked.name());
            for (ReassignablePartition partition : asked.partitions()) {
                var result = new ReassignablePartitionResponse().setPartitionIndex(partition.partitionIndex());
                results.partitions().add(result);
                if (topic.isEmpty()) {
                    result.setErrorCode(Errors.UNKNOWN_TOPIC_OR_PARTITION.code())
                            .setErrorMessage("The topic does not exist.");
                } else {
                    sent.add(result);
                    command.addMovesBuilder()
                            .setPartition(Protos.toProto(topic.get().partitionId(partition.partitionIndex())))
                            .setCancel(partition.replicas() == null)
                            .addAllNodeIds(Objects.requireNonNullElse(partition.replicas(), List.of()));
                }
            }
        }
        context.replyWhen(controller
                .execute(
                        ControllerCommand.newBuilder().setReassign(command).build(),
                        request.timeoutMs() > 0 ? request.timeoutMs() : DEFAULT_TIMEOUT_MS)
                .thenApply(reply -> {
                    for (int i = 0; i < sent.size(); i++) {
                        ControllerReply result = reply.getResultsCount() == sent.size() ? reply.getResults(i) : reply;
                        sent.get(i)
                                .setErrorCode((short) result.getErrorCode())
                                .setErrorMessage(TopicCommands.messageOf(result));
                    }
                    return response;
                }));
    }

    public void list(ListPartitionReassignmentsRequestData request, RequestContext context) {
        Map<String, Set<Integer>> asked = new HashMap<>();
        if (request.topics() != null) {
            request.topics()
                    .forEach(topic -> asked.computeIfAbsent(topic.name(), name -> new HashSet<>())
                            .addAll(topic.partitionIndexes()));
        }
        var response = new ListPartitionReassignmentsResponseData().setErrorMessage(null);
        for (TopicImage topic : cluster.image().topics().values()) {
            List<OngoingPartitionReassignment> ongoing = IntStream.range(
                            0, topic.partitions().size())
                    .filter(index -> TopicImage.isReassigning(topic.partitions().get(index)))
                    .filter(index -> request.topics() == null
                            || asked.getOrDefault(topic.name(), Set.of()).contains(index))
                    .mapToObj(index -> describe(topic, index))
                    .toList();
            if (!ongoing.isEmpty()) {
                response.topics()
                        .add(new OngoingTopicReassignment()
                                .setName(topic.name())
                                .setPartitions(ongoing));
            }
        }
        context.reply(response);
    }

    private static OngoingPartitionReassignment describe(TopicImage topic, int index) {
        List<Integer> before = topic.partitions().get(index).getNodesBeforeList();
        List<Integer> target = topic.targetOf(index);
        List<Integer> all = topic.nodesOf(index);
        return new OngoingPartitionReassignment()
                .setPartitionIndex(index)
                .setReplicas(all)
                .setAddingReplicas(
                        target.stream().filter(node -> !before.contains(node)).toList())
                .setRemovingReplicas(
                        all.stream().filter(node -> !target.contains(node)).toList());
    }
}
