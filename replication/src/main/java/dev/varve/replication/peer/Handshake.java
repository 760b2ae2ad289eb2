package dev.varve.replication.peer;

import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.PeerMessage;
import java.util.Optional;

/** Builds this node's hello, the first message of each connection, and checks a peer's. */
record Handshake(ClusterBootstrap cluster) {
    static final int MIN_VERSION = 1;
    static final int MAX_VERSION = 1;
    private static final int MAX_DATA_CONNECTIONS = 64;

    PeerMessage.Builder hello(int toNodeId, long linkId, int connection, int dataConnections) {
        Hello.Builder hello = Hello.newBuilder()
                .setMinVersion(MIN_VERSION)
                .setMaxVersion(MAX_VERSION)
                .setNode(cluster.self())
                .setToNodeId(toNodeId)
                .addAllConfiguredVoters(cluster.voters())
                .setLinkId(linkId)
                .setConnection(connection)
                .setDataConnections(dataConnections)
                .setHasRpcConnection(true);
        cluster.stored().ifPresent(hello::setBootstrap);
        return PeerMessage.newBuilder().setHello(hello);
    }

    /** Returns the reason to refuse, if there is one. A node with no cluster joins that of a hello which it accepts. */
    Optional<String> admit(Hello hello) {
        int self = cluster.self().getNodeId();
        int other = hello.getNode().getNodeId();
        if (hello.getMinVersion() > MAX_VERSION || hello.getMaxVersion() < MIN_VERSION) {
            return Optional.of("node %d speaks versions %d to %d of the peer protocol, and node %d speaks %d to %d"
                    .formatted(other, hello.getMinVersion(), hello.getMaxVersion(), self, MIN_VERSION, MAX_VERSION));
        }
        if (hello.getToNodeId() != self || other == self) {
            return Optional.of("node %d looks for node %d at the address of node %d; check controller.quorum.voters"
                    .formatted(other, hello.getToNodeId(), self));
        }
        if (!hello.getConfiguredVotersList().equals(cluster.voters())) {
            return Optional.of("controller.quorum.voters names the nodes %s on node %d, but %s on node %d"
                    .formatted(hello.getConfiguredVotersList(), other, cluster.voters(), self));
        }
        if (hello.getDataConnections() < 1
                || hello.getDataConnections() > MAX_DATA_CONNECTIONS
                || hello.getConnection() < 0
                || hello.getConnection() > hello.getDataConnections() + (hello.getHasRpcConnection() ? 1 : 0)) {
            return Optional.of("node %d asks for connection %d of %d"
                    .formatted(other, hello.getConnection(), hello.getDataConnections()));
        }
        return hello.hasBootstrap() ? cluster.onPeerBootstrap(other, hello.getBootstrap()) : Optional.empty();
    }
}
