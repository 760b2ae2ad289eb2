package dev.varve.node.security;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.Listener;
import dev.varve.node.config.ListenerSecurity;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.metadata.AccessImage;
import dev.varve.node.metadata.MetadataView;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;

/** Everything that a node's ports need to authenticate and authorize. */
public record Security(
        Credentials credentials,
        Users users,
        Authorizer authorizer,
        Optional<PeerAuthenticator> peers,
        Executor handshakes,
        MetadataView metadata) {
    /** {@code pools} creates a thread pool with the given name. */
    public static Security of(
            ServerConfig config, Credentials credentials, MetadataView metadata, Function<String, Executor> pools) {
        Supplier<Optional<AccessImage>> image =
                () -> metadata.ready().isDone() ? Optional.of(metadata.image().access()) : Optional.empty();
        // A dedicated controller has no other PLAIN users for its HTTP port.
        List<Listener> withUsers =
                config.clientListeners().isEmpty() ? List.of(config.peerListener()) : config.clientListeners();
        // Peers have a pool of their own, so that they never wait behind a crowd of clients.
        return new Security(
                credentials,
                new Users(
                        withUsers,
                        credentials,
                        () -> image.get().filter(known -> metadata.isConfirmed()),
                        () -> metadata.image().access()),
                new Authorizer(config.access(), image),
                peersOf(config, credentials, () -> pools.apply("varve-peer-tls")),
                pools.apply("varve-tls"),
                metadata);
    }

    private static Optional<PeerAuthenticator> peersOf(
            ServerConfig config, Credentials credentials, Supplier<Executor> pool) {
        return config.peerListener().protection().login() != null
                ? Optional.of(new PeerSaslAuthenticator(config, credentials, pool.get()))
                : credentials
                        .tls()
                        .ofPeers()
                        .map(tls -> new PeerTlsAuthenticator(tls, config.peerListener(), config.access(), pool.get()));
    }

    /** Begins a SASL exchange with one of the listener's mechanisms. Empty if the node cannot check such a login now. */
    public Optional<SaslLogin> beginLogin(String mechanism, Listener listener) {
        return switch (mechanism) {
            case ListenerSecurity.PLAIN -> Optional.of(users.plainLogin(listener));
            case ListenerSecurity.OAUTHBEARER ->
                Optional.of(new OAuthLogin(
                        credentials.validatorOf(
                                requireNonNull(listener.protection().oauth())),
                        handshakes));
            default -> users.image().get().map(known -> users.scramLogin(ScramMechanism.forMechanismName(mechanism)));
        };
    }

    /**
     * The reason to suspend this client, if the node is cut off from the controller and may have missed a revoked ACL.
     * It must not be sent as an authorization error, which clients do not retry.
     */
    public Optional<String> suspensionOf(Access client) {
        return client.authorizer() == null || metadata.isConfirmed()
                ? Optional.empty()
                : Optional.of(
                        "the node has no word of the controller, so its ACLs may be out of date, and it serves only super users");
    }
}
