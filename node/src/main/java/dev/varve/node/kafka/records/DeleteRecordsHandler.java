package dev.varve.node.kafka.records;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.KafkaErrors;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.WriteMode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsPartitionResult;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsTopicResult;
import org.apache.kafka.common.protocol.Errors;

/** Handles DeleteRecords. Success means that a majority has the new log start offset on disk. */
public record DeleteRecordsHandler(ClusterState cluster) implements ApiHandler<DeleteRecordsRequestData> {
    @Override
    public void handle(DeleteRecordsRequestData request, RequestContext context) {
        DeleteRecordsResponseData response = new DeleteRecordsResponseData();
        List<CompletableFuture<Void>> deletions = new ArrayList<>();
        for (DeleteRecordsTopic topic : request.topics()) {
            DeleteRecordsTopicResult result = new DeleteRecordsTopicResult().setName(topic.name());
            response.topics().add(result);
            for (DeleteRecordsPartition asked : topic.partitions()) {
                DeleteRecordsPartitionResult answer = new DeleteRecordsPartitionResult()
                        .setPartitionIndex(asked.partitionIndex())
                        .setLowWatermark(-1);
                result.partitions().add(answer);
                deletions.add(deleteRecords(context.access(), topic.name(), asked, request.timeoutMs(), answer));
            }
        }
        context.replyWhen(Futures.all(deletions).thenApply(done -> response));
    }

    private CompletableFuture<Void> deleteRecords(
            Access access,
            String topic,
            DeleteRecordsPartition asked,
            int timeoutMs,
            DeleteRecordsPartitionResult answer) {
        ClusterState.Lookup found = cluster.authorizeAndFindLeader(
                access, AclOperation.DELETE, topic, Uuid.ZERO_UUID, asked.partitionIndex(), ClusterState.NO_EPOCH);
        ReplicaHandle replica = found.replica();
        if (replica == null || isOnlyCompacted(replica) || replica.config().mode() != WriteMode.CLIENTS) {
            answer.setErrorCode((replica == null ? found.error() : Errors.POLICY_VIOLATION).code());
            return completedFuture(null);
        }
        CompletableFuture<ReplicaResult<Long>> answered = new CompletableFuture<>();
        replica.send(new Request.RaiseLogStart(asked.offset(), timeoutMs, answered::complete));
        return answered.thenAccept(outcome -> {
            if (outcome instanceof ReplicaResult.Done<Long> done) {
                answer.setLowWatermark(done.value());
            } else if (outcome instanceof ReplicaResult.Refused<Long> refused) {
                answer.setErrorCode(KafkaErrors.of(refused.reason()).code());
            }
        });
    }

    private static boolean isOnlyCompacted(ReplicaHandle replica) {
        TopicSettings settings = new TopicSettings(replica.config().retentionSettings(), NodeDefaults.NONE);
        return settings.compacts() && !settings.deletes();
    }
}
