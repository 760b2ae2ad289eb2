package dev.varve.node.kafka.topics;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.proto.metadata.ControllerReply;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsAssignment;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.protocol.Errors;

/** Adds partitions to topics. */
public record CreatePartitionsHandler(ClusterState cluster, TopicCommands topics)
        implements ApiHandler<CreatePartitionsRequestData> {
    @Override
    public void handle(CreatePartitionsRequestData request, RequestContext context) {
        Set<String> repeated = DuplicateEntries.among(request.topics().stream().map(CreatePartitionsTopic::name));
        Set<String> answered = new HashSet<>();
        List<CompletableFuture<CreatePartitionsTopicResult>> results = request.topics().stream()
                .filter(topic -> answered.add(topic.name()))
                .map(topic -> add(topic, repeated.contains(topic.name()), request, context.access())
                        .thenApply(reply -> new CreatePartitionsTopicResult()
                                .setName(topic.name())
                                .setErrorCode((short) reply.getErrorCode())
                                .setErrorMessage(TopicCommands.messageOf(reply))))
                .toList();
        context.replyWhen(Futures.all(results).thenApply(all -> new CreatePartitionsResponseData().setResults(all)));
    }

    private CompletableFuture<ControllerReply> add(
            CreatePartitionsTopic asked, boolean repeated, CreatePartitionsRequestData request, Access access) {
        if (!access.onTopic(AclOperation.ALTER, asked.name())) {
            return TopicCommands.refuse(Errors.TOPIC_AUTHORIZATION_FAILED, Errors.TOPIC_AUTHORIZATION_FAILED.message());
        }
        if (repeated) {
            return TopicCommands.refuse(Errors.INVALID_REQUEST, "The request names this topic twice.");
        }
        List<List<Integer>> placement = asked.assignments() == null
                ? List.of()
                : asked.assignments().stream()
                        .map(CreatePartitionsAssignment::brokerIds)
                        .toList();
        return cluster.image()
                .topic(asked.name())
                .map(topic -> topics.addPartitions(
                        topic, asked.count(), placement, request.validateOnly(), request.timeoutMs()))
                .orElseGet(() -> TopicCommands.refuse(Errors.UNKNOWN_TOPIC_OR_PARTITION, "The topic does not exist."));
    }
}
