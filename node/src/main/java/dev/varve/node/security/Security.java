package dev.varve.node.security;

import dev.varve.node.config.Listener;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.metadata.AccessImage;
import dev.varve.node.metadata.MetadataView;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/** Everything that a node's ports need to authenticate and authorize. */
public record Security(
        TlsContexts keys,
        Users users,
        Authorizer authorizer,
        Optional<PeerAuthenticator> peers,
        Executor handshakes,
        MetadataView metadata) {
    /** {@code pools} creates a thread pool with the given name. */
    public static Security of(
            ServerConfig config, TlsContexts keys, MetadataView metadata, Function<String, Executor> pools) {
        Supplier<Optional<AccessImage>> image =
                () -> metadata.ready().isDone() ? Optional.of(metadata.image().access()) : Optional.empty();
        // A dedicated controller has no other PLAIN users for its HTTP port.
        List<Listener> withUsers =
                config.clientListeners().isEmpty() ? List.of(config.peerListener()) : config.clientListeners();
        // Peers have a pool of their own, so that they never wait behind a crowd of clients.
        return new Security(
                keys,
                new Users(withUsers, () -> image.get().filter(known -> metadata.isConfirmed())),
                new Authorizer(config.access(), image),
                peersOf(config, keys, () -> pools.apply("varve-peer-tls")),
                pools.apply("varve-tls"),
                metadata);
    }

    private static Optional<PeerAuthenticator> peersOf(ServerConfig config, TlsContexts keys, Supplier<Executor> pool) {
        return config.peerListener().protection().login() != null
                ? Optional.of(new PeerSaslAuthenticator(config, keys.ofPeers(), pool.get()))
                : keys.ofPeers().map(tls -> new PeerTlsAuthenticator(tls, config.access(), pool.get()));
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
