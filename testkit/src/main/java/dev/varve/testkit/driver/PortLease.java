package dev.varve.testkit.driver;

import dev.varve.cli.dev.DevNode;
import dev.varve.node.config.Address;
import dev.varve.node.config.PortProbe;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The ports of a cluster's nodes. It listens on a spare port in each node's block, so that no other test's cluster takes
 * the block while its node is starting or dead.
 */
final class PortLease implements AutoCloseable {
    /** Below the range from which the kernel picks the ports of outgoing connections. */
    private static final int LOWEST = 10_000;

    private static final int BLOCKS = 980;
    private static final int ATTEMPTS = 100;
    private static final int PORTS_OF_A_NODE = 4;

    final int firstPort =
            LOWEST + DevNode.PORT_STEP * ThreadLocalRandom.current().nextInt(BLOCKS);
    private final List<ServerSocket> held = new ArrayList<>();

    private PortLease() {}

    static PortLease of(int nodes) throws IOException {
        for (int attempt = 1; ; attempt++) {
            PortLease lease = new PortLease();
            try {
                for (int node = 0; node < nodes; node++) {
                    lease.hold(lease.firstPort + DevNode.PORT_STEP * node);
                }
                return lease;
            } catch (IOException e) {
                lease.close();
                if (attempt == ATTEMPTS) {
                    throw new IOException("too few loopback ports are free", e);
                }
            }
        }
    }

    private void hold(int block) throws IOException {
        held.add(new ServerSocket(block + PORTS_OF_A_NODE, 1, InetAddress.getLoopbackAddress()));
        for (int port = block; port < block + PORTS_OF_A_NODE; port++) {
            PortProbe.probe(new Address("127.0.0.1", port));
        }
    }

    @Override
    public void close() throws IOException {
        for (ServerSocket socket : held) {
            socket.close();
        }
    }
}
