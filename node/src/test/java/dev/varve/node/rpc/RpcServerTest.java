package dev.varve.node.rpc;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.Empty;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.admin.NodeCall;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.console.NodeStatsRequest;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.proto.operations.UnsafeRecoveryRequest;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class RpcServerTest {
    private final RpcServer server = new RpcServer();

    @Test
    void requestsHaveTheBytesThatTheFirstReleaseSendsAndReads() {
        assertEncoding(RpcMethods.CONTROLLER_COMMAND, ControllerCommand.getDefaultInstance(), "0a00");
        assertEncoding(RpcMethods.MEMBER_LIST, Empty.getDefaultInstance(), "1001");
        assertEncoding(RpcMethods.TRANSFER_LEADERSHIP, NodeCall.Partitions.getDefaultInstance(), "1a00");
        assertEncoding(RpcMethods.IMAGE_PROGRESS, Optional.empty(), "2001");
        assertEncoding(
                RpcMethods.IMAGE_PROGRESS,
                Optional.of(ImageProgress.newBuilder().setSequenceNr(7).build()),
                "2001a201020807");
        assertEncoding(RpcMethods.HEALTH, StatusRequest.getDefaultInstance(), "2a00");
        assertEncoding(RpcMethods.UNSAFE_RECOVERY, UnsafeRecoveryRequest.getDefaultInstance(), "3200");
        assertEncoding(RpcMethods.NODE_STATS, NodeStatsRequest.getDefaultInstance(), "3a00");
        assertEncoding(RpcMethods.LIST_GROUPS, GroupsRequest.getDefaultInstance(), "4200");
        assertEncoding(
                RpcMethods.LEADERS_OF, NodeCall.Nodes.newBuilder().addIds(3).build(), "4a030a0103");
    }

    private static <Q, R> void assertEncoding(RpcMethod<Q, R> method, Q request, String hex) {
        assertThat(method.encodeRequest(request)).isEqualTo(bytes(hex));

        RpcServer receiver = new RpcServer();
        CompletableFuture<Q> received = new CompletableFuture<>();
        receiver.register(method, decoded -> {
            received.complete(decoded);
            return new CompletableFuture<>();
        });
        assertThat(receiver.answer(bytes(hex))).isNotDone();
        assertThat(received).isCompletedWithValue(request);
    }

    @Test
    void aCallToThisNodeNeedsNoLink() {
        server.register(RpcMethods.UNSAFE_RECOVERY, request -> completedFuture("node " + request.getNodeId()));
        RpcClient client = new RpcClient(
                1, server, (node, request, timeoutMs) -> completedFuture(ByteString.copyFromUtf8("remote")));
        UnsafeRecoveryRequest request =
                UnsafeRecoveryRequest.newBuilder().setNodeId(9).build();

        assertThat(client.call(1, RpcMethods.UNSAFE_RECOVERY, request)).isCompletedWithValue("node 9");
        assertThat(client.call(2, RpcMethods.UNSAFE_RECOVERY, request)).isCompletedWithValue("remote");
    }

    @Test
    void anUnknownOrMalformedCallFailsAndReachesNoHandler() {
        server.register(RpcMethods.CONTROLLER_COMMAND, command -> new CompletableFuture<>());

        assertThatThrownBy(() -> server.answer(bytes("7a00")).getNow(null))
                .hasMessageContaining("does not know this kind of call");
        assertThatThrownBy(() -> server.answer(bytes("0a05")).getNow(null))
                .hasRootCauseInstanceOf(InvalidProtocolBufferException.class);
        assertThatThrownBy(() -> server.answer(bytes("0a01ff")).getNow(null))
                .hasRootCauseInstanceOf(InvalidProtocolBufferException.class);
    }

    private static ByteString bytes(String hex) {
        return ByteString.copyFrom(HexFormat.of().parseHex(hex));
    }
}
