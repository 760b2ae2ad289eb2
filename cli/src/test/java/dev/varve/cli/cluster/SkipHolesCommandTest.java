package dev.varve.cli.cluster;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** The command against a fake node, in whose cluster the nodes 1 and 2 have holes and only node 1 can skip them. */
class SkipHolesCommandTest {
    @Test
    void aFailurePartWayNamesTheNodesThatHaveGivenUpTheirHoles() throws IOException {
        try (ServerSocket node = new ServerSocket(0, 4, InetAddress.getLoopbackAddress())) {
            new Thread(() -> serve(node)).start();
            SkipHolesCommand command = CommandLine.populateCommand(
                    new SkipHolesCommand(), "t-0", "--yes", "--bootstrap-server=127.0.0.1:" + node.getLocalPort());

            assertThatThrownBy(command::call)
                    .hasMessage("the holes are given up on node 1, but asking node 2 has failed: it is gone");
        }
    }

    private static void serve(ServerSocket node) {
        while (!node.isClosed()) {
            try (Socket client = node.accept()) {
                DataInputStream input = new DataInputStream(client.getInputStream());
                ByteBuffer request = ByteBuffer.wrap(input.readNBytes(input.readInt()));
                byte[] body = request.getShort() == AdminProtocol.API_KEY
                        ? answer(AdminRequest.parseFrom(request.position(AdminProtocol.HEADER_BYTES)))
                                .toByteArray()
                        : ByteBuffer.allocate(Short.BYTES)
                                .putShort(Errors.ILLEGAL_SASL_STATE.code())
                                .array();
                DataOutputStream output = new DataOutputStream(client.getOutputStream());
                output.writeInt(Integer.BYTES + body.length);
                output.writeInt(0);
                output.write(body);
            } catch (IOException closed) {
                return;
            }
        }
    }

    private static AdminResponse answer(AdminRequest request) {
        AdminResponse.Builder response = AdminResponse.newBuilder();
        if (request.hasUnsafeRecovery()) {
            return request.getUnsafeRecovery().getNodeId() == 1
                    ? response.build()
                    : response.setError("it is gone").build();
        }
        response.getStatusBuilder().addPartitionsBuilder().getPartitionBuilder().setTopic("t");
        for (int id = 1; id <= 2; id++) {
            var health = response.getStatusBuilder().addNodesBuilder().setReachable(true);
            health.getNodeBuilder().setNodeId(id);
            health.addReplicasBuilder().addHolesBuilder().setFromOffset(1).setToOffset(2);
        }
        return response.build();
    }
}
