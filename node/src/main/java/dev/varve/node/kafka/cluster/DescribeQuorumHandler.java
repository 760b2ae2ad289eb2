package dev.varve.node.kafka.cluster;

import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.disk.MetaProperties;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.proto.common.Endpoint;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.PartitionName;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ReplicaId;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.DescribeQuorumRequestData;
import org.apache.kafka.common.message.DescribeQuorumResponseData;
import org.apache.kafka.common.message.DescribeQuorumResponseData.ReplicaState;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DescribeQuorumRequest;
import org.jspecify.annotations.Nullable;

/**
 * Describes the metadata's voters and learners. Followers do not fetch in Varve, so each node is asked for its own log
 * end, and its timestamps are the time of the answer. All is -1 for a voter that does not answer.
 */
public record DescribeQuorumHandler(ClusterAdmin clusterAdmin) implements ApiHandler<DescribeQuorumRequestData> {
    private static final long UNKNOWN = -1;
    private static final int FIRST_VERSION_WITH_ENDPOINTS = 2;

    @Override
    public void handle(DescribeQuorumRequestData request, RequestContext context) {
        if (!request.equals(
                DescribeQuorumRequest.singletonRequest(new TopicPartition(PartitionId.METADATA_TOPIC, 0)))) {
            context.reply(
                    DescribeQuorumRequest.getPartitionLevelErrorResponse(request, Errors.UNKNOWN_TOPIC_OR_PARTITION));
            return;
        }
        boolean withEndpoints = context.version() >= FIRST_VERSION_WITH_ENDPOINTS;
        StatusRequest ofMetadata = StatusRequest.newBuilder()
                .setPartition(PartitionName.newBuilder().setTopic(PartitionId.METADATA_TOPIC))
                .build();
        context.replyWhen(clusterAdmin
                .status(ofMetadata)
                .thenApply(status -> describe(status, withEndpoints)
                        .orElseGet(() -> DescribeQuorumRequest.getPartitionLevelErrorResponse(
                                request, Errors.NOT_LEADER_OR_FOLLOWER))));
    }

    /** Empty if no leader has answered. */
    private static Optional<DescribeQuorumResponseData> describe(ClusterStatus status, boolean withEndpoints) {
        Map<ReplicaId, ReplicaHealth> running = new LinkedHashMap<>();
        for (NodeHealth node : status.getNodesList()) {
            node.getReplicasList().stream()
                    .filter(replica -> replica.getProblem().isEmpty())
                    .forEach(replica ->
                            running.put(new ReplicaId(node.getNode().getNodeId(), replica.getReplicaId()), replica));
        }
        PartitionHealth metadata = status.getPartitions(0);
        ReplicaHealth leader = running.keySet().stream()
                .filter(replica -> metadata.hasLeader() && replica.nodeId() == metadata.getLeader())
                .findFirst()
                .map(running::get)
                .orElse(null);
        if (leader == null) {
            return Optional.empty();
        }
        List<ReplicaId> voters = Protos.fromProto(leader.getLastLeaderChange()).voters().stream()
                .sorted(Comparator.comparingInt(ReplicaId::nodeId))
                .toList();
        var partition = new DescribeQuorumResponseData.PartitionData()
                .setErrorMessage(null)
                .setLeaderId(metadata.getLeader())
                .setLeaderEpoch(leader.getTerm())
                .setHighWatermark(leader.hasCommitOffset() ? leader.getCommitOffset() : UNKNOWN);
        long nowMs = System.currentTimeMillis();
        Stream.concat(voters.stream(), running.keySet().stream()).distinct().forEach(replica -> {
            ReplicaState state = stateOf(replica, running.get(replica), leader, nowMs);
            if (withEndpoints) {
                state.setReplicaDirectoryId(MetaProperties.directoryIdOf(replica));
            }
            (voters.contains(replica) ? partition.currentVoters() : partition.observers()).add(state);
        });
        DescribeQuorumResponseData response = new DescribeQuorumResponseData().setErrorMessage(null);
        response.topics()
                .add(new DescribeQuorumResponseData.TopicData()
                        .setTopicName(PartitionId.METADATA_TOPIC)
                        .setPartitions(List.of(partition)));
        status.getNodesList().stream()
                .map(NodeHealth::getNode)
                .filter(node -> withEndpoints && voters.stream().anyMatch(voter -> voter.nodeId() == node.getNodeId()))
                .forEach(node -> response.nodes().add(endpointOf(node)));
        return Optional.of(response);
    }

    private static ReplicaState stateOf(
            ReplicaId replica, @Nullable ReplicaHealth health, ReplicaHealth leader, long nowMs) {
        ReplicaState state = new ReplicaState().setReplicaId(replica.nodeId());
        if (health == null) {
            return state.setLogEndOffset(UNKNOWN).setLastFetchTimestamp(UNKNOWN).setLastCaughtUpTimestamp(UNKNOWN);
        }
        boolean follows = health.getLastLeaderChange().equals(leader.getLastLeaderChange());
        return state.setLogEndOffset(health.getEndOffset())
                .setLastFetchTimestamp(follows ? nowMs : UNKNOWN)
                .setLastCaughtUpTimestamp(follows && health.getEndOffset() >= leader.getEndOffset() ? nowMs : UNKNOWN);
    }

    private static DescribeQuorumResponseData.Node endpointOf(NodeInfo node) {
        var described = new DescribeQuorumResponseData.Node().setNodeId(node.getNodeId());
        if (node.hasPeerEndpoint()) {
            Endpoint endpoint = node.getPeerEndpoint();
            described
                    .listeners()
                    .add(new DescribeQuorumResponseData.Listener()
                            .setName(endpoint.getListener())
                            .setHost(endpoint.getHost())
                            .setPort(endpoint.getPort()));
        }
        return described;
    }
}
