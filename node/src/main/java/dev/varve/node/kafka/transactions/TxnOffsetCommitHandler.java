package dev.varve.node.kafka.transactions;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.coordinator.group.CommittedOffset;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.coordinator.transaction.ProducerEpoch;
import dev.varve.node.coordinator.transaction.TransactionPartition;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.KafkaErrors;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.transaction.Enrolments;
import dev.varve.replication.replica.transaction.Enrolment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponsePartition;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** Writes a group's offsets as part of a transaction. */
public record TxnOffsetCommitHandler(
        ClusterState cluster,
        CoordinatorClient<GroupCoordinatorShard> groups,
        Enrolments enrolments,
        GroupPolicy policy)
        implements ApiHandler<TxnOffsetCommitRequestData> {
    private static final int FIRST_WITH_ABORTABLE = 4;
    private static final int FIRST_THAT_ENROLS = 5;
    private static final int FIRST_WITH_TOPIC_IDS = 6;

    @Override
    public void handle(TxnOffsetCommitRequestData request, RequestContext context) {
        context.access().require(AclOperation.READ, ResourceType.GROUP, request.groupId());
        TxnOffsetCommitResponseData response = new TxnOffsetCommitResponseData();
        Map<TopicPartition, CommittedOffset> offsets = new LinkedHashMap<>();
        List<TxnOffsetCommitResponsePartition> passed = new ArrayList<>();
        long nowMs = System.currentTimeMillis();
        for (TxnOffsetCommitRequestTopic asked : request.topics()) {
            TxnOffsetCommitResponseTopic answers =
                    new TxnOffsetCommitResponseTopic().setName(asked.name()).setTopicId(asked.topicId());
            response.topics().add(answers);
            Optional<TopicImage> topic = cluster.topic(asked.name(), asked.topicId());
            for (TxnOffsetCommitRequestPartition partition : asked.partitions()) {
                String metadata = Objects.requireNonNullElse(partition.committedMetadata(), "");
                Errors error = check(asked, topic, partition.partitionIndex(), metadata, context);
                var answer = new TxnOffsetCommitResponsePartition()
                        .setPartitionIndex(partition.partitionIndex())
                        .setErrorCode(error.code());
                answers.partitions().add(answer);
                if (error == Errors.NONE) {
                    passed.add(answer);
                    offsets.put(
                            new TopicPartition(topic.orElseThrow().name(), partition.partitionIndex()),
                            CommittedOffset.in(
                                    topic.get(),
                                    partition.committedOffset(),
                                    partition.committedLeaderEpoch(),
                                    metadata,
                                    nowMs));
                }
            }
        }
        context.replyWhen(commit(request, offsets, context).thenApply(error -> {
            passed.forEach(answer -> answer.setErrorCode(error.code()));
            return response;
        }));
    }

    private Errors check(
            TxnOffsetCommitRequestTopic asked,
            Optional<TopicImage> topic,
            int index,
            String metadata,
            RequestContext context) {
        if (topic.isEmpty() && context.version() >= FIRST_WITH_TOPIC_IDS) {
            return Errors.UNKNOWN_TOPIC_ID;
        }
        if (!context.access()
                .onTopic(AclOperation.READ, topic.map(TopicImage::name).orElse(asked.name()))) {
            return Errors.TOPIC_AUTHORIZATION_FAILED;
        }
        if (topic.filter(found -> found.hasPartition(index)).isEmpty()) {
            return Errors.UNKNOWN_TOPIC_OR_PARTITION;
        }
        return metadata.length() > policy.maxMetadataBytes() ? Errors.OFFSET_METADATA_TOO_LARGE : Errors.NONE;
    }

    private CompletableFuture<Errors> commit(
            TxnOffsetCommitRequestData request, Map<TopicPartition, CommittedOffset> offsets, RequestContext context) {
        TopicImage topic = cluster.image().topic(OffsetsTopic.NAME).orElse(null);
        if (offsets.isEmpty() || topic == null) {
            return completedFuture(Errors.NOT_COORDINATOR);
        }
        Enrolment enrolment = enrolments.of(
                request.transactionalId(),
                new ProducerEpoch(request.producerId(), request.producerEpoch()),
                context.version() >= FIRST_THAT_ENROLS,
                TransactionPartition.of(
                        topic,
                        CoordinatorTopic.partitionOf(request.groupId(), topic).index()));
        // Any other temporary error would make the client look for its group's coordinator again.
        return groups.ask(
                        request.groupId(),
                        new GroupRequest.CommitInTransaction(request, offsets, context.caller(), enrolment))
                .thenApply(refusal -> refusal.map(found -> KafkaErrors.of(
                                found.reason(),
                                context.version() >= FIRST_WITH_ABORTABLE,
                                Errors.COORDINATOR_LOAD_IN_PROGRESS))
                        .orElse(Errors.NONE))
                .exceptionally(Errors::forException);
    }
}
