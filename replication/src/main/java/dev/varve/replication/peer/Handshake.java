package dev.varve.replication.peer;

import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.PeerMessage;
import java.util.List;
import java.util.Optional;

/**
 * Builds this node's hello, the first message of each connection, and checks a peer's.
 *
 * @param runId random for each start, so that a node can tell itself from another with its id, even a copy of its disk
 */
record Handshake(ClusterBootstrap cluster, long runId) {
    static final int MIN_VERSION = 1;
    static final int MAX_VERSION = 1;
    private static final int MAX_DATA_CONNECTIONS = 64;

    /**
     * Exactly one node of a pair dials their link: the one that is no founder, or else the higher id. All members know
     * the founders, whatever their settings say, and for the first release they are the voters.
     */
    boolean dials(int other) {
        List<Integer> founders = cluster.founders();
        int self = cluster.self().getNodeId();
        boolean otherFounded = founders.contains(other);
        return !founders.isEmpty() && (founders.contains(self) == otherFounded ? self > other : otherFounded);
    }

    PeerMessage.Builder hello(int toNodeId, long linkId, int connection, int dataConnections) {
        Hello.Builder hello = Hello.newBuilder()
                .setMinVersion(MIN_VERSION)
                .setMaxVersion(MAX_VERSION)
                .setNode(cluster.self())
                .setToNodeId(toNodeId)
                .addAllConfiguredVoters(cluster.founders())
                .setLinkId(linkId)
                .setConnection(connection)
                .setDataConnections(dataConnections)
                .setHasRpcConnection(true)
                .setDiscovery(Hello.Discovery.newBuilder()
                        .setRunId(runId)
                        .setBrokerOnly(!cluster.firstContacts().mayVote()));
        Optional.ofNullable(cluster.known().getNow(null)).ifPresent(hello::setBootstrap);
        return PeerMessage.newBuilder().setHello(hello);
    }

    /**
     * Both the question and the answer. To the first release it looks like a data connection of a link that is gone,
     * which it closes without a word and with no harm to its present link.
     */
    PeerMessage.Builder introduction(int toNodeId) {
        PeerMessage.Builder message = hello(toNodeId, runId, 1, 1);
        message.getHelloBuilder().getDiscoveryBuilder().setIntroduction(true);
        return message;
    }

    /** Returns the reason to refuse, if there is one. A node with no cluster joins that of a hello which it accepts. */
    Optional<String> admit(Hello hello) {
        int self = cluster.self().getNodeId();
        int other = hello.getNode().getNodeId();
        boolean introduction = hello.getDiscovery().getIntroduction();
        if (hello.getMinVersion() > MAX_VERSION || hello.getMaxVersion() < MIN_VERSION) {
            return Optional.of("node %d speaks versions %d to %d of the peer protocol, and node %d speaks %d to %d"
                    .formatted(other, hello.getMinVersion(), hello.getMaxVersion(), self, MIN_VERSION, MAX_VERSION));
        }
        if (hello.getToNodeId() != self && !(introduction && hello.getToNodeId() == Contact.ANY_NODE)) {
            return Optional.of(
                    "node %d looks for node %d at the address of node %d; check controller.quorum.voters and advertised.listeners"
                            .formatted(other, hello.getToNodeId(), self));
        }
        if (other == self && !(introduction && hello.getDiscovery().getRunId() == runId)) {
            return Optional.of(duplicateId(self));
        }
        if (hello.getDataConnections() < 1
                || hello.getDataConnections() > MAX_DATA_CONNECTIONS
                || hello.getConnection() < 0
                || hello.getConnection() > hello.getDataConnections() + (hello.getHasRpcConnection() ? 1 : 0)) {
            return Optional.of("node %d asks for connection %d of %d"
                    .formatted(other, hello.getConnection(), hello.getDataConnections()));
        }
        if (hello.hasBootstrap()) {
            return cluster.onPeerBootstrap(other, hello.getBootstrap());
        }
        // Two nodes with no cluster and different founders would not agree on which of them dials.
        List<Integer> theirs = hello.getConfiguredVotersList();
        List<Integer> ours = cluster.founders();
        return !introduction && cluster.isBlank() && !theirs.isEmpty() && !ours.isEmpty() && !theirs.equals(ours)
                ? Optional.of("the list of first contacts names the nodes %s on node %d, but %s on node %d"
                        .formatted(theirs, other, ours, self))
                : Optional.empty();
    }

    static String duplicateId(int nodeId) {
        return "another running node has node.id " + nodeId;
    }
}
