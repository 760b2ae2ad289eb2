package dev.varve.node.fault;

import dev.varve.node.config.Address;
import dev.varve.proto.operations.Fault;
import java.net.InetAddress;
import java.util.Optional;
import java.util.Set;

/** Locates the {@code varve dev} process that started this node. Only that can kill, pause, wipe and restart nodes. */
public final class DevClusterClient {
    /** The system property in which {@code varve dev} passes its control port to its nodes. */
    public static final String PORT_PROPERTY = "varve.dev.port";

    public static final Set<Fault.Kind> FAULTS =
            Set.of(Fault.Kind.KILL, Fault.Kind.PAUSE, Fault.Kind.WIPE, Fault.Kind.RESTART);
    public static final String NEEDED =
            "only a cluster that 'varve dev' runs can have its nodes killed, paused, wiped and restarted";

    private DevClusterClient() {}

    public static Address at(int port) {
        return new Address(InetAddress.getLoopbackAddress().getHostAddress(), port);
    }

    public static Optional<Address> ofThisNode() {
        return Optional.ofNullable(Integer.getInteger(PORT_PROPERTY))
                .filter(port -> port > 0)
                .map(DevClusterClient::at);
    }
}
