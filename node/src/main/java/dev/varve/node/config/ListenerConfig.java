package dev.varve.node.config;

import static java.util.Objects.requireNonNull;

import dev.varve.node.util.Text;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses {@code listeners} and {@code advertised.listeners}, and checks them against each other, the first contacts and
 * {@code process.roles}.
 */
record ListenerConfig(List<Listener> clientListeners, Listener peerListener, QuorumConfig quorum, ProcessRoles roles) {
    private static final Address DEFAULT_CLIENT = new Address("127.0.0.1", 9092);
    private static final Address DEFAULT_PEER = new Address("127.0.0.1", PeerAddress.USUAL_PORT);
    private static final Pattern LISTENER = Pattern.compile("([\\w-]+)://(.*)");

    static ListenerConfig read(NodeProperties file, int nodeId) {
        List<String> peerNames = file.list("controller.listener.names").stream()
                .map(ListenerConfig::upperCase)
                .toList();
        String peerName = peerNames.isEmpty() ? "CONTROLLER" : peerNames.get(0);
        QuorumConfig quorum = QuorumConfig.read(file);
        Map<String, Address> bound = listeners(file, "listeners");
        boolean peerWritten = bound.containsKey(peerName);
        boolean defaultsSuffice = peerNames.isEmpty() && quorum.leadsOnlyTo(DEFAULT_PEER, DEFAULT_PEER);
        boolean looksLikeBroker = !peerWritten
                && !defaultsSuffice
                && !quorum.isEmpty()
                && !quorum.voters().containsKey(nodeId);
        ProcessRoles roles = ProcessRoles.read(file, looksLikeBroker ? ProcessRoles.BROKER : ProcessRoles.COMBINED);
        if (bound.isEmpty() && roles != ProcessRoles.CONTROLLER) {
            bound.put("PLAINTEXT", DEFAULT_CLIENT);
        }
        boolean peerImplied = !peerWritten && roles == ProcessRoles.BROKER;
        if (!peerWritten && !peerImplied && !defaultsSuffice) {
            throw new ConfigException("listeners has no %s listener, which replication needs; add %s://HOST:9093"
                    .formatted(peerName, peerName));
        }
        Map<String, String> protocols = protocols(file);
        if ((peerWritten || peerImplied) && !protocols.isEmpty() && !protocols.containsKey(peerName)) {
            // As in Kafka. A misspelt name would leave replication in plain text.
            throw new ConfigException("listener.security.protocol.map lacks %s; add %s:SSL or %s:PLAINTEXT"
                    .formatted(peerName, peerName, peerName));
        }
        if (!peerImplied) {
            bound.putIfAbsent(peerName, DEFAULT_PEER);
        }

        Map<String, Address> advertised = listeners(file, "advertised.listeners");
        Address ownEntry = quorum.voters().get(nodeId);
        if (ownEntry != null && !peerImplied) {
            Address written = advertised.getOrDefault(peerName, requireNonNull(bound.get(peerName)));
            advertised.put(peerName, PeerAddress.ofVoter(file, ownEntry, written, advertised.containsKey(peerName)));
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
        requireFittingRoles(roles, clients, quorum, nodeId);
        for (String name : advertised.keySet()) {
            if (!bound.containsKey(name)) {
                throw new ConfigException("advertised.listeners names " + name + ", which is not in listeners");
            }
        }
        Listener peer = peerImplied
                ? PeerAddress.impliedOnBroker(
                        file,
                        peerName,
                        ListenerSecurity.ofPeers(file, peerName, protocolOf(peerName, protocols, peerNames)),
                        clients)
                : listener.apply(peerName);
        return new ListenerConfig(
                clients,
                peer,
                roles != ProcessRoles.BROKER && quorum.leadsOnlyTo(peer.bound(), peer.advertised())
                        ? new QuorumConfig(Map.of(nodeId, peer.advertised()), List.of())
                        : quorum,
                roles);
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

    private static void requireFittingRoles(
            ProcessRoles roles, List<Listener> clients, QuorumConfig quorum, int nodeId) {
        if (roles == ProcessRoles.CONTROLLER && !clients.isEmpty()) {
            throw new ConfigException(
                    "process.roles is controller, and such a node serves no clients; remove %s from listeners, or set process.roles=broker,controller"
                            .formatted(clients.get(0).name()));
        }
        if (roles != ProcessRoles.CONTROLLER && clients.isEmpty()) {
            throw new ConfigException(
                    "listeners has no listener for clients; add PLAINTEXT://HOST:9092, or set process.roles=controller");
        }
        if (roles == ProcessRoles.BROKER && quorum.voters().containsKey(nodeId)) {
            throw new ConfigException(
                    "process.roles is broker, but node %d is in %s; take it out of there, or set process.roles=broker,controller"
                            .formatted(nodeId, QuorumConfig.VOTERS));
        }
        if (roles == ProcessRoles.BROKER && quorum.isEmpty()) {
            throw new ConfigException(
                    "process.roles is broker, so the node needs a cluster to join; name its controllers in "
                            + QuorumConfig.BOOTSTRAP_SERVERS);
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
