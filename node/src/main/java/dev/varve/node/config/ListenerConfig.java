package dev.varve.node.config;

import static java.util.Objects.requireNonNull;

import dev.varve.node.util.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses {@code listeners}, {@code advertised.listeners} and {@code controller.quorum.voters}, and checks them against
 * each other.
 */
record ListenerConfig(List<Listener> clientListeners, Listener peerListener, Map<Integer, Address> voters) {
    private static final String VOTERS = "controller.quorum.voters";
    private static final Address DEFAULT_CLIENT = new Address("127.0.0.1", 9092);
    private static final Address DEFAULT_PEER = new Address("127.0.0.1", 9093);
    private static final Pattern LISTENER = Pattern.compile("([\\w-]+)://(.*)");
    private static final Pattern VOTER = Pattern.compile("([0-9]{1,9})@(.*)");

    static ListenerConfig read(NodeProperties file, int nodeId) {
        List<String> peerNames = file.list("controller.listener.names").stream()
                .map(ListenerConfig::upperCase)
                .toList();
        String peerName = peerNames.isEmpty() ? "CONTROLLER" : peerNames.get(0);
        Map<Integer, Address> voters = voters(file);
        Map<String, Address> bound = listeners(file, "listeners");
        if (bound.isEmpty()) {
            bound.put("PLAINTEXT", DEFAULT_CLIENT);
        }
        if (!bound.containsKey(peerName) && (!voters.isEmpty() || !peerNames.isEmpty())) {
            throw new ConfigException("listeners has no %s listener, which replication needs; add %s://HOST:9093"
                    .formatted(peerName, peerName));
        }
        Map<String, String> protocols = protocols(file);
        if (bound.containsKey(peerName) && !protocols.isEmpty() && !protocols.containsKey(peerName)) {
            // As in Kafka. A misspelt name would leave replication in plain text.
            throw new ConfigException("listener.security.protocol.map lacks %s; add %s:SSL or %s:PLAINTEXT"
                    .formatted(peerName, peerName, peerName));
        }
        bound.putIfAbsent(peerName, DEFAULT_PEER);

        Map<String, Address> advertised = listeners(file, "advertised.listeners");

        if (voters.containsKey(nodeId)) {
            advertised.put(peerName, voters.get(nodeId));
        }
        Function<String, Listener> listener = name -> {
            String protocol = protocolOf(name, protocols, peerNames);
            return listener(
                    name,
                    requireNonNull(bound.get(name)),
                    advertised.get(name),
                    name.equals(peerName)
                            ? ListenerSecurity.ofPeers(file, name, protocol)
                            : ListenerSecurity.ofClients(file, name, protocol));
        };
        List<Listener> clients = bound.keySet().stream()
                .filter(name -> !name.equals(peerName) && !peerNames.contains(name))
                .map(listener)
                .toList();
        if (clients.isEmpty()) {
            throw new ConfigException("listeners has no listener for clients; add PLAINTEXT://HOST:9092");
        }
        for (String name : advertised.keySet()) {
            if (!bound.containsKey(name)) {
                throw new ConfigException("advertised.listeners names " + name + ", which is not in listeners");
            }
        }
        Listener peer = listener.apply(peerName);
        requireVotersOrSelf(file, voters, peer);
        Map<Integer, Address> quorum = voters.isEmpty() ? Map.of(nodeId, peer.advertised()) : Map.copyOf(voters);
        requireFittingRoles(file, quorum.containsKey(nodeId), nodeId);
        return new ListenerConfig(clients, peer, quorum);
    }

    private static Listener listener(
            String name, Address bound, @Nullable Address advertised, ListenerSecurity protection) {
        Address shown = advertised != null ? advertised : bound;
        if (shown.host().isEmpty()) {
            return new Listener(name, bound, new Address(hostName(), shown.port()), protection);
        }
        if (shown.isWildcard()) {
            throw new ConfigException("nobody can connect to %s; give %s a reachable address in advertised.listeners"
                    .formatted(shown, name));
        }
        return new Listener(name, bound, shown, protection);
    }

    private static Map<String, Address> listeners(NodeProperties file, String key) {
        Map<String, Address> listeners = new LinkedHashMap<>();
        for (String entry : file.list(key)) {
            Matcher parts = LISTENER.matcher(entry);
            Address address = (parts.matches() ? Address.parse(parts.group(2)) : Optional.<Address>empty())
                    .orElseThrow(() -> new ConfigException(
                            "%s has %s, but each entry must be NAME://HOST:PORT".formatted(key, Text.quote(entry))));
            if (listeners.put(upperCase(parts.group(1)), address) != null) {
                throw new ConfigException(key + " names " + parts.group(1) + " twice");
            }
        }
        return listeners;
    }

