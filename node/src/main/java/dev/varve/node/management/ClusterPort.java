package dev.varve.node.management;

import dev.varve.node.config.Address;
import java.io.IOException;
import java.net.ServerSocket;

/** {@code cluster.port}, which Pekko binds only once the node is serving. */
public final class ClusterPort {
    private static final int DEFAULT = 9094;
    private static final int ANY = 0;

    private ClusterPort() {}

    /** Throws if the port is taken. */
    public static void probe(String host, int port) throws IOException {
        try (ServerSocket probe = new ServerSocket()) {
            probe.setReuseAddress(true);
            probe.bind(new Address(host, port).resolve());
        }
    }

    /** A file written for Kafka knows nothing of this port, and may well have given 9094 to something else. */
    static int defaultOrAny(String host) {
        try {
            probe(host, DEFAULT);
            return DEFAULT;
        } catch (IOException e) {
            return ANY;
        }
    }
}
