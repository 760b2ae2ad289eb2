package dev.varve.node;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.management.Membership;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.upkeep.Operations;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.admin.NodeCall;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.LocalReplicas;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** The questions that nodes put to each other over the peer link. */
record NodeCalls(
        int nodeId,
        ControllerClient.Peers peers,
        ControllerClient controller,
        Membership membership,
        LocalReplicas replicas,
        MetadataView metadata,
        Operations operations) {
    CompletionStage<ByteString> answer(ByteString request) {
        NodeCall call = Protos.parse(NodeCall.parser(), request);
        return switch (call.getKindCase()) {
            case ASK_ROSTER -> completedFuture(membership.roster().toByteString());
            case ASK_PROGRESS ->
                completedFuture(ImageProgress.newBuilder()
                        .setSequenceNr(metadata.sequenceNr())
                        .build()
                        .toByteString());
            case HAND_OVER -> {
                call.getHandOver()
                        .getPartitionsList()
                        .forEach(partition -> replicas.yieldToPreferred(Protos.fromProto(partition)));
                yield completedFuture(ByteString.EMPTY);
            }
            case ASK_HEALTH ->
                CompletableFuture.supplyAsync(
                        () -> operations.health(call.getAskHealth()).toByteString());
            case INTERVENTION ->
                operations.interveneHere(call.getIntervention()).thenApply(ByteString::copyFromUtf8);
            case CONTROLLER_COMMAND, KIND_NOT_SET -> controller.onCall(call.getControllerCommand());
        };
    }

    CompletableFuture<Long> askProgress(int voter) {
        return voter == nodeId
                ? completedFuture(metadata.sequenceNr())
                : peers.call(
                                voter,
                                NodeCall.newBuilder()
                                        .setAskProgress(true)
                                        .build()
                                        .toByteString())
                        .thenApply(answer ->
                                Protos.parse(ImageProgress.parser(), answer).getSequenceNr());
    }
}
