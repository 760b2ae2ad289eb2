package dev.varve.node.kafka.cluster;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Polling;
import dev.varve.proto.admin.NodeCall;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.LeaderAnnouncement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ElectLeadersResponseData;
import org.apache.kafka.common.message.ElectLeadersResponseData.PartitionResult;
import org.apache.kafka.common.message.ElectLeadersResponseData.ReplicaElectionResult;
import org.apache.kafka.common.protocol.Errors;

/**
 * Handles ElectLeaders: asks each leader to transfer leadership to the preferred replica, and waits until it has. No
 * election is ever unclean.
 */
public record ElectLeadersHandler(ClusterState cluster, RpcClient peers)
        implements ApiHandler<ElectLeadersRequestData> {
    private static final byte PREFERRED = 0;
    private static final long MAX_WAIT_MS = 10_000;
    private static final long POLL_MS = 10;

    private record Move(PartitionId partition, int from, int to, PartitionResult result) {}

    @Override
    public void handle(ElectLeadersRequestData request, RequestContext context) {
        MetadataImage image = cluster.image();
        Map<String, List<Integer>> asked = new LinkedHashMap<>();
        if (request.topicPartitions() == null) {
            image.topics()
                    .forEach((name, topic) -> asked.put(
                            name,
                            IntStream.range(0, topic.partitions().size())
                                    .boxed()
                                    .toList()));
        } else {
            request.topicPartitions().forEach(topic -> asked.put(topic.topic(), topic.partitions()));
        }
        ElectLeadersResponseData response = new ElectLeadersResponseData();
        List<Move> moves = new ArrayList<>();
        asked.forEach((name, partitions) -> {
            ReplicaElectionResult results = new ReplicaElectionResult().setTopic(name);
            response.replicaElectionResults().add(results);
            for (int index : partitions) {
                PartitionResult result =
                        new PartitionResult().setPartitionId(index).setErrorMessage(null);
                Errors error = image.topic(name)
                        .filter(topic -> topic.hasPartition(index))
                        .map(topic -> plan(topic, index, request.electionType() == PREFERRED, result, moves))
                        .orElse(Errors.UNKNOWN_TOPIC_OR_PARTITION);
                if (error != Errors.ELECTION_NOT_NEEDED || request.topicPartitions() != null) {
                    results.partitionResult().add(result.setErrorCode(error.code()));
                }
            }
        });
        moves.stream()
                .collect(groupingBy(Move::from, Collectors.mapping(Move::partition, toList())))
                .forEach(this::requestTransfer);
        context.replyWhen(Polling.until(
                        () -> {
                            moves.removeIf(this::isDone);
                            return moves.isEmpty();
                        },
                        POLL_MS,
                        Math.min(request.timeoutMs(), MAX_WAIT_MS))
                .thenApply(all -> {
                    moves.forEach(move -> move.result().setErrorCode(Errors.PREFERRED_LEADER_NOT_AVAILABLE.code()));
                    return response;
                }));
    }

    private Errors plan(TopicImage topic, int index, boolean preferred, PartitionResult result, List<Move> moves) {
        Optional<LeaderAnnouncement> announcement = cluster.leaders().leaderOf(topic.partitionId(index));
        int first = topic.nodesOf(index).get(0);
        if (announcement.isPresent()
                && (!preferred || announcement.get().leader().nodeId() == first)) {
            return Errors.ELECTION_NOT_NEEDED;
        }
        if (announcement.isEmpty() || !announcement.get().inSyncNodes().contains(first)) {
            return preferred ? Errors.PREFERRED_LEADER_NOT_AVAILABLE : Errors.ELIGIBLE_LEADERS_NOT_AVAILABLE;
        }
        moves.add(new Move(topic.partitionId(index), announcement.get().leader().nodeId(), first, result));
        return Errors.NONE;
    }

    private void requestTransfer(int nodeId, List<PartitionId> partitions) {
        if (nodeId == cluster.self().getNodeId()) {
            partitions.forEach(cluster.replicas()::yieldToPreferred);
        } else {
            // If the call is lost, the request times out.
            var unused = peers.call(
                    nodeId,
                    RpcMethods.TRANSFER_LEADERSHIP,
                    NodeCall.Partitions.newBuilder()
                            .addAllPartitions(
                                    partitions.stream().map(Protos::toProto).toList())
                            .build());
        }
    }

    private boolean isDone(Move move) {
        return cluster.leaders()
                .leaderOf(move.partition())
                .filter(announcement -> announcement.leader().nodeId() == move.to())
                .isPresent();
    }
}
