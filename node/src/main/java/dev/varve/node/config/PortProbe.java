package dev.varve.node.config;

import java.io.IOException;
import java.net.ServerSocket;

/**
 * Checks that a port is free, for {@code cluster.port} and {@code http.port}, which are bound only some time after the
 * start.
 */
public final class PortProbe {
    private static final int ANY = 0;

    private PortProbe() {}

    /** Throws if the port is taken. */
    public static void probe(Address address) throws IOException {
        try (ServerSocket probe = new ServerSocket()) {
            probe.setReuseAddress(true);
            probe.bind(address.resolve());
        }
    }

    public static boolean isFree(Address address) {
        try {
            probe(address);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /**
     * The default port if it is free, or else 0 for any. For loopback only: a file written for Kafka does not set these
     * ports, and may use them for something else.
     */
    public static int usualOrAny(String host, int usual) {
        return isFree(new Address(host, usual)) ? usual : ANY;
    }
}
