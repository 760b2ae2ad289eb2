package dev.varve.node.kafka.records;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.controller.TopicNames;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.storage.producer.KnownProducer;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.DescribeProducersResponseData.PartitionResponse;
import org.apache.kafka.common.message.DescribeProducersResponseData.ProducerState;
import org.apache.kafka.common.message.DescribeProducersResponseData.TopicResponse;
import org.apache.kafka.common.protocol.Errors;

/** Lists the producers that this node's replicas remember, with their open transactions. Followers answer too. */
public record DescribeProducersHandler(ClusterState cluster) implements ApiHandler<DescribeProducersRequestData> {
    @Override
    public void handle(DescribeProducersRequestData request, RequestContext context) {
        DuplicateEntries.requireFew(request.topics().stream()
                .flatMap(topic ->
                        topic.partitionIndexes().stream().map(index -> new TopicPartition(topic.name(), index))));
        List<CompletableFuture<TopicResponse>> topics = request.topics().stream()
                .map(topic -> Futures.all(topic.partitionIndexes().stream()
                                .map(index -> describe(context.access(), topic.name(), index))
                                .toList())
                        .thenApply(partitions ->
                                new TopicResponse().setName(topic.name()).setPartitions(partitions)))
                .toList();
        context.replyWhen(Futures.all(topics).thenApply(all -> new DescribeProducersResponseData().setTopics(all)));
    }

    private CompletableFuture<PartitionResponse> describe(Access access, String name, int index) {
        PartitionResponse answer = new PartitionResponse().setPartitionIndex(index);
        if (!access.onTopic(AclOperation.READ, name)) {
            return completedFuture(answer.setErrorCode(Errors.TOPIC_AUTHORIZATION_FAILED.code()));
        }
        Optional<TopicImage> topic = cluster.image().topic(name).filter(found -> found.hasPartition(index));
        ReplicaHandle replica = topic.map(found -> cluster.replicas().find(found.partitionId(index)))
                .orElse(null);
        if (replica == null) {
            Errors error = topic.isPresent()
                    ? Errors.NOT_LEADER_OR_FOLLOWER
                    : TopicNames.isLegal(name) ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.INVALID_TOPIC_EXCEPTION;
            return completedFuture(answer.setErrorCode(error.code()));
        }
        CompletableFuture<ReplicaResult<List<KnownProducer>>> answered = new CompletableFuture<>();
        replica.send(new Request.ListProducers(answered::complete));
        return answered.thenApply(outcome -> outcome instanceof ReplicaResult.Done<List<KnownProducer>> done
                ? answer.setActiveProducers(done.value().stream()
                        .map(producer -> new ProducerState()
                                .setProducerId(producer.id())
                                .setProducerEpoch(producer.epoch())
                                .setLastSequence(producer.lastSequence())
                                .setLastTimestamp(producer.lastTimestamp())
                                .setCoordinatorEpoch(producer.coordinatorEpoch())
                                .setCurrentTxnStartOffset(producer.transactionStart()))
                        .toList())
                : answer.setErrorCode(Errors.NOT_LEADER_OR_FOLLOWER.code()));
    }
}