    private static Map<Integer, Address> voters(NodeProperties file) {
        Map<Integer, Address> voters = new HashMap<>();
        for (String entry : file.list(VOTERS)) {
            Matcher parts = VOTER.matcher(entry);
            Address address = (parts.matches() ? Address.parse(parts.group(2)) : Optional.<Address>empty())
                    .filter(parsed -> !parsed.isWildcard())
                    .orElseThrow(() -> new ConfigException(
                            "%s has %s, but each entry must be ID@HOST:PORT".formatted(VOTERS, Text.quote(entry))));
            if (voters.containsValue(address) || voters.put(Integer.valueOf(parts.group(1)), address) != null) {
                throw new ConfigException(
                        "%s repeats the id or the address of %s".formatted(VOTERS, Text.quote(entry)));
            }
        }
        return voters;
    }

    static Map<String, String> protocols(NodeProperties file) {
        Map<String, String> protocols = new HashMap<>();
        for (String entry : file.list("listener.security.protocol.map")) {
            String[] parts = upperCase(entry).split("\\s*:\\s*", -1);
            if (parts.length != 2) {
                throw ConfigException.badValue(
                        "listener.security.protocol.map", entry, "each entry must be NAME:PROTOCOL");
            }
            if (protocols.put(parts[0], parts[1]) != null) {
                throw new ConfigException("listener.security.protocol.map names " + Text.quote(parts[0]) + " twice");
            }
        }
        return protocols;
    }

    private static String protocolOf(String name, Map<String, String> protocols, List<String> peerNames) {
        boolean plainByDefault =
                (peerNames.contains(name) || name.equals("CONTROLLER")) && !name.matches("SSL|SASL_.*");
        String protocol = protocols.getOrDefault(name, plainByDefault ? "PLAINTEXT" : name);
        if (!protocol.matches("PLAINTEXT|SSL|SASL_SSL|SASL_PLAINTEXT")) {
            throw new ConfigException(
                    "the listener %s has no protocol; add %s:PLAINTEXT to listener.security.protocol.map, or SSL, SASL_PLAINTEXT or SASL_SSL"
                            .formatted(name, name));
        }
        return protocol;
    }

    /**
     * Varve has no dynamic quorum (KIP-853), so {@code controller.quorum.bootstrap.servers} without a list of voters
     * may name only this node.
     */
    private static void requireVotersOrSelf(NodeProperties file, Map<Integer, Address> voters, Listener peer) {
        for (String server : file.list("controller.quorum.bootstrap.servers")) {
            if (voters.isEmpty()
                    && Address.parse(server)
                            .filter(address -> isSelf(address, peer))
                            .isEmpty()) {
                throw new ConfigException(
                        "controller.quorum.bootstrap.servers names %s, which is not this node; list all voters in %s=ID@HOST:PORT,..."
                                .formatted(Text.quote(server), VOTERS));
            }
        }
    }

    private static boolean isSelf(Address address, Listener peer) {
        if (address.equals(peer.advertised()) || address.equals(peer.bound())) {
            return true;
        }
        try {
            InetAddress host = InetAddress.getByName(address.host());
            return address.port() == peer.bound().port()
                    && (host.isLoopbackAddress() || NetworkInterface.getByInetAddress(host) != null);
        } catch (IOException e) {
            return false;
        }
    }

    private static void requireFittingRoles(NodeProperties file, boolean isVoter, int nodeId) {
        Set<String> roles = Set.copyOf(file.list("process.roles").stream()
                .map(ListenerConfig::upperCase)
                .toList());
        if (!roles.isEmpty() && !roles.equals(isVoter ? Set.of("BROKER", "CONTROLLER") : Set.of("BROKER"))) {
            throw ConfigException.badValue(
                    "process.roles",
                    file.text("process.roles").orElseThrow(),
                    isVoter
                            ? "must be broker,controller, because node %d is a voter".formatted(nodeId)
                            : "must be broker, because node %d is not in %s".formatted(nodeId, VOTERS));
        }
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getCanonicalHostName();
        } catch (UnknownHostException e) {
            throw new ConfigException("this machine's name cannot be found; name a host in advertised.listeners");
        }
    }

    private static String upperCase(String text) {
        return text.toUpperCase(Locale.ROOT);
    }
}
