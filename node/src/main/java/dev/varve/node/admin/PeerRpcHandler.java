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
import dev.varve.proto.console.Census;
import dev.varve.proto.console.GroupListing;
import dev.varve.replication.Protos;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** The questions that nodes put to each other over the peer link. */
public record PeerRpcHandler(
        NodeMaintenance.Services node,
        Membership membership,
        ClusterAdmin clusterAdmin,
        ReplicaStatsCollector census,
        GroupListings groups) {
    public CompletionStage<ByteString> answer(ByteString request) {
        NodeCall call = Protos.parse(NodeCall.parser(), request);
        return switch (call.getKindCase()) {
            case ASK_ROSTER -> completedFuture(membership.roster().toByteString());
            case ASK_PROGRESS ->
                completedFuture(MetadataCatchUp.answer(call, node.metadata()).toByteString());
            case ASK_SIGHTINGS ->
                completedFuture(node.leaders()
                        .sightingsOf(call.getAskSightings().getIdsList())
                        .toByteString());
            case HAND_OVER -> {
                call.getHandOver()
                        .getPartitionsList()
                        .forEach(partition -> node.replicas().yieldToPreferred(Protos.fromProto(partition)));
                yield completedFuture(ByteString.EMPTY);
            }
            case ASK_HEALTH ->
                CompletableFuture.supplyAsync(
                        () -> clusterAdmin.health(call.getAskHealth()).toByteString());
            case INTERVENTION ->
                clusterAdmin.interveneHere(call.getIntervention()).thenApply(ByteString::copyFromUtf8);
            case ASK_CENSUS -> census.take(call.getAskCensus()).thenApply(Census::toByteString);
            case ASK_GROUPS -> groups.list(call.getAskGroups()).thenApplyAsync(GroupListing::toByteString);
            case CONTROLLER_COMMAND, KIND_NOT_SET -> node.controller().onCall(call.getControllerCommand());
        };
    }
}
