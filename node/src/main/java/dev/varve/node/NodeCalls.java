package dev.varve.node;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.management.Membership;
import dev.varve.node.metadata.MetadataView;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.admin.NodeCall;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.LocalReplicas;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** The questions that nodes put to each other over the peer link. */
record NodeCalls(
        int nodeId,
        ControllerClient.Peers peers,
        ControllerClient controller,
        Membership membership,
        LocalReplicas replicas,
        MetadataView metadata) {
    CompletionStage<ByteString> answer(ByteString request) {
        NodeCall call = parse(NodeCall.parser(), request);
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
                        .thenApply(
                                answer -> parse(ImageProgress.parser(), answer).getSequenceNr());
    }

    private static <T> T parse(Parser<T> parser, ByteString bytes) {
        try {
            return parser.parseFrom(bytes);
        } catch (InvalidProtocolBufferException e) {
            throw new UncheckedIOException(e);
        }
    }
}
