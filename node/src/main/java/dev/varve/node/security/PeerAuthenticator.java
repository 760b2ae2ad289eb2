package dev.varve.node.security;

import dev.varve.replication.peer.PeerTls;
import io.netty.channel.Channel;
import java.util.Optional;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;

/** Keeps all but the cluster's nodes out of the controller listener and {@code cluster.port}. Thread-safe. */
public interface PeerAuthenticator extends PeerTls {
    /** For a connection that this node accepts on {@code cluster.port}. */
    SSLEngine forServer();

    /** For a connection to another node's {@code cluster.port}. */
    SSLEngine towards(String host, int port);

    /** Why the other end of such a connection is no node, if it is not. */
    Optional<Throwable> objectionTo(SSLSession session);

    /** Whether this node's actor system speaks TLS. */
    default boolean encryptsClusterPort() {
        return true;
    }

    /** Lets a connection to {@code cluster.port} reach the actor system, although only one of the two may speak TLS. */
    default void adapt(Channel accepted, Channel toActorSystem) {}
}
