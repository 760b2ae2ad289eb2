package dev.varve.node.kafka.topics;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.node.util.KafkaIds;
import dev.varve.proto.metadata.ControllerReply;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsResponseData.DeletableTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/**
 * Deletes topics by name or by id. The controller is always given the id, so a retry cannot delete a newer topic of
 * the same name.
 */
public record DeleteTopicsHandler(ClusterState cluster, TopicCommands topics, boolean allowed)
        implements ApiHandler<DeleteTopicsRequestData> {
    private static final int FIRST_WITH_DISABLED_ERROR = 3;

    @Override
    public void handle(DeleteTopicsRequestData request, RequestContext context) {
        List<DeleteTopicState> asked = Stream.concat(
                        request.topicNames().stream().map(name -> new DeleteTopicState().setName(name)),
                        request.topics().stream())
                .toList();
        Set<DeleteTopicState> repeated = DuplicateEntries.among(asked.stream());
        List<CompletableFuture<DeletableTopicResult>> results = asked.stream()
                .distinct()
                .map(topic -> delete(topic, repeated.contains(topic), request.timeoutMs(), context))
                .toList();
        context.replyWhen(Futures.all(results).thenApply(all -> {
            DeleteTopicsResponseData response = new DeleteTopicsResponseData();
            all.forEach(response.responses()::add);
            return response;
        }));
    }

    private CompletableFuture<DeletableTopicResult> delete(
            DeleteTopicState asked, boolean repeated, int timeoutMs, RequestContext context) {
        boolean byId = !asked.topicId().equals(Uuid.ZERO_UUID);
        Errors unknown = byId ? Errors.UNKNOWN_TOPIC_ID : Errors.UNKNOWN_TOPIC_OR_PARTITION;
        Optional<TopicImage> topic = cluster.topic(asked.name() == null ? "" : asked.name(), asked.topicId());
        String name = topic.map(TopicImage::name).orElse(asked.name());
        Access access = context.access().unlimitedIfOnCluster(AclOperation.DELETE);
        // As in Kafka, deleting by name needs the Describe ACL and by id does not. Delete is checked only for a topic
        // that exists.
        if (name != null
                && ((!byId && !access.onTopic(AclOperation.DESCRIBE, name))
                        || (topic.isPresent() && !access.onTopic(AclOperation.DELETE, name)))) {
            return completedFuture(new DeletableTopicResult()
                    .setName(access.mayDescribe(ResourceType.TOPIC, name) ? name : asked.name())
                    .setTopicId(asked.topicId())
                    .setErrorCode(Errors.TOPIC_AUTHORIZATION_FAILED.code()));
        }
        CompletableFuture<ControllerReply> reply;
        if (!allowed) {
            reply = TopicCommands.refuse(
                    context.version() >= FIRST_WITH_DISABLED_ERROR
                            ? Errors.TOPIC_DELETION_DISABLED
                            : Errors.INVALID_REQUEST,
                    "delete.topic.enable is false.");
        } else if (repeated || byId == (asked.name() != null)) {
            reply = TopicCommands.refuse(Errors.INVALID_REQUEST, "Name each topic once, by its name or by its id.");
        } else {
            reply = topic.map(found -> topics.delete(found, timeoutMs))
                    .orElseGet(() -> TopicCommands.refuse(unknown, "The topic does not exist."));
        }
        return reply.thenApply(answer -> new DeletableTopicResult()
                .setName(name)
                .setTopicId(topic.map(found -> KafkaIds.toKafka(found.id())).orElse(asked.topicId()))
                .setErrorCode(
                        answer.getErrorCode() == Errors.UNKNOWN_TOPIC_ID.code()
                                ? unknown.code()
                                : (short) answer.getErrorCode())
                .setErrorMessage(TopicCommands.messageOf(answer)));
    }
}
