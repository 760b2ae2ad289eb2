package dev.varve.node.config;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;

/** The address of the controller listener, where the file leaves it out or gives two. */
final class PeerAddress {
    static final int USUAL_PORT = 9093;

    private PeerAddress() {}

    /**
     * A Kafka broker's file has no controller listener, and Varve replicates over it. So it goes on the host where
     * Kafka's brokers would reach this one. On loopback it takes any port, because a controller may need the usual one.
     */
    static Listener impliedOnBroker(
            NodeProperties file, String name, ListenerSecurity protection, List<Listener> clients) {
        String interBroker = file.text("inter.broker.listener.name")
                .or(() -> file.text("security.inter.broker.protocol"))
                .orElse("")
                .toUpperCase(Locale.ROOT);
        Listener beside = clients.stream()
                .filter(listener -> listener.name().equals(interBroker))
                .findFirst()
                .orElse(clients.get(0));
        if (beside.advertised().isLoopback()) {
            Address any = new Address(beside.advertised().host(), Address.ANY_PORT);
            return new Listener(name, any, any, protection);
        }
        Address bound = new Address(beside.bound().host(), USUAL_PORT);
        for (Listener client : clients) {
            if (client.bound().overlaps(bound)) {
                throw new ConfigException(
                        "replication needs a %s listener, and %s has its usual port %d; add %s://%s to listeners, with a free port"
                                .formatted(
                                        name,
                                        client.name(),
                                        USUAL_PORT,
                                        name,
                                        bound.toString().replaceFirst("[0-9]+$", "PORT")));
            }
        }
        Address advertised = new Address(beside.advertised().host(), USUAL_PORT);
        file.warn(
                "listeners has no %s listener, which replication needs, so it is on %s; the other nodes must reach that port"
                        .formatted(name, advertised));
        return new Listener(name, bound, advertised, protection);
    }

    /**
     * Chooses between the node's entry in {@code controller.quorum.voters} and what its listeners say. The entry is the
     * name that other nodes use and certificates carry, so it stands unless the node has clearly moved away from it.
     */
    static Address ofVoter(NodeProperties file, Address entry, Address listener, boolean advertised) {
        InetSocketAddress listed = entry.resolve();
        InetSocketAddress own = listener.resolve();
        boolean moved = listed.isUnresolved()
                // Certificates may need a name that is slow to appear, so a bound address alone is not enough then.
                ? advertised && !listener.equals(entry) && !listener.isWildcard() && !listener.isLoopback()
                : !listener.isWildcard()
                        && !own.isUnresolved()
                        && !listed.equals(own)
                        && entry.isLoopback() == listener.isLoopback();
        if (moved) {
            file.warn("%s has this node at %s, and its listeners at %s, which is what it tells the other nodes"
                    .formatted(QuorumConfig.VOTERS, entry, listener));
        }
        return moved ? listener : entry;
    }
}
