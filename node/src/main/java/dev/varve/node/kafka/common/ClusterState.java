package dev.varve.node.kafka.common;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Access;
import dev.varve.node.util.KafkaIds;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.IndirectLeaderView;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.storage.directory.Ids;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * What handlers know of the cluster: metadata, leaders and local replicas. Kafka's counterpart is MetadataCache.
 * Thread-safe.
 */
public record ClusterState(
        NodeInfo self,
        CompletableFuture<BootstrapRecord> bootstrap,
        MetadataView metadata,
        LeaderRegistry leaders,
        IndirectLeaderView indirectLeaders,
        LocalReplicas replicas) {
    /** A node as a client of one listener sees it. */
    public record Broker(
            int id, String host, int port, @Nullable String rack) {}

    /** A partition's replica that serves clients here, or else the error for it. */
    public record Lookup(
            Errors error,
            @Nullable PartitionId partition,
            @Nullable ReplicaHandle replica,
            ReplicaStatus status) {
        /** For a consumer. A leader that does not know its last stable offset yet cannot serve {@code read_committed}. */
        public Lookup forReading(boolean readCommitted) {
            return readCommitted && error == Errors.NONE && !status.stable().isKnown()
                    ? failed(Errors.NOT_LEADER_OR_FOLLOWER, partition)
                    : this;
        }

        public static Lookup failed(Errors error, @Nullable PartitionId partition) {
            return new Lookup(error, partition, null, ReplicaStatus.OFFLINE);
        }
    }

    public static final int NO_EPOCH = -1;

    /** The node must have joined a cluster. */
    public String clusterId() {
        return Ids.format(Protos.fromProto(bootstrap.join().getClusterId()));
    }

    public MetadataImage image() {
        return metadata.image();
    }

    boolean isAlive(int nodeId) {
        return nodeId == self.getNodeId() || leaders.livePeers().contains(nodeId);
    }

    /**
     * Whether Metadata responses list this node. It is enough that a peer hears it, because clients may reach a node
     * that this one cannot.
     */
    public boolean isListed(int nodeId) {
        return nodeId == self.getNodeId() || indirectLeaders.isHeard(nodeId);
    }

    /** Empty for a dedicated controller, which clients are not told of. */
    public Optional<Broker> broker(int nodeId, String listener) {
        return Optional.ofNullable(
                        nodeId == self.getNodeId() ? self : image().nodes().get(nodeId))
                .filter(node -> !node.getControllerOnly())
                .flatMap(node -> node.getClientEndpointsList().stream()
                        .filter(endpoint -> endpoint.getListener().equals(listener))
                        .map(endpoint -> new Broker(
                                nodeId,
                                endpoint.getHost(),
                                endpoint.getPort(),
                                node.getRack().isEmpty() ? null : node.getRack()))
                        .findFirst());
    }

    /** All brokers that have this listener, this one even before it has registered. */
    public List<Broker> brokers(String listener) {
        Set<Integer> ids = new TreeSet<>(image().nodes().keySet());
        ids.add(self.getNodeId());
        return ids.stream().flatMap(id -> broker(id, listener).stream()).toList();
    }

    /**
     * Where a client of this listener is to send commands: the controller if it is a broker that the client is told of,
     * and otherwise one that is, since any node forwards commands. -1 if there is none.
     */
    public int controllerId(String listener) {
        Optional<Integer> controller = indirectLeaders
                .leaderOf(PartitionId.METADATA)
                .map(announcement -> announcement.leader().nodeId());
        return Stream.of(controller.stream(), Stream.of(self.getNodeId()), image().nodes().keySet().stream())
                .flatMap(ids -> ids)
                .filter(id -> isListed(id) && broker(id, listener).isPresent())
                .findFirst()
                .orElse(-1);
    }

    /** Newer requests name a topic by its id, and leave the name empty. */
    public Optional<TopicImage> topic(String name, Uuid id) {
        return id.equals(Uuid.ZERO_UUID) ? image().topic(name) : image().topic(KafkaIds.fromKafka(id));
    }

    /**
     * Finds the local replica that leads a partition, after checking the client's ACL and its leader epoch, which may
     * be {@link #NO_EPOCH}.
     */
    public Lookup authorizeAndFindLeader(
            Access access, AclOperation operation, String name, Uuid id, int index, int clientEpoch) {
        return authorizeAndFind(access, operation, name, id, index, clientEpoch, (partition, status) -> false);
    }

    /** The same, but a follower that passes the test will do too. */
    public Lookup authorizeAndFind(
            Access access,
            AclOperation operation,
            String name,
            Uuid id,
            int index,
            int clientEpoch,
            BiPredicate<PartitionId, ReplicaStatus> followerServes) {
        TopicImage topic = topic(name, id).orElse(null);
        // The ACL is checked first, so that a client without one cannot learn whether the topic exists.
        if ((topic != null || id.equals(Uuid.ZERO_UUID))
                && !access.onTopic(operation, topic == null ? name : topic.name())) {
            return Lookup.failed(Errors.TOPIC_AUTHORIZATION_FAILED, null);
        }
        if (topic == null || !topic.hasPartition(index)) {
            return Lookup.failed(
                    topic == null && !id.equals(Uuid.ZERO_UUID)
                            ? Errors.UNKNOWN_TOPIC_ID
                            : Errors.UNKNOWN_TOPIC_OR_PARTITION,
                    null);
        }
        PartitionId partition = topic.partitionId(index);
        ReplicaHandle replica = replicas.find(partition);
        ReplicaStatus status = replica == null ? ReplicaStatus.OFFLINE : replica.status();
        if (clientEpoch >= 0 && status.epoch() >= 0 && clientEpoch != status.epoch()) {
            return Lookup.failed(
                    clientEpoch < status.epoch() ? Errors.FENCED_LEADER_EPOCH : Errors.UNKNOWN_LEADER_EPOCH, partition);
        }
        return status.serving() || followerServes.test(partition, status)
                ? new Lookup(Errors.NONE, partition, replica, status)
                : Lookup.failed(Errors.NOT_LEADER_OR_FOLLOWER, partition);
    }
}
