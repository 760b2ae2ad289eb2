package dev.varve.node.security;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.ListenerSecurity;
import dev.varve.node.config.ListenerSecurity.Login;
import dev.varve.node.config.ServerConfig;
import dev.varve.proto.common.Endpoint;
import dev.varve.replication.RateLimitedLogger;
import io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.security.NoSuchAlgorithmException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.scram.ScramCredential;
import org.apache.kafka.common.security.scram.internals.ScramFormatter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * SASL between nodes, with or without TLS. The passwords come from the JAAS entry alone, because the metadata cannot be
 * read before nodes have met. That entry often lists clients too, so a peer must also be a super user or have this node's
 * own name. Thread-safe.
 */
final class PeerSaslAuthenticator implements PeerAuthenticator {
    private static final Logger LOG = LoggerFactory.getLogger(PeerSaslAuthenticator.class);

    private record Nodes(ListenerSecurity entry, Map<String, ScramCredential> byName) {}

    private final ServerConfig config;
    private final Credentials credentials;
    private final Executor handshakes;
    private final ClusterPortKeys keys = new ClusterPortKeys();

    // Apart, so that strangers cannot drown out the reason why this node's own login fails.
    private final RateLimitedLogger ownFailures = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);
    private final RateLimitedLogger refusals = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);

    private Nodes nodes;

    PeerSaslAuthenticator(ServerConfig config, Credentials credentials, Executor handshakes) {
        this.config = config;
        this.credentials = credentials;
        this.handshakes = handshakes;
        nodes = nodesOf(credentials.of(config.peerListener()));
    }

    /** Hashing takes some milliseconds, so it is done again only when the users have changed. */
    private synchronized Map<String, ScramCredential> currentNodes() {
        ListenerSecurity latest = credentials.of(config.peerListener());
        if (!latest.equals(nodes.entry())) {
            nodes = nodesOf(latest);
        }
        return nodes.byName();
    }

    private Nodes nodesOf(ListenerSecurity entry) {
        Map<String, ScramCredential> byName = new HashMap<>();
        entry.plainUsers().forEach((user, password) -> {
            if (config.access().superUsers().contains("User:" + user)
                    && !password.value().isEmpty()) {
                byName.put(user, credentialOf(password));
            }
        });
        Login login = requireNonNull(entry.login());
        byName.computeIfAbsent(login.user(), own -> credentialOf(login.password()));
        return new Nodes(entry, byName);
    }

    private static ScramCredential credentialOf(Password password) {
        try {
            return new ScramFormatter(LoginExchange.SCRAM)
                    .generateCredential(password.value(), LoginExchange.ITERATIONS);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-2", e);
        }
    }

    @Override
    public void secure(Channel channel, @Nullable Endpoint dialled) {
        credentials
                .tls()
                .ofPeers()
                .map(Tls::keys)
                .ifPresent(own -> TlsDetector.secure(
                        channel,
                        dialled != null,
                        config.peerListener().protection().tlsMode(),
                        () -> List.of(Tls.handler(
                                dialled == null ? own.forServer() : own.towards(dialled.getHost(), dialled.getPort()),
                                handshakes))));
        try {
            channel.pipeline().addLast(dialled == null ? listening(channel) : dialling(dialled));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-2", e);
        }
    }

    /** The listener's steps are cheap, so they run on the event loop, and strangers can fill no queue. */
    private PeerLoginHandler listening(Channel channel) throws NoSuchAlgorithmException {
        String from = channel.remoteAddress() instanceof InetSocketAddress remote
                ? remote.getAddress().getHostAddress()
                : "an unknown address";
        return new PeerLoginHandler(
                new LoginExchange.Listener(currentNodes(), keys.ownCertificate()),
                keys,
                Runnable::run,
                config.connections().failedLoginDelayMs(),
                reason -> refusals.warn("refused a login to the controller listener from " + from + ": " + reason));
    }

    private PeerLoginHandler dialling(Endpoint to) throws NoSuchAlgorithmException {
        return new PeerLoginHandler(
                new LoginExchange.Dialler(
                        requireNonNull(credentials.of(config.peerListener()).login()), keys.ownCertificate()),
                keys,
                handshakes,
                0,
                reason -> ownFailures.warn("cannot log in to the controller listener at %s:%d: %s"
                        .formatted(to.getHost(), to.getPort(), reason)));
    }

    @Override
    public SSLEngine forServer() {
        return keys.engine(false);
    }

    @Override
    public SSLEngine towards(String host, int port) {
        return keys.engine(true);
    }

    @Override
    public Optional<Throwable> objectionTo(SSLSession session) {
        return keys.objectionTo(session);
    }
}
