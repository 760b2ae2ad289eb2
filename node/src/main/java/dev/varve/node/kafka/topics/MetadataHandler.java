package dev.varve.node.kafka.topics;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.controller.TopicNames;
import dev.varve.node.kafka.common.ClusterState;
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
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/**
 * Handles Metadata. Topics come from the metadata image, and leaders from the nodes' announcements. It creates topics
 * on first use.
 */
public record MetadataHandler(ClusterState cluster, TopicCommands topics, boolean autoCreate)
        implements ApiHandler<MetadataRequestData> {
    private static final int CREATE_TIMEOUT_MS = 5000;
    private static final int FIRST_WITH_LOOKUP_BY_ID = 12;

    @Override
    public void handle(MetadataRequestData request, RequestContext context) {
        Access access = context.access();
        if (request.topics() == null || (request.topics().isEmpty() && context.version() == 0)) {
            context.reply(response(
                    request,
                    context,
                    cluster.image().topics().values().stream()
                            .filter(topic -> access.mayDescribe(ResourceType.TOPIC, topic.name()))
                            .map(this::describe)
                            .toList()));
            return;
        }
        if (context.version() < FIRST_WITH_LOOKUP_BY_ID
                && request.topics().stream()
                        .anyMatch(topic ->
                                topic.name() == null || !topic.topicId().equals(Uuid.ZERO_UUID))) {
            throw new InvalidRequestException("Metadata finds topics by id only from version 12");
        }
        boolean mayCreate = autoCreate && request.allowAutoTopicCreation();
        List<CompletableFuture<MetadataResponseTopic>> answers = request.topics().stream()
                .distinct()
                .map(topic -> find(topic, mayCreate, access))
                .toList();
        context.replyWhen(Futures.all(answers).thenApply(found -> response(request, context, found)));
    }

    private CompletableFuture<MetadataResponseTopic> find(
            MetadataRequestTopic asked, boolean mayCreate, Access access) {
        String name = asked.name() == null ? "" : asked.name();
        Optional<TopicImage> topic = cluster.topic(name, asked.topicId());
        boolean byId = !asked.topicId().equals(Uuid.ZERO_UUID);
        if ((topic.isPresent() || !byId)
                && !access.onTopic(
                        AclOperation.DESCRIBE, topic.map(TopicImage::name).orElse(name))) {
            return completedFuture(failed(name, Errors.TOPIC_AUTHORIZATION_FAILED)
                    .setName(byId ? null : name)
                    .setTopicId(asked.topicId()));
        }
        if (topic.isPresent()) {
            return completedFuture(describe(topic.get()));
        }
        if (byId) {
            return completedFuture(
                    failed(name, Errors.UNKNOWN_TOPIC_ID).setName(null).setTopicId(asked.topicId()));
        }
        if (!TopicNames.isLegal(name)) {
            return completedFuture(failed(name, Errors.INVALID_TOPIC_EXCEPTION));
        }
        if (!mayCreate || TopicNames.isReserved(name)) {
            return completedFuture(failed(name, Errors.UNKNOWN_TOPIC_OR_PARTITION));
        }
        if (!access.mayCreate(name)) {
            return completedFuture(failed(name, Errors.TOPIC_AUTHORIZATION_FAILED));
        }
        return topics.create(topics.withDefaults(name, -1, -1).build(), false, CREATE_TIMEOUT_MS)
                .thenApply(reply -> cluster.image()
                        .topic(name)
                        .map(this::describe)
                        .orElseGet(() -> failed(name, whyNotCreated(reply))));
    }

    private static Errors whyNotCreated(ControllerReply reply) {
        Errors error = Errors.forCode((short) reply.getErrorCode());
        return switch (error) {
            case INVALID_TOPIC_EXCEPTION, INVALID_REPLICATION_FACTOR -> error;
            default -> Errors.UNKNOWN_TOPIC_OR_PARTITION;
        };
    }

    private static MetadataResponseTopic failed(String name, Errors error) {
        return new MetadataResponseTopic().setName(name).setErrorCode(error.code());
    }

    private MetadataResponseTopic describe(TopicImage topic) {
        return new MetadataResponseTopic()
                .setName(topic.name())
                .setTopicId(KafkaIds.toKafka(topic.id()))
                .setIsInternal(TopicNames.isReserved(topic.name()))
                .setPartitions(IntStream.range(0, topic.partitions().size())
                        .mapToObj(index -> describe(topic, index))
                        .toList());
    }

    MetadataResponsePartition describe(TopicImage topic, int index) {
        List<Integer> nodes = topic.nodesOf(index);
        MetadataResponsePartition partition = new MetadataResponsePartition()
                .setPartitionIndex(index)
                .setReplicaNodes(nodes)
                .setOfflineReplicas(
                        nodes.stream().filter(node -> !cluster.isListed(node)).toList());
        return cluster.indirectLeaders()
                .leaderOf(topic.partitionId(index))
                .map(announcement -> partition
                        .setLeaderId(announcement.leader().nodeId())
                        .setLeaderEpoch(announcement.epoch())
                        .setIsrNodes(announcement.inSyncNodes()))
                .orElseGet(() -> partition.setLeaderId(-1).setErrorCode(Errors.LEADER_NOT_AVAILABLE.code()));
    }

    private MetadataResponseData response(
            MetadataRequestData request, RequestContext context, List<MetadataResponseTopic> found) {
        MetadataResponseData response = new MetadataResponseData()
                .setClusterId(cluster.clusterId())
                .setControllerId(cluster.controllerId(context.connection().listener()));
        for (ClusterState.Broker broker : cluster.brokers(context.connection().listener())) {
            if (cluster.isListed(broker.id())) {
                response.brokers()
                        .add(new MetadataResponseBroker()
                                .setNodeId(broker.id())
                                .setHost(broker.host())
                                .setPort(broker.port())
                                .setRack(broker.rack()));
            }
        }
        for (MetadataResponseTopic topic : found) {
            if (request.includeTopicAuthorizedOperations() && topic.name() != null) {
                topic.setTopicAuthorizedOperations(context.access().operationsOn(ResourceType.TOPIC, topic.name()));
            }
            // A client must be able to reach every leader that it is told of.
            topic.partitions().stream()
                    .filter(partition ->
                            partition.leaderId() >= 0 && response.brokers().find(partition.leaderId()) == null)
                    .forEach(partition -> partition.setLeaderId(-1).setErrorCode(Errors.LEADER_NOT_AVAILABLE.code()));
            response.topics().add(topic);
        }
        if (request.includeClusterAuthorizedOperations()) {
            response.setClusterAuthorizedOperations(
                    context.access().operationsOn(ResourceType.CLUSTER, Access.CLUSTER));
        }
        return response;
    }
}
