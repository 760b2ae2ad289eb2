package dev.varve.node.cluster;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.disk.DataDirectories;
import dev.varve.node.disk.LastKnownNodes;
import dev.varve.node.disk.RateLimit;
import dev.varve.node.metadata.Assignments;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.Endpoint;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.peer.PeerNetwork;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Applies each new metadata image to this node's replicas and links. Kafka's {@code BrokerMetadataPublisher}. */
public final class MetadataPublisher {
    private final ServerConfig config;
    private final CompletableFuture<BootstrapRecord> bootstrap;
    private final NodeActors actors;
    private final LocalReplicas replicas;
    private final DataDirectories directories;
    private final PeerNetwork peers;
    private final LastKnownNodes lastKnownNodes;
    private final RateLimit catchUpRate;
    private MetadataImage previous = MetadataImage.EMPTY;

    public MetadataPublisher(
            ServerConfig config,
            CompletableFuture<BootstrapRecord> bootstrap,
            NodeActors actors,
            LocalReplicas replicas,
            DataDirectories directories,
            PeerNetwork peers,
            RateLimit catchUpRate) {
        this.config = config;
        this.bootstrap = bootstrap;
        this.actors = actors;
        this.replicas = replicas;
        this.directories = directories;
        this.peers = peers;
        this.lastKnownNodes = new LastKnownNodes(directories);
        this.catchUpRate = catchUpRate;
    }

    /** For one thread at a time. */
    public void publish(MetadataImage image) {
        if (image.supports(FeatureLevel.WRITE_AHEAD_LOG)) {
            directories.byId().values().forEach(directory -> directory.wal().enable());
        }
        Assignments.between(previous, image, config).ifPresent(actors::assign);
        if (image.issued().era() != previous.issued().era()) {
            directories.nameForgottenReplicas(image.issued());
        }
        previous = image;
        catchUpRate.setRate(image.defaultsFor(config).catchUpRate());
        Optional.ofNullable(replicas.find(PartitionId.METADATA))
                .ifPresent(replica -> replica.setTargetVoters(Assignments.metadataTarget(bootstrap.join(), image)));
        Map<Integer, Endpoint> addresses = ClusterContact.peerAddresses(image);
        peers.useAddresses(addresses);
        lastKnownNodes.store(addresses, image.quorum().wantedVoters(bootstrap.join()));
    }
}
