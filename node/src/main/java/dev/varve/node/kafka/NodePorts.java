package dev.varve.node.kafka;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.Address;
import dev.varve.node.config.Listener;
import dev.varve.node.config.ProcessRoles;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.StartException;
import dev.varve.node.kafka.net.Connections;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.net.Acceptor;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.peer.PeerLimits;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.ThreadPerTaskExecutor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Binds a node's listeners. A port that is taken becomes a {@link StartException} that names its setting. */
public record NodePorts(ServerConfig config, EventLoops loops) {
    private static final Logger LOG = LoggerFactory.getLogger(NodePorts.class);

    /** Ample for voters that start together to elect a leader. */
    private static final long QUORUM_WAIT_MS = 5000;

    /** A sole voter waits for nobody, so only damaged metadata keeps it from serving for this long. */
    private static final long SOLE_VOTER_WAIT_MS = 60_000;

    /** Checks the ports that are bound later, so that a taken one stops the start before anything is written. */
    public void requireOthersFree() {
        config.clientListeners().forEach(listener -> requireFree(listener.bound(), listener.name()));
        config.clusterPort()
                .ifPresent(port ->
                        requireFree(new Address(config.peerListener().bound().host(), port), "cluster.port"));
        if (config.http().enabled()) {
            config.http()
                    .port()
                    .ifPresent(port -> requireFree(new Address(config.http().host(), port), "http.port"));
        }
    }

    /**
     * As in Kafka, clients' connections are refused until the node can serve them. But {@code varve cluster} uses the same
     * ports, and is needed most when the metadata has no quorum. So they open after a wait in any case.
     * Call this once the node belongs to a cluster.
     */
    public CompletableFuture<Void> openForClients(
            Connections connections, CompletableFuture<Void> ready, boolean soleVoter) {
        long waitMs = soleVoter ? SOLE_VOTER_WAIT_MS : QUORUM_WAIT_MS;
        return CompletableFuture.runAsync(
                () -> {
                    ready.copy().completeOnTimeout(null, waitMs, MILLISECONDS).join();
                    if (loops.control().isShuttingDown()) {
                        return; // The node was closed meanwhile.
                    }
                    for (Listener listener : config.clientListeners()) {
                        bind(listener).accept(channel -> connections.serve(channel, listener));
                    }
                    if (!ready.isDone() && !config.clientListeners().isEmpty()) {
                        LOG.info(
                                "node {} has no metadata yet, and answers only 'varve cluster' and 'varve fault'",
                                config.nodeId());
                    }
                },
                new ThreadPerTaskExecutor(new DefaultThreadFactory("varve-listen", true)));
    }

    public static PeerLimits peerLimits(LocalReplicas replicas, LimitMonitor limits) {
        return new PeerLimits(
                partition -> Optional.ofNullable(replicas.find(partition)).map(ReplicaHandle::directoryId),
                limits.named("follower_write_queue")::reached,
                limits.named("peer_connections")::reached,
                limits.named("peer_requests")::reached);
    }

    public Acceptor forPeers() {
        Listener listener = config.peerListener();
        try {
            return loops.listenForPeers(listener.bound().resolve());
        } catch (IOException e) {
            // A broker's file need not name this listener, so its operator may not know of it.
            String hint = config.roles() == ProcessRoles.BROKER
                    ? " (which carries replication; %s://HOST:PORT in listeners moves it)".formatted(listener.name())
                    : "";
            throw new StartException(
                    "cannot listen on %s for %s%s".formatted(listener.bound(), listener.name(), hint), e);
        }
    }

    private Acceptor bind(Listener listener) {
        try {
            return loops.listenForClients(listener.bound().resolve());
        } catch (IOException e) {
            throw new StartException("cannot listen on %s for %s".formatted(listener.bound(), listener.name()), e);
        }
    }

    private static void requireFree(Address address, String setting) {
        // Bound without listening, so that no client or port probe gets in meanwhile.
        try (Socket probe = new Socket()) {
            InetSocketAddress resolved = address.resolve();
            if (resolved.isUnresolved()) {
                throw new UnknownHostException("Unknown host");
            }
            probe.setReuseAddress(true);
            probe.bind(resolved);
        } catch (IOException e) {
            throw new StartException("cannot listen on %s for %s".formatted(address, setting), e);
        }
    }
}
