package dev.varve.node.kafka.records;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.KafkaErrors;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.segment.TimedOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsTopicResponse;
import org.apache.kafka.common.protocol.Errors;

/** Finds offsets by time, and the two ends of the committed log. */
public record ListOffsetsHandler(ClusterState cluster) implements ApiHandler<ListOffsetsRequestData> {
    private static final long LATEST = -1;
    private static final long EARLIEST = -2;
    private static final long MAX_TIMESTAMP = -3;
    private static final long EARLIEST_LOCAL = -4;

    /** The first version for each special timestamp. The last two ask about tiered storage, and find nothing. */
    private static final Map<Long, Integer> SINCE_VERSION =
            Map.of(LATEST, 0, EARLIEST, 0, MAX_TIMESTAMP, 7, EARLIEST_LOCAL, 8, -5L, 9, -6L, 11);

    private static final int FIRST_WITH_EPOCH = 4;

    @Override
    public void handle(ListOffsetsRequestData request, RequestContext context) {
        Set<TopicPartition> repeated = DuplicateEntries.among(request.topics().stream()
                .flatMap(topic -> topic.partitions().stream()
                        .map(partition -> new TopicPartition(topic.name(), partition.partitionIndex()))));
        ListOffsetsResponseData response = new ListOffsetsResponseData();
        List<CompletableFuture<?>> searches = new ArrayList<>();
        for (ListOffsetsTopic topic : request.topics()) {
            ListOffsetsTopicResponse topicResponse = new ListOffsetsTopicResponse().setName(topic.name());
            response.topics().add(topicResponse);
            for (ListOffsetsPartition asked : topic.partitions()) {
                ListOffsetsPartitionResponse answer =
                        new ListOffsetsPartitionResponse().setPartitionIndex(asked.partitionIndex());
                topicResponse.partitions().add(answer);
                if (repeated.contains(new TopicPartition(topic.name(), asked.partitionIndex()))) {
                    answer.setErrorCode(Errors.INVALID_REQUEST.code());
                } else if (asked.timestamp() < 0
                        && context.version() < SINCE_VERSION.getOrDefault(asked.timestamp(), Integer.MAX_VALUE)) {
                    answer.setErrorCode(Errors.UNSUPPORTED_VERSION.code());
                } else {
                    searches.add(find(
                                    context.access(),
                                    topic.name(),
                                    asked,
                                    request.isolationLevel() == IsolationLevel.READ_COMMITTED.id())
                            .thenAccept(found -> fill(answer, found, context.version())));
                }
            }
        }
        context.replyWhen(CompletableFuture.allOf(searches.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> response));
    }

    private record Found(Errors error, Optional<TimedOffset> record) {}

    private CompletableFuture<Found> find(Access access, String topic, ListOffsetsPartition asked, boolean stableOnly) {
        ClusterState.Lookup lookup = cluster.authorizeAndFindLeader(
                        access,
                        AclOperation.DESCRIBE,
                        topic,
                        Uuid.ZERO_UUID,
                        asked.partitionIndex(),
                        asked.currentLeaderEpoch())
                .forReading(stableOnly);
        ReplicaStatus status = lookup.status();
        long timestamp = asked.timestamp();
        if (lookup.replica() == null || timestamp < EARLIEST_LOCAL) {
            return completedFuture(new Found(lookup.error(), Optional.empty()));
        }
        if (timestamp < 0 && timestamp != MAX_TIMESTAMP) {
            long offset = timestamp == LATEST ? status.readableEnd(stableOnly) : status.logStart();
            return completedFuture(new Found(
                    Errors.NONE,
                    Optional.of(new TimedOffset(
                            offset, Batch.NO_TIMESTAMP, status.epochHistory().epochAt(offset)))));
        }
        CompletableFuture<Found> found = new CompletableFuture<>();
        lookup.replica()
                .send(new Request.FindByTime(
                        timestamp == MAX_TIMESTAMP ? OptionalLong.empty() : OptionalLong.of(timestamp),
                        stableOnly,
                        outcome -> {
                            if (outcome instanceof ReplicaResult.Done<Optional<TimedOffset>> done) {
                                found.complete(new Found(Errors.NONE, done.value()));
                            } else if (outcome instanceof ReplicaResult.Refused<Optional<TimedOffset>> refused) {
                                found.complete(new Found(KafkaErrors.of(refused.reason()), Optional.empty()));
                            }
                        }));
        return found;
    }

    private static void fill(ListOffsetsPartitionResponse answer, Found found, short version) {
        answer.setErrorCode(found.error().code());
        found.record()
                .ifPresent(record -> answer.setOffset(record.offset())
                        .setTimestamp(record.timestamp())
                        .setLeaderEpoch(version >= FIRST_WITH_EPOCH ? record.leaderEpoch() : ClusterState.NO_EPOCH));
    }
}
