package dev.varve.node.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.cluster.NodeMaintenance;
import dev.varve.node.coordinator.group.GroupListings;
import dev.varve.node.management.Membership;
import dev.varve.node.metadata.MetadataCatchUp;
import dev.varve.node.metrics.ReplicaStatsCollector;
import dev.varve.proto.admin.NodeCall;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.NodeStats;
import dev.varve.replication.Protos;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** The questions that nodes put to each other over the peer link. */
public record PeerRpcHandler(
        NodeMaintenance.Services node,
        Membership membership,
        ClusterAdmin clusterAdmin,
        ReplicaStatsCollector nodeStats,
        GroupListings groups) {
    public CompletionStage<ByteString> answer(ByteString request) {
        NodeCall call = Protos.parse(NodeCall.parser(), request);
        return switch (call.getKindCase()) {
            case MEMBER_LIST -> completedFuture(membership.memberList().toByteString());
            case IMAGE_PROGRESS ->
                completedFuture(MetadataCatchUp.answer(call, node.metadata()).toByteString());
            case LEADERS_OF ->
                completedFuture(node.leaders()
                        .leaderReportOf(call.getLeadersOf().getIdsList())
                        .toByteString());
            case HAND_OVER -> {
                call.getHandOver()
                        .getPartitionsList()
                        .forEach(partition -> node.replicas().yieldToPreferred(Protos.fromProto(partition)));
                yield completedFuture(ByteString.EMPTY);
            }
            case HEALTH ->
                CompletableFuture.supplyAsync(
                        () -> clusterAdmin.health(call.getHealth()).toByteString());
            case UNSAFE_RECOVERY ->
                clusterAdmin.recoverUnsafelyHere(call.getUnsafeRecovery()).thenApply(ByteString::copyFromUtf8);
            case NODE_STATS -> nodeStats.take(call.getNodeStats()).thenApply(NodeStats::toByteString);
            case LIST_GROUPS -> groups.list(call.getListGroups()).thenApplyAsync(GroupListing::toByteString);
            case CONTROLLER_COMMAND, KIND_NOT_SET -> node.controller().onCall(call.getControllerCommand());
        };
    }
}
