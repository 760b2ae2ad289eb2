package dev.varve.node.config;

import java.net.InetAddress;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Warns about ports that are open to the network without TLS or logins, and refuses settings that only appear to
 * protect them.
 */
record InsecureListenerCheck(NodeProperties file, ListenerConfig network) {
    private static final String WARNING = "INSECURE: ";
    private static final String TRUSTED = "controller.network.trusted";

    /**
     * A PLAINTEXT controller listener checks neither logins nor ACLs, so beyond loopback it would bypass both.
     *
     * @return the listeners to use, in which a cluster's only node has that listener on loopback
     */
    ListenerConfig protectPeerPorts(int nodeId, AccessPolicy access) {
        Listener peer = network.peerListener();
        boolean restricted = access.enforced()
                || network.clientListeners().stream()
                        .anyMatch(listener -> !listener.protection().admitsAnonymous());
        if (file.flag(TRUSTED, false) || !restricted || !isOpenBeyondLoopback(peer)) {
            return network;
        }
        if (!network.quorum().namesOnly(nodeId) || network.roles() == ProcessRoles.CONTROLLER) {
            throw new ConfigException(
                    "the listener %s (%s) and cluster.port are plain text beyond loopback, and would open all records to anybody in spite of logins and ACLs; %s"
                            .formatted(peer.name(), peer.bound(), remedyFor(peer)));
        }
        Address loopback = new Address(
                InetAddress.getLoopbackAddress().getHostAddress(), peer.bound().port());
        file.warn(
                "the listener %s and cluster.port listen on %s only, because they are plain text and clients have logins or ACLs; before you add a node, %s"
                        .formatted(peer.name(), loopback.host(), remedyFor(peer)));
        return new ListenerConfig(
                network.clientListeners(),
                new Listener(peer.name(), loopback, loopback, peer.protection()),
                network.quorum(),
                network.roles());
    }

    static String remedyFor(Listener peer) {
        String protect = peer.protection().tls() == null
                ? "map %s to SSL, SASL_SSL or SASL_PLAINTEXT in listener.security.protocol.map".formatted(peer.name())
                : "remove " + TlsMode.KEY;
        return "%s, or set %s=true if only nodes can reach those ports".formatted(protect, TRUSTED);
    }

    void check(AccessPolicy access, HttpConfig http) {
        Listener peer = network.peerListener();
        if (peer.protection().tlsMode() != TlsMode.REQUIRE) {
            file.warn(WARNING
                    + "the listener %s accepts plain text until you remove %s".formatted(peer.name(), TlsMode.KEY));
        } else if (isOpenBeyondLoopback(peer)) {
            file.warn(WARNING
                    + "the listener %s (%s) and cluster.port are plain text beyond loopback. Whoever reaches them can read and change all data; make %s an SSL listener"
                            .formatted(peer.name(), peer.bound(), peer.name()));
        } else if (isPlainBeyondLoopback(peer)) {
            file.warn(WARNING
                    + "the listener %s (%s) is plain text beyond loopback. Whoever is on the network's path between nodes can read and change all data; make %s a SASL_SSL listener"
                            .formatted(peer.name(), peer.bound(), peer.name()));
        }
        for (Listener listener : network.clientListeners()) {
            if (isPlainBeyondLoopback(listener)) {
                file.warn(WARNING
                        + "the listener %s (%s) is plain text beyond loopback%s"
                                .formatted(
                                        listener.name(),
                                        listener.bound(),
                                        listener.protection().mechanisms().contains(ListenerSecurity.PLAIN)
                                                ? ", passwords included"
                                                : listener.protection().admitsAnonymous() && !access.enforced()
                                                        ? ", and lets anybody do everything"
                                                        : ""));
            } else if (listener.protection().admitsAnonymous()
                    && !access.enforced()
                    && !listener.bound().isLoopback()) {
                file.warn(WARNING
                        + "the listener %s (%s) lets anybody do everything; set ssl.client.auth=required"
                                .formatted(listener.name(), listener.bound()));
            }
        }
        if (http.enabled() && http.tls() == null && !http.isLoopback()) {
            file.warn(WARNING + "the console on " + http.host()
                    + " is plain text beyond loopback, passwords included; set http.tls=true");
        }
        checkInterBroker(peer);
    }

    private void checkInterBroker(Listener peer) {
        List<String> set = Stream.of(
                        "inter.broker.listener.name",
                        "security.inter.broker.protocol",
                        "sasl.mechanism.inter.broker.protocol")
                .filter(key -> file.text(key).isPresent())
                .toList();
        if (set.isEmpty()) {
            return;
        }
        String name = file.text("inter.broker.listener.name").orElse("").toUpperCase(Locale.ROOT);
        boolean asksForTls = file.text("security.inter.broker.protocol")
                        .orElse("")
                        .toUpperCase(Locale.ROOT)
                        .endsWith("SSL")
                || ListenerConfig.protocols(file).getOrDefault(name, name).endsWith("SSL");
        if (asksForTls && isPlainBeyondLoopback(peer)) {
            throw new ConfigException(
                    "%s asks for TLS between nodes, but replication uses the listener %s, which is plain text; map it to SSL or SASL_SSL in listener.security.protocol.map"
                            .formatted(set.get(0), peer.name()));
        }
        file.warn("replication uses the listener %s, so these have no effect: %s"
                .formatted(peer.name(), String.join(", ", set)));
    }

    private static boolean isOpenBeyondLoopback(Listener peer) {
        return peer.protection().admitsAnonymous() && !peer.bound().isLoopback();
    }

    private static boolean isPlainBeyondLoopback(Listener listener) {
        return listener.protection().admitsPlainText() && !listener.bound().isLoopback();
    }
}
