package dev.varve.node.security;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.metadata.AccessImage;
import dev.varve.node.metadata.MetadataView;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/** All that a node's ports need to tell who is there, and what they may do. */
public record Security(
        TlsContexts keys,
        Users users,
        Authorizer authorizer,
        Optional<PeerTlsAuthenticator> peers,
        Executor handshakes,
        MetadataView metadata) {
    /** {@code pools} makes one of a name. */
    public static Security of(
            ServerConfig config, TlsContexts keys, MetadataView metadata, Function<String, Executor> pools) {
        Supplier<Optional<AccessImage>> image =
                () -> metadata.ready().isDone() ? Optional.of(metadata.image().access()) : Optional.empty();
        // Peers have a pool of their own, so that they never wait behind a crowd of clients.
        return new Security(
                keys,
                new Users(config.clientListeners(), () -> image.get().filter(known -> metadata.isConfirmed())),
                new Authorizer(config.access(), image),
                keys.ofPeers()
                        .map(tls -> new PeerTlsAuthenticator(tls, config.access(), pools.apply("varve-peer-tls"))),
                pools.apply("varve-tls"),
                metadata);
    }

    /**
     * Why this client cannot be served for now, if its ACLs may have been revoked without this node's knowledge. That
     * is no denial, which a client would take as final.
     */
    public Optional<String> suspensionOf(Access client) {
        return client.authorizer() == null || metadata.isConfirmed()
                ? Optional.empty()
                : Optional.of(
                        "the node has no word of the controller, so its ACLs may be out of date, and it serves only super users");
    }
}
