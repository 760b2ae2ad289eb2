package dev.varve.node.kafka.transactions;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.coordinator.transaction.ProducerEpoch;
import dev.varve.node.coordinator.transaction.TransactionChange;
import dev.varve.node.coordinator.transaction.TransactionPartition;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.CoordinatorTopicCreator;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.replication.replica.WriteMode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddOffsetsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnPartitionResult;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnTopicResult;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** AddPartitionsToTxn, AddOffsetsToTxn and EndTxn. */
public record TransactionHandler(
        ClusterState cluster, ProducerRequests requests, CoordinatorTopicCreator offsetsTopic) {
    private static final int FIRST_WITH_FENCED = 2;
    private static final int FIRST_END_WITH_BUMP = 5;

    /** As in Kafka, if any partition is refused, none is added. */
    public void addPartitions(AddPartitionsToTxnRequestData request, RequestContext context) {
        MetadataImage image = cluster.image();
        Map<TopicPartition, Errors> refused = new HashMap<>();
        List<TransactionPartition> partitions = new ArrayList<>();
        for (AddPartitionsToTxnTopic asked : request.v3AndBelowTopics()) {
            boolean allowed =
                    !Topic.isInternal(asked.name()) && context.access().onTopic(AclOperation.WRITE, asked.name());
            for (int index : asked.partitions()) {
                Optional<TopicImage> topic = image.topic(asked.name()).filter(found -> found.hasPartition(index));
                if (allowed && topic.isPresent() && topic.get().mode() != WriteMode.CLIENTS) {
                    // A transaction's marker would take an offset that is the source's. Clients retry the second error.
                    refused.put(
                            new TopicPartition(asked.name(), index),
                            topic.get().mode() == WriteMode.COPYING
                                    ? Errors.POLICY_VIOLATION
                                    : Errors.UNKNOWN_TOPIC_OR_PARTITION);
                } else if (allowed && topic.isPresent()) {
                    partitions.add(TransactionPartition.of(topic.get(), index));
                } else {
                    refused.put(
                            new TopicPartition(asked.name(), index),
                            allowed ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.TOPIC_AUTHORIZATION_FAILED);
                }
            }
        }
        if (!refused.isEmpty()) {
            context.reply(added(
                    request,
                    partition -> refused.getOrDefault(partition, Errors.OPERATION_NOT_ATTEMPTED)
                            .code()));
            return;
        }
        ProducerEpoch producer = new ProducerEpoch(request.v3AndBelowProducerId(), request.v3AndBelowProducerEpoch());
        context.replyWhen(add(request.v3AndBelowTransactionalId(), producer, partitions, context)
                .thenApply(error -> added(request, partition -> error)));
    }

    private static AddPartitionsToTxnResponseData added(
            AddPartitionsToTxnRequestData request, Function<TopicPartition, Short> errors) {
        AddPartitionsToTxnResponseData response = new AddPartitionsToTxnResponseData();
        for (AddPartitionsToTxnTopic asked : request.v3AndBelowTopics()) {
            AddPartitionsToTxnTopicResult topic = new AddPartitionsToTxnTopicResult().setName(asked.name());
            response.resultsByTopicV3AndBelow().add(topic);
            asked.partitions().stream()
                    .distinct()
                    .forEach(index -> topic.resultsByPartition()
                            .add(new AddPartitionsToTxnPartitionResult()
                                    .setPartitionIndex(index)
                                    .setPartitionErrorCode(errors.apply(new TopicPartition(asked.name(), index)))));
        }
        return response;
    }

    /** The producer may be the first client of the cluster to need the offsets topic. */
    public void addOffsets(AddOffsetsToTxnRequestData request, RequestContext context) {
        context.access().require(AclOperation.READ, ResourceType.GROUP, request.groupId());
        ProducerEpoch producer = new ProducerEpoch(request.producerId(), request.producerEpoch());
        context.replyWhen(offsetsTopic
                .create()
                .thenCompose(created -> offsetsTopic
                        .find()
                        .map(topic -> TransactionPartition.of(
                                topic,
                                CoordinatorTopic.partitionOf(request.groupId(), topic)
                                        .index()))
                        .map(partition -> add(request.transactionalId(), producer, List.of(partition), context))
                        .orElse(completedFuture(Errors.COORDINATOR_NOT_AVAILABLE.code())))
                .thenApply(error -> new AddOffsetsToTxnResponseData().setErrorCode(error)));
    }

    private CompletableFuture<Short> add(
            String transactionalId,
            ProducerEpoch producer,
            List<TransactionPartition> partitions,
            RequestContext context) {
        return requests.send(spareId -> new TransactionChange.AddPartitions(
                        transactionalId,
                        producer,
                        partitions,
                        context.connection().openedAtMs()))
                .thenApply(outcome -> outcome.errorCode(context.version() >= FIRST_WITH_FENCED));
    }

    public void end(EndTxnRequestData request, RequestContext context) {
        ProducerEpoch producer = new ProducerEpoch(request.producerId(), request.producerEpoch());
        context.when(
                requests.send(spareId -> context.version() >= FIRST_END_WITH_BUMP
                        ? new TransactionChange.EndWithBump(
                                request.transactionalId(), producer, request.committed(), spareId)
                        : new TransactionChange.EndInSameEpoch(
                                request.transactionalId(),
                                producer,
                                request.committed(),
                                context.connection().openedAtMs())),
                outcome -> {
                    if (outcome.error() == Errors.NETWORK_EXCEPTION) {
                        // The request may be a late one. A client that still means it sends it again, over a new
                        // connection.
                        context.abort("");
                        return;
                    }
                    context.reply(new EndTxnResponseData()
                            .setErrorCode(outcome.errorCode(context.version() >= FIRST_WITH_FENCED))
                            .setProducerId(outcome.producer().producerId())
                            .setProducerEpoch(outcome.producer().epoch()));
                });
    }
}
