package dev.varve.node.config;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.peer.PeerNetwork;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A node's validated settings. Kafka's KafkaConfig.
 *
 * @param clientListeners empty on a dedicated controller
 * @param rack empty if there is none
 * @param rackAwareFetch whether consumers may fetch from a follower in their rack
 * @param clusterPort empty if the node may pick a free one, which is allowed only on loopback
 * @param peerPortsConfined whether the controller listener was moved to loopback for safety
 * @param file the keys that the file sets and Varve uses
 * @param builtIn the defaults of the keys that cannot change while the node runs
 * @param warnings about keys that have no effect
 */
public record ServerConfig(
        int nodeId,
        List<Listener> clientListeners,
        Listener peerListener,
        QuorumConfig quorum,
        ProcessRoles roles,
        OptionalInt clusterPort,
        boolean peerPortsConfined,
        HttpConfig http,
        AccessPolicy access,
        ConnectionPolicy connections,
        String rack,
        boolean rackAwareFetch,
        List<Path> dataDirectories,
        TopicPolicy topics,
        Limits limits,
        GroupPolicy groups,
        TransactionPolicy transactions,
        MaintenanceConfig maintenance,
        boolean faultsEnabled,
        Optional<InitialUser> initialUser,
        ConfigSource source,
        Map<String, String> file,
        Map<String, String> builtIn,
        List<String> warnings) {

    public static final int USUAL_CLUSTER_PORT = 9094;

    private static final String SELECTOR = "replica.selector.class";
    private static final String RACK_AWARE = "org.apache.kafka.common.replica.RackAwareReplicaSelector";

    /** {@code replicationFactor} is -1 for the number of registered nodes, at most 3. */
    public record TopicPolicy(boolean autoCreate, boolean deletable, int partitions, int replicationFactor) {}

    public record Limits(int maxRequestBytes, int maxFetchBytes, long maxLagMs, long producerExpiryMs) {
        public static final Limits DEFAULTS = new Limits(100 << 20, 55 << 20, 30_000, 86_400_000);
    }

    /** Throws {@link ConfigException}. With no properties it gives one node on loopback. */
    public static ServerConfig of(Map<String, String> properties) {
        Map<String, String> fixed = Map.copyOf(properties);
        return of(() -> fixed, Set.of());
    }

    /** The same, from settings that are read again whenever one of these files changes. */
    public static ServerConfig of(Supplier<Map<String, String>> written, Set<Path> files) {
        ConfigProviders providers = new ConfigProviders(written.get());
        try {
            Set<Path> named = new HashSet<>(providers.files());
            JaasFile.pathOf(Optional.ofNullable(providers.resolved().get(JaasFile.KEY))
                            .map(String::trim))
                    .ifPresent(named::add);
            return read(new NodeProperties(providers.resolved()), new ConfigSource(written, files, named));
        } catch (ConfigException e) {
            throw providers.redact(e);
        }
    }

    /**
     * Throws {@link ConfigException} if the controller listener was moved to loopback because this seemed to be the
     * only node, but the metadata lists others.
     */
    public void requireReachableBy(Collection<NodeInfo> registered) {
        if (peerPortsConfined && !requireNonNull(quorum.voters().get(nodeId)).isLoopback()) {
            for (NodeInfo other : registered) {
                if (other.getNodeId() != nodeId && !other.getDrained()) {
                    throw new ConfigException("node %d must reach the listener %s, which is plain text; %s"
                            .formatted(
                                    other.getNodeId(),
                                    peerListener.name(),
                                    InsecureListenerCheck.remedyFor(peerListener)));
                }
            }
        }
    }

    /** The keys that only a node's file can set. */
    public static Set<String> fixedKeys() {
        return FixedKeys.ALL;
    }

    private static final class FixedKeys {
        static final Set<String> ALL = find();

        private static Set<String> find() {
            NodeProperties empty = new NodeProperties(Map.of());
            read(empty, new ConfigSource(Map::of, Set.of(), Set.of()));
            return empty.known().stream()
                    .filter(key ->
                            TopicSetting.withNodeKey(key).isEmpty() && !NodeDefaults.OF_THE_NODE.containsKey(key))
                    .collect(Collectors.toUnmodifiableSet());
        }
    }

    private static ServerConfig read(NodeProperties file, ConfigSource source) {
        checkTopicDefaults(file);
        int nodeId = nodeId(file);
        ListenerConfig written = ListenerConfig.read(file, nodeId);
        HttpConfig http = HttpConfig.read(file, written);
        AccessPolicy access = AccessPolicy.read(file, written.peerListener());
        ListenerConfig network = new InsecureListenerCheck(file, written).protectPeerPorts(nodeId, access);
        OptionalInt clusterPort =
                file.port("cluster.port", network.peerListener().bound().host(), USUAL_CLUSTER_PORT);
        if (clusterPort.isEmpty() && network.peerListener().bound().port() == Address.ANY_PORT) {
            clusterPort = OptionalInt.of(Address.ANY_PORT); // A controller on this machine may need the usual one.
        }
        requireDistinctPorts(network, clusterPort, http);
        ConnectionPolicy connections = ConnectionPolicy.read(file);
        Optional<InitialUser> initialUser = InitialUser.read(file);
        new InsecureListenerCheck(file, network).check(access, http);
        file.refuseUnreadSecuritySettings(Stream.concat(
                        Stream.of("HTTP", network.peerListener().name()),
                        network.clientListeners().stream().map(Listener::name))
                .collect(toSet()));
        return new ServerConfig(
                nodeId,
                network.clientListeners(),
                network.peerListener(),
                network.quorum(),
                network.roles(),
                clusterPort,
                !network.equals(written),
                http,
                access,
                connections,
                file.text("broker.rack").orElse(""),
                rackAwareFetch(file, network),
                dataDirectories(file),
                new TopicPolicy(
                        file.flag("auto.create.topics.enable", true),
                        file.flag("delete.topic.enable", true),
                        file.integer("num.partitions", ValueType.intAtLeast(1), 1),
                        file.integer("default.replication.factor", ValueType.between(1, Short.MAX_VALUE), -1)),
                new Limits(
                        file.integer(
                                "socket.request.max.bytes",
                                ValueType.between(1024, PeerNetwork.MAX_BATCH_BYTES),
                                Limits.DEFAULTS.maxRequestBytes()),
                        file.integer(
                                "fetch.max.bytes", ValueType.between(1024, 1 << 30), Limits.DEFAULTS.maxFetchBytes()),
                        file.integer(
                                "replica.lag.time.max.ms", ValueType.intAtLeast(1), (int) Limits.DEFAULTS.maxLagMs()),
                        file.integer("producer.id.expiration.ms", ValueType.intAtLeast(1), (int)
                                Limits.DEFAULTS.producerExpiryMs())),
                GroupPolicy.read(file),
                TransactionPolicy.read(file),
                MaintenanceConfig.read(file),
                file.flag("faults.enable", false),
                initialUser,
                source,
                // These come last, when every key that Varve uses has been read.
                file.used(),
                file.builtIn(),
                file.allWarnings());
    }

    /**
     * {@code cluster.port} and {@code http.port} are bound late, so a clash with the node's own listeners would not
     * stop the start.
     */
    private static void requireDistinctPorts(ListenerConfig network, OptionalInt clusterPort, HttpConfig http) {
        Map<String, Address> bound = new LinkedHashMap<>();
        Stream.concat(network.clientListeners().stream(), Stream.of(network.peerListener()))
                .forEach(listener -> bound.put("the listener " + listener.name(), listener.bound()));
        BiConsumer<String, Address> add = (key, address) -> {
            bound.forEach((owner, taken) -> {
                if (taken.overlaps(address)) {
                    throw new ConfigException(
                            "%s and %s both use port %d; set %s to another".formatted(owner, key, address.port(), key));
                }
            });
            bound.put(key, address);
        };
        String peerHost = network.peerListener().bound().host();
        clusterPort.ifPresent(port -> add.accept("cluster.port", new Address(peerHost, port)));
        if (http.enabled()) {
            http.port().ifPresent(port -> add.accept("http.port", new Address(http.host(), port)));
        }
    }

    private static boolean rackAwareFetch(NodeProperties file, ListenerConfig network) {
        boolean enabled = file.text(SELECTOR)
                .map(name -> ValueType.oneOf(RACK_AWARE).normalise(SELECTOR, name))
                .isPresent();
        if (enabled
                && file.text("broker.rack").isEmpty()
                && !network.clientListeners().isEmpty()) {
            file.warn(SELECTOR + " is set without broker.rack, so no consumer will read from this node's followers");
        }
        return enabled;
    }

    private static int nodeId(NodeProperties file) {
        int brokerId = file.integer("broker.id", ValueType.intAtLeast(-1), -1);
        int nodeId = file.integer("node.id", ValueType.intAtLeast(0), brokerId);
        if (brokerId >= 0 && brokerId != nodeId) {
            throw new ConfigException(
                    "node.id is %d and broker.id is %d; remove broker.id".formatted(nodeId, brokerId));
        }
        if (nodeId < 0 && file.text("controller.quorum.voters").isPresent()) {
            throw new ConfigException("node.id is missing, and controller.quorum.voters needs it");
        }
        if (nodeId < 0 && file.list(QuorumConfig.BOOTSTRAP_SERVERS).size() > 1) {
            throw new ConfigException("node.id is missing, and each node of a cluster needs its own");
        }
        return nodeId < 0 ? 1 : nodeId;
    }

    private static List<Path> dataDirectories(NodeProperties file) {
        Optional<String> single = file.text("log.dir");
        String listed = file.text("log.dirs").or(() -> single).orElse("varve-data");
        List<Path> directories = new ArrayList<>();
        for (String entry : ValueType.split(listed)) {
            Path directory = pathOf(entry);
            if (directories.stream().anyMatch(other -> other.startsWith(directory) || directory.startsWith(other))) {
                throw ConfigException.badValue(
                        "log.dirs", listed, "may not name a directory twice, or one inside another");
            }
            directories.add(directory);
        }
        if (directories.isEmpty()) {
            throw ConfigException.badValue("log.dirs", listed, "must name a directory");
        }
        return List.copyOf(directories);
    }

    private static Path pathOf(String entry) {
        if (entry.matches("[\"'~].*")) {
            throw ConfigException.badValue(
                    "log.dirs", entry, "quotes and ~ mean nothing in a properties file; write the plain path");
        }
        try {
            return Path.of(entry).toAbsolutePath().normalize();
        } catch (InvalidPathException e) {
            throw ConfigException.badValue("log.dirs", entry, "that is not a path here (is the locale set to UTF-8?)");
        }
    }

    private static void checkTopicDefaults(NodeProperties file) {
        for (TopicSetting setting : TopicSetting.values()) {
            setting.nodeKeys().forEach(key -> file.check(key, setting::normalise));
        }
        new TreeMap<>(NodeDefaults.OF_THE_NODE).forEach((key, type) -> file.check(key, type.check()));
        // Ignoring either would delete records that someone expects to keep.
        file.check(
                "log.cleaner.enable",
                ValueType.only(true, "only cleanup.policy decides what is compacted")
                        .check());
        file.check(
                "remote.log.storage.system.enable",
                ValueType.only(false, "Varve has no tiered storage").check());
    }
}
