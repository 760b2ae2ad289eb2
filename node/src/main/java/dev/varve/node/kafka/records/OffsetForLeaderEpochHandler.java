package dev.varve.node.kafka.records;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.replica.ReplicaStatus;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData.EpochEndOffset;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData.OffsetForLeaderTopicResult;
import org.apache.kafka.common.protocol.Errors;

/** Says where an epoch ends, so that a consumer can check its position after a failover. */
public record OffsetForLeaderEpochHandler(ClusterState cluster) implements ApiHandler<OffsetForLeaderEpochRequestData> {
    @Override
    public void handle(OffsetForLeaderEpochRequestData request, RequestContext context) {
        Access access = context.access().unlimitedIfOnCluster(AclOperation.CLUSTER_ACTION);
        OffsetForLeaderEpochResponseData response = new OffsetForLeaderEpochResponseData();
        for (OffsetForLeaderTopic topic : request.topics()) {
            response.topics()
                    .add(new OffsetForLeaderTopicResult()
                            .setTopic(topic.topic())
                            .setPartitions(topic.partitions().stream()
                                    .map(partition -> endOf(access, topic.topic(), partition))
                                    .toList()));
        }
        context.reply(response);
    }

    private EpochEndOffset endOf(Access access, String topic, OffsetForLeaderPartition asked) {
        ClusterState.Lookup found = cluster.authorizeAndFindLeader(
                access, AclOperation.DESCRIBE, topic, Uuid.ZERO_UUID, asked.partition(), asked.currentLeaderEpoch());
        EpochEndOffset answer = new EpochEndOffset()
                .setPartition(asked.partition())
                .setErrorCode(found.error().code());
        ReplicaStatus status = found.status();
        if (found.error() != Errors.NONE || asked.leaderEpoch() < 0 || asked.leaderEpoch() > status.epoch()) {
            return answer;
        }
        OffsetAndEpoch end = status.epochHistory().endOf(asked.leaderEpoch(), status.endOffset());
        return end.equals(OffsetAndEpoch.NONE)
                ? answer.setLeaderEpoch(asked.leaderEpoch()).setEndOffset(status.logStart())
                : answer.setLeaderEpoch(end.epoch()).setEndOffset(end.offset());
    }
}
