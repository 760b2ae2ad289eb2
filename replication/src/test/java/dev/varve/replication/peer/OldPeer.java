package dev.varve.replication.peer;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Frame;
import dev.varve.proto.peer.Heartbeat;
import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.PeerMessage;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Speaks the peer protocol as the first release does, over plain sockets: it has no RPC connection and refuses one,
 * and it sends and expects calls on the control connection. The voters are the nodes 1 and 2.
 */
final class OldPeer implements AutoCloseable {
    private static final PeerMessage.Builder NO_LEADERS =
            PeerMessage.newBuilder().setAnnouncements(LeaderAnnouncements.getDefaultInstance());

    private final List<Socket> sockets = new ArrayList<>();
    private final BlockingQueue<PeerMessage> callsAndReplies = new LinkedBlockingQueue<>();

    /** As node 2, which dials node 1. */
    void dial(int port) throws IOException {
        for (int index = 0; index <= 1; index++) {
            Socket socket = keep(new Socket(InetAddress.getLoopbackAddress(), port));
            write(socket, hello(2, 1, 77, index));
            assertThat(read(socket).hasHello()).isTrue();
        }
        send(NO_LEADERS);
        readControlInBackground();
    }

    /** As node 1, which node 2 dials. */
    void accept(ServerSocket port) throws IOException {
        for (int count = 0; count < 2; count++) {
            Socket socket = keep(port.accept());
            Hello theirs = read(socket).getHello();
            assertThat(theirs.getConnection()).isBetween(0, theirs.getDataConnections());
            write(socket, hello(1, 2, theirs.getLinkId(), theirs.getConnection()));
        }
        while (!read(sockets.get(0)).hasAnnouncements()) {
            // The dialler announces once it has every connection that it wants.
        }
        send(NO_LEADERS);
        readControlInBackground();
    }

    synchronized void send(PeerMessage.Builder message) throws IOException {
        write(sockets.get(0), message);
    }

    PeerMessage nextCallOrReply() throws InterruptedException {
        PeerMessage next = callsAndReplies.poll(30, SECONDS);
        assertThat(next).as("a call or a reply on the control connection").isNotNull();
        return next;
    }

    private void readControlInBackground() {
        new Thread(() -> {
                    try {
                        while (true) {
                            PeerMessage message = read(sockets.get(0));
                            if (message.hasHeartbeat()) {
                                send(PeerMessage.newBuilder()
                                        .setHeartbeat(Heartbeat.newBuilder().setEcho(true)));
                            } else if (message.hasCall() || message.hasCallReply()) {
                                callsAndReplies.add(message);
                            }
                        }
                    } catch (IOException closed) {
                        // The test is over.
                    }
                })
                .start();
    }

    private Socket keep(Socket socket) throws IOException {
        sockets.add(socket);
        socket.setSoTimeout(30_000);
        return socket;
    }

    private static PeerMessage.Builder hello(int from, int to, long linkId, int connection) {
        return PeerMessage.newBuilder()
                .setHello(Hello.newBuilder()
                        .setMinVersion(1)
                        .setMaxVersion(1)
                        .setNode(NodeInfo.newBuilder().setNodeId(from).setMetadataReplicaId(-from))
                        .setToNodeId(to)
                        .addAllConfiguredVoters(List.of(1, 2))
                        .setLinkId(linkId)
                        .setConnection(connection)
                        .setDataConnections(1));
    }

    private static void write(Socket socket, PeerMessage.Builder message) throws IOException {
        byte[] frame = Frame.newBuilder().setMessage(message).build().toByteArray();
        socket.getOutputStream()
                .write(ByteBuffer.allocate(Integer.BYTES + frame.length)
                        .putInt(frame.length)
                        .put(frame)
                        .array());
    }

    private static PeerMessage read(Socket socket) throws IOException {
        DataInputStream input = new DataInputStream(socket.getInputStream());
        return Frame.parseFrom(input.readNBytes(input.readInt())).getMessage();
    }

    @Override
    public void close() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
