package dev.varve.replication.peer;

import dev.varve.proto.common.Endpoint;

/** An address at which to look for a node: a certain one, or {@link #ANY_NODE}. */
public record Contact(int nodeId, String host, int port) {
    /** For an entry of {@code controller.quorum.bootstrap.servers}, which names no id. */
    public static final int ANY_NODE = -1;

    private static final int MAX_HOST_CHARS = 255;

    static Contact of(int nodeId, Endpoint address) {
        return new Contact(nodeId, address.getHost(), address.getPort());
    }

    boolean namesNode() {
        return nodeId != ANY_NODE;
    }

    Contact withNode(int id) {
        return new Contact(id, host, port);
    }

    /** What a peer reports may be anything. */
    boolean isWellFormed() {
        return nodeId >= 0 && !host.isEmpty() && host.length() <= MAX_HOST_CHARS && port >= 1 && port <= 65_535;
    }

    Endpoint endpoint() {
        return Endpoint.newBuilder().setHost(host).setPort(port).build();
    }

    /** As it is written in the settings. */
    @Override
    public String toString() {
        return (namesNode() ? nodeId + "@" : "") + (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
