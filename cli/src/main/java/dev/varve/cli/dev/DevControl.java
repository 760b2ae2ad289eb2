package dev.varve.cli.dev;

import dev.varve.cli.client.AdminConnection;
import dev.varve.cli.client.CommandException;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.fault.DevClusterClient;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The control port through which {@code varve fault} reaches a {@link DevCluster}. It is on loopback, and its number is
 * written to a file in the cluster's directory.
 */
public final class DevControl {
    private static final String PORT_FILE = "dev.port";
    private static final int MAX_REQUEST_BYTES = 4096;
    private static final int TIMEOUT_MS = 3000;

    private final ServerSocket server = new ServerSocket(0, 16, InetAddress.getLoopbackAddress());
    private final DevCluster cluster;
    private final Path portFile;

    DevControl(DevCluster cluster, Path directory) throws IOException {
        this.cluster = cluster;
        this.portFile = directory.resolve(PORT_FILE);
    }

    /** The nodes of the {@code varve dev} that runs in a directory, if one does. */
    public static Optional<ClusterStatus> statusIn(Path directory) {
        try {
            int port = Integer.parseInt(
                    Files.readString(directory.resolve(PORT_FILE)).strip());
            return Optional.of(
                    AdminConnection.PLAIN.status(DevClusterClient.at(port), StatusRequest.getDefaultInstance()));
        } catch (IOException | IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    int port() {
        return server.getLocalPort();
    }

    /** Answers one request at a time, for ever. */
    void serve() throws IOException, InterruptedException {
        Files.writeString(portFile, port() + "\n");
        while (true) {
            try (Socket client = server.accept()) {
                client.setSoTimeout(TIMEOUT_MS);
                DataInputStream input = new DataInputStream(client.getInputStream());
                int length = input.readInt() - AdminProtocol.HEADER_BYTES;
                if (length >= 0
                        && length <= MAX_REQUEST_BYTES
                        && input.readShort() == AdminProtocol.API_KEY
                        && input.readShort() == AdminProtocol.VERSION) {
                    int correlationId = input.readInt();
                    byte[] answer = answer(AdminRequest.parseFrom(input.readNBytes(length)))
                            .toByteArray();
                    client.getOutputStream()
                            .write(ByteBuffer.allocate(2 * Integer.BYTES + answer.length)
                                    .putInt(Integer.BYTES + answer.length)
                                    .putInt(correlationId)
                                    .put(answer)
                                    .array());
                }
            } catch (IOException e) {
                System.err.println("varve: a request to 'varve dev' has failed: " + Text.oneLine(Failures.describe(e)));
            }
        }
    }

    void removePortFile() {
        try {
            Files.deleteIfExists(portFile);
        } catch (IOException e) {
            System.err.println("varve: " + Failures.describe(e));
        }
    }

    private AdminResponse answer(AdminRequest request) throws InterruptedException {
        AdminResponse.Builder response = AdminResponse.newBuilder();
        if (!request.hasFault()) {
            for (DevNode node : cluster.nodes) {
                response.getStatusBuilder()
                        .addNodesBuilder()
                        .setDevPort(port())
                        .getNodeBuilder()
                        .setNodeId(node.id())
                        .addClientEndpointsBuilder()
                        .setHost(node.address().host())
                        .setPort(node.address().port());
            }
            return response.build();
        }
        try {
            return response.setFault(cluster.handle(request.getFault())).build();
        } catch (IOException | CommandException e) {
            return response.setError(Failures.describe(e)).build();
        }
    }
}
