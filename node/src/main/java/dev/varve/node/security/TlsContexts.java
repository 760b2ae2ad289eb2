package dev.varve.node.security;

import dev.varve.node.config.ServerConfig;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The TLS keys of every port that uses TLS. They are loaded before the node writes anything, so that a bad key fails
 * the start cleanly.
 */
public record TlsContexts(Map<String, Tls> ofClientListeners, Optional<Tls> ofPeers, Optional<Tls> ofHttp) {
    Stream<Tls> all() {
        return Stream.of(ofClientListeners.values().stream(), ofPeers.stream(), ofHttp.stream())
                .flatMap(some -> some);
    }

    /** Throws {@link ConfigException}. */
    static TlsContexts load(ServerConfig config) {
        Map<String, Tls> clients = new HashMap<>();
        config.clientListeners()
                .forEach(listener -> Optional.ofNullable(listener.protection().tls())
                        .ifPresent(settings -> clients.put(listener.name(), new Tls(settings))));
        return new TlsContexts(
                Map.copyOf(clients),
                Optional.ofNullable(config.peerListener().protection().tls()).map(Tls::new),
                Optional.ofNullable(config.http().tls()).map(Tls::new));
    }
}
