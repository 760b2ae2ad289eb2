package dev.varve.node.cluster;

import dev.varve.node.config.Listener;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.disk.DataDirectories;
import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.Endpoint;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.Protos;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Works out what a node needs to reach its cluster: its own registration, its peers' addresses, and why it is still
 * waiting.
 */
public final class ClusterContact {
    private ClusterContact() {}

    public static NodeInfo describe(ServerConfig config, DataDirectories directories) {
        return NodeInfo.newBuilder()
                .setNodeId(config.nodeId())
                .addAllClientEndpoints(
                        config.clientListeners().stream().map(Listener::toProto).toList())
                .setPeerEndpoint(config.peerListener().toProto())
                .setRack(config.rack())
                .addAllDirectoryIds(directories.byId().keySet().stream()
                        .map(Protos::toProto)
                        .toList())
                .setMetadataReplicaId(directories.metadataReplicaId())
                .setClusterPort(config.clusterPort().orElse(0))
                .setMaxReplicas(MemoryLimits.OF_THIS_PROCESS.maxReplicas())
                .setMaxFeatureLevel(FeatureLevel.NEWEST.number())
                .build();
    }

    public static Map<Integer, Endpoint> peerAddresses(ServerConfig config, MetadataImage image) {
        Map<Integer, Endpoint> addresses = new HashMap<>();
        image.nodes().forEach((id, node) -> addresses.put(id, node.getPeerEndpoint()));
        config.voters()
                .forEach((id, address) -> addresses.put(
                        id,
                        Endpoint.newBuilder()
                                .setHost(address.host())
                                .setPort(address.port())
                                .build()));
        addresses.remove(config.nodeId());
        return addresses;
    }

    public static String whyWaiting(boolean bootstrapped, Set<Integer> absentVoters) {
        if (absentVoters.isEmpty()) {
            return bootstrapped
                    ? "no voter is missing, but the metadata has no leader that it has caught up with; see 'varve cluster status'"
                    : "no voter is missing, and the cluster is being founded";
        }
        String need = bootstrapped
                ? "a majority of the voters must be running with their metadata"
                : "all voters must meet once to found a cluster";
        return need + ", and it has no link to the nodes " + absentVoters;
    }
}
