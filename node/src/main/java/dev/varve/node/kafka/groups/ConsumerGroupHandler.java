package dev.varve.node.kafka.groups;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.config.ConsumerGroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Text;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData.DescribedGroup;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/** ConsumerGroupHeartbeat and ConsumerGroupDescribe, the APIs of KIP-848. */
public record ConsumerGroupHandler(CoordinatorClient<GroupCoordinatorShard> groups, ConsumerGroupPolicy policy) {
    private static final int FIRST_WITH_OWN_MEMBER_ID = 1;
    private static final int LOWEST_EPOCH = -2;
    private static final int MAX_TOPIC_CHARS = 249;

    public void heartbeat(ConsumerGroupHeartbeatRequestData request, RequestContext context) {
        Access access = context.access();
        try {
            check(request, context);
        } catch (ApiException refusal) {
            context.reply(refused(refusal));
            return;
        }
        if (request.memberId().isEmpty()) {
            request.setMemberId(Uuid.randomUuid().toString());
        }
        var heartbeat = new GroupRequest.ConsumerHeartbeat(
                request,
                context.caller(),
                context.connection().openedAtMs(),
                topic -> access.mayDescribe(ResourceType.TOPIC, topic));
        var unused = groups.ask(request.groupId(), heartbeat)
                .exceptionally(ConsumerGroupHandler::refused)
                .thenAccept(context.onLoop(response -> {
                    if (response.errorCode() == Errors.NETWORK_EXCEPTION.code()) {
                        context.abort(""); // A client that still means it sends it again, over a new connection.
                    } else {
                        context.reply(response);
                    }
                }));
    }

    private static ConsumerGroupHeartbeatResponseData refused(Throwable refusal) {
        ApiError error = ApiError.fromThrowable(refusal);
        return new ConsumerGroupHeartbeatResponseData()
                .setErrorCode(error.error().code())
                .setErrorMessage(error.message());
    }

    private void check(ConsumerGroupHeartbeatRequestData request, RequestContext context) {
        List<String> topics = Objects.requireNonNullElse(request.subscribedTopicNames(), List.of());
        topics.forEach(topic -> context.access().require(AclOperation.DESCRIBE, ResourceType.TOPIC, topic));
        if (!groups.metadata().image().supports(FeatureLevel.CONSUMER_GROUPS)) {
            throw Errors.UNSUPPORTED_VERSION.exception(
                    "group.protocol=consumer needs feature level %d. Upgrade every node, and then run 'varve cluster upgrade'."
                            .formatted(FeatureLevel.CONSUMER_GROUPS.number()));
        }
        int epoch = request.memberEpoch();
        requireName("group id", request.groupId());
        requireName(
                "member id",
                request.memberId().isEmpty() && epoch == 0 && context.version() < FIRST_WITH_OWN_MEMBER_ID
                        ? null
                        : request.memberId());
        requireName("instance id", request.instanceId());
        requireName("rack", request.rackId());
        require(topics.stream().allMatch(topic -> topic.length() <= MAX_TOPIC_CHARS), "A topic's name is too long.");
        require(
                epoch >= LOWEST_EPOCH && request.rebalanceTimeoutMs() >= -1,
                "The member epoch or the rebalance timeout is invalid.");
        require(epoch != LOWEST_EPOCH || request.instanceId() != null, "Only a static member can leave for a while.");
        require(
                epoch != 0
                        || (request.rebalanceTimeoutMs() != -1
                                && (request.subscribedTopicNames() != null || request.subscribedTopicRegex() != null)
                                && request.topicPartitions() != null
                                && request.topicPartitions().isEmpty()),
                "A join must have a rebalance timeout, a subscription and an empty list of partitions.");
        if (request.serverAssignor() != null && !policy.assignors().contains(request.serverAssignor())) {
            throw Errors.UNSUPPORTED_ASSIGNOR.exception("There is no assignor %s. The assignors are: %s."
                    .formatted(Text.quote(request.serverAssignor()), String.join(", ", policy.assignors())));
        }
    }

    private static void requireName(String what, @Nullable String name) {
        if (name != null && (name.isBlank() || name.length() > ClientInfo.MAX_NAME_CHARS)) {
            throw Errors.INVALID_REQUEST.exception(
                    "The %s must have 1 to %d characters.".formatted(what, ClientInfo.MAX_NAME_CHARS));
        }
    }

    private static void require(boolean valid, String otherwise) {
        if (!valid) {
            throw Errors.INVALID_REQUEST.exception(otherwise);
        }
    }

    public void describe(ConsumerGroupDescribeRequestData request, RequestContext context) {
        DuplicateEntries.requireFew(request.groupIds().stream());
        context.replyWhen(Futures.all(request.groupIds().stream()
                        .map(id -> describe(id, request.includeAuthorizedOperations(), context.access())
                                .exceptionally(refusal -> new DescribedGroup()
                                        .setGroupId(id)
                                        .setErrorCode(
                                                Errors.forException(refusal).code())
                                        .setErrorMessage(
                                                ApiError.fromThrowable(refusal).message())))
                        .toList())
                .thenApply(all -> new ConsumerGroupDescribeResponseData().setGroups(all)));
    }

    /** Clients ask with DescribeGroups next if the group is not found. */
    private CompletableFuture<DescribedGroup> describe(String id, boolean withOperations, Access access) {
        if (!access.onGroup(AclOperation.DESCRIBE, id)) {
            return failedFuture(Errors.GROUP_AUTHORIZATION_FAILED.exception());
        }
        if (id.isEmpty()) {
            return failedFuture(Errors.INVALID_GROUP_ID.exception());
        }
        return groups.ask(id, new GroupRequest.DescribeConsumerGroup(id)).thenApply(found -> {
            DescribedGroup group = found.orElseThrow(() -> Errors.GROUP_ID_NOT_FOUND.exception(
                    "There is no group " + Text.quote(id) + " of the consumer protocol."));
            if (!group.members().stream()
                    .flatMap(member -> Stream.of(member.assignment(), member.targetAssignment()))
                    .flatMap(assignment -> assignment.topicPartitions().stream())
                    .map(topic -> topic.topicName())
                    .distinct()
                    .allMatch(topic -> access.mayDescribe(ResourceType.TOPIC, topic))) {
                throw Errors.TOPIC_AUTHORIZATION_FAILED.exception(
                        "The group reads topics that this user may not describe.");
            }
            return withOperations ? group.setAuthorizedOperations(access.operationsOn(ResourceType.GROUP, id)) : group;
        });
    }
}
