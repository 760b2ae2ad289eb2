package dev.varve.node.cluster;

import dev.varve.node.config.Address;
import dev.varve.node.config.Listener;
import dev.varve.node.config.ProcessRoles;
import dev.varve.node.config.QuorumConfig;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.disk.DataDirectories;
import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.Endpoint;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.Contact;
import dev.varve.replication.peer.FirstContacts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Works out what a node needs to reach its cluster: its own registration, its peers' addresses, and why it is still
 * waiting.
 */
public final class ClusterContact {
    /** Members call a missing node four times a second. Beyond loopback, TCP repeats a lost call only after a second. */
    private static final long LISTEN_ON_LOOPBACK_MS = 1000;

    private static final long LISTEN_MS = 3000;

    private ClusterContact() {}

    /** {@code peerPort} is the port that the controller listener has bound. */
    public static NodeInfo describe(ServerConfig config, DataDirectories directories, int peerPort) {
        Endpoint peer = config.peerListener().toProto();
        return NodeInfo.newBuilder()
                .setNodeId(config.nodeId())
                .addAllClientEndpoints(
                        config.clientListeners().stream().map(Listener::toProto).toList())
                .setPeerEndpoint(
                        peer.getPort() == Address.ANY_PORT
                                ? peer.toBuilder().setPort(peerPort).build()
                                : peer)
                .setControllerOnly(config.roles() == ProcessRoles.CONTROLLER)
                .setRack(config.rack())
                .addAllDirectoryIds(directories.byId().keySet().stream()
                        .map(Protos::toProto)
                        .toList())
                .setMetadataReplicaId(directories.metadataReplicaId())
                .setClusterPort(config.clusterPort().orElse(0))
                .setFaultsEnabled(config.faultsEnabled())
                .setMaxReplicas(MemoryLimits.OF_THIS_PROCESS.maxReplicas())
                .setMinFeatureLevel(FeatureLevel.OLDEST.number())
                .setMaxFeatureLevel(FeatureLevel.NEWEST.number())
                .build();
    }

    public static FirstContacts firstContacts(ServerConfig config) {
        List<Contact> contacts = new ArrayList<>();
        new TreeMap<>(config.quorum().voters())
                .forEach((id, address) -> contacts.add(new Contact(id, address.host(), address.port())));
        config.quorum()
                .bootstrapServers()
                .forEach(address -> contacts.add(new Contact(Contact.ANY_NODE, address.host(), address.port())));
        return new FirstContacts(
                List.copyOf(contacts),
                config.roles() != ProcessRoles.BROKER,
                config.peerListener().advertised().isLoopback() ? LISTEN_ON_LOOPBACK_MS : LISTEN_MS);
    }

    public static Map<Integer, Endpoint> peerAddresses(MetadataImage image) {
        Map<Integer, Endpoint> addresses = new HashMap<>();
        image.nodes().forEach((id, node) -> addresses.put(id, node.getPeerEndpoint()));
        return addresses;
    }

    /** For a node that belongs to a cluster. */
    public static String whyWaiting(Set<Integer> absentVoters) {
        return absentVoters.isEmpty()
                ? "no voter is missing, but the metadata has no leader that it has caught up with; see 'varve cluster status'"
                : "a majority of the voters must be running with their metadata, and it has no link to the nodes "
                        + absentVoters;
    }

    /** Editing the list changes no vote, and a list that is out of date could found a second cluster. */
    public static Optional<String> warningAboutList(QuorumConfig quorum, Set<Integer> voters) {
        Set<Integer> listed = new TreeSet<>(quorum.voters().keySet());
        if (listed.isEmpty() || listed.equals(voters)) {
            return Optional.empty();
        }
        return Optional.of("the metadata's voters are the nodes %s, and %s names %s; %s"
                .formatted(
                        new TreeSet<>(voters),
                        QuorumConfig.VOTERS,
                        listed,
                        listed.containsAll(voters)
                                ? "only 'varve cluster add-voter' gives a node a vote"
                                : "replace it with their addresses in " + QuorumConfig.BOOTSTRAP_SERVERS
                                        + ", so that this node finds them if it loses its disk"));
    }
}
