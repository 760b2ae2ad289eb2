package dev.varve.node;

import dev.varve.node.config.Address;
import dev.varve.node.config.Listener;
import dev.varve.node.config.Ports;
import dev.varve.node.config.ServerConfig;
import dev.varve.replication.net.Acceptor;
import dev.varve.replication.net.EventLoops;
import java.io.IOException;
import java.net.InetSocketAddress;

/** Binds a node's listeners. A port that is taken becomes a {@link StartException} that names its setting. */
record NodePorts(ServerConfig config, EventLoops loops) {
    private interface Binder {
        Acceptor bind(InetSocketAddress address) throws IOException;
    }

    /** These are bound for good only later. Clients would wait in the backlog when they could use another node. */
    void requireOthersFree() {
        config.clientListeners().forEach(listener -> forClients(listener).close());
        config.clusterPort()
                .ifPresent(port ->
                        requireFree(new Address(config.peerListener().bound().host(), port), "cluster.port"));
        if (config.http().enabled()) {
            config.http()
                    .port()
                    .ifPresent(port -> requireFree(new Address(config.http().host(), port), "http.port"));
        }
    }

    Acceptor forClients(Listener listener) {
        return bind(listener, loops::listenForClients);
    }

    Acceptor forPeers() {
        return bind(config.peerListener(), loops::listenForPeers);
    }

    private static Acceptor bind(Listener listener, Binder binder) {
        try {
            return binder.bind(listener.bound().resolve());
        } catch (IOException e) {
            throw new StartException("cannot listen on %s for %s".formatted(listener.bound(), listener.name()), e);
        }
    }

    private static void requireFree(Address address, String setting) {
        try {
            Ports.probe(address);
        } catch (IOException e) {
            throw new StartException("cannot listen on %s for %s".formatted(address, setting), e);
        }
    }
}
