package dev.varve.node.metadata;

import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.ServerConfig;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.Defaults;
import dev.varve.proto.metadata.GroupSettingsChanged;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.SnapshotBegin;
import dev.varve.proto.metadata.SnapshotEnd;
import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.pcollections.HashTreePMap;
import org.pcollections.PMap;
import org.pcollections.PSortedMap;
import org.pcollections.TreePMap;

/**
 * The cluster's metadata after a sequence of events: nodes, topics, settings and ACLs. Kafka's MetadataImage.
 * Immutable.
 *
 * @param featureLevel 0 until the cluster's first event
 * @param mirrors by the cluster id of their source
 */
public record MetadataImage(
        int featureLevel,
        Defaults defaults,
        PSortedMap<Integer, NodeInfo> nodes,
        PSortedMap<String, TopicImage> topics,
        PMap<UUID, TopicImage> topicsById,
        ReplicaCounts replicaCounts,
        ReplicaIdRanges issued,
        long nextProducerId,
        AccessImage access,
        QuorumImage quorum,
        PSortedMap<String, Map<String, String>> groupSettings,
        PSortedMap<String, Mirror> mirrors,
        QuotaImage quotas) {

    public static final MetadataImage EMPTY = new MetadataImage(
            0,
            Defaults.getDefaultInstance(),
            TreePMap.empty(),
            TreePMap.empty(),
            HashTreePMap.empty(),
            ReplicaCounts.NONE,
            ReplicaIdRanges.NONE,
            0,
            AccessImage.EMPTY,
            QuorumImage.EMPTY,
            TreePMap.empty(),
            TreePMap.empty(),
            QuotaImage.EMPTY);

    /** The key of the cluster-wide defaults. The other keys are node ids. */
    public static final int WHOLE_CLUSTER = -1;

    /** The fewest replicas that tolerate a failure. */
    public static final int SAFE_REPLICAS = 3;

    /** The replication factor of a topic that does not set one. */
    public int defaultReplicas() {
        return Math.min(brokers().size(), SAFE_REPLICAS);
    }

    /** The ids of the nodes that can hold topics' replicas, in order: all but the dedicated controllers. */
    public List<Integer> brokers() {
        return nodes.values().stream()
                .filter(node -> !node.getControllerOnly())
                .map(NodeInfo::getNodeId)
                .toList();
    }

    /** The replicas of topics that a node runs, with those that are moving away from it. */
    public int replicaCountOf(int nodeId) {
        return replicaCounts.running().getOrDefault(nodeId, 0);
    }

    /** Whether the cluster has finalized that level. */
    public boolean supports(FeatureLevel level) {
        return featureLevel >= level.number();
    }

    /** Throws unless the cluster has that level. {@code action} says what needs it, as the subject of a sentence. */
    public void require(FeatureLevel level, String action) {
        if (!supports(level)) {
            throw new InvalidRequestException(
                    "The cluster is at feature level %d, and %s needs level %d. Upgrade every node, and then run 'varve cluster upgrade'."
                            .formatted(featureLevel, action, level.number()));
        }
    }

    /** A topic that is absent was deleted if its first replica's id has been issued. Otherwise this image is merely behind. */
    public boolean wasDeleted(UUID topicId, long firstReplicaId) {
        return issued().contains(firstReplicaId) && topic(topicId).isEmpty();
    }

    public Map<String, String> defaultsOf(int scope) {
        return defaults.getScopesOrDefault(scope, Defaults.Scope.getDefaultInstance())
                .getSettingsMap();
    }

    public Map<String, String> settingsOfGroup(String group) {
        return groupSettings.getOrDefault(group, Map.of());
    }

    public NodeDefaults defaultsFor(ServerConfig node) {
        return new NodeDefaults(defaultsOf(node.nodeId()), defaultsOf(WHOLE_CLUSTER), node.file());
    }

    /** Rises whenever a topic's settings may have changed on any node. */
    public long configVersionOf(TopicImage topic) {
        return topic.configVersion() + defaults.getVersion();
    }

    public Optional<TopicImage> topic(String name) {
        return Optional.ofNullable(topics.get(name));
    }

    public Optional<TopicImage> topic(UUID id) {
        return Optional.ofNullable(topicsById.get(id));
    }

    public Optional<PartitionAssignment> partition(PartitionId id) {
        return topic(id.topicId())
                .filter(topic -> topic.hasPartition(id.index()))
                .map(topic -> topic.partitions().get(id.index()));
    }

    /** A node with no {@code broker.rack} shares a rack with no other. */
    public boolean shareARack(int one, int other) {
        String rack = nodes.getOrDefault(one, NodeInfo.getDefaultInstance()).getRack();
        return !rack.isEmpty()
                && rack.equals(
                        nodes.getOrDefault(other, NodeInfo.getDefaultInstance()).getRack());
    }

    /** Throws {@link IllegalArgumentException} for an event of a later release, which must not be skipped. */
    public MetadataImage apply(MetadataEvent event) {
        return event.hasSnapshotBegin() ? EMPTY : new MetadataDelta(this).apply(event);
    }

    /** Events that rebuild this image from any state. They must be written atomically. */
    public List<MetadataEvent> snapshot() {
        List<MetadataEvent.Builder> events = new ArrayList<>();
        events.add(MetadataEvent.newBuilder().setSnapshotBegin(SnapshotBegin.getDefaultInstance()));
        events.add(MetadataEvent.newBuilder().setFeatureLevel(featureLevel));
        events.add(MetadataEvent.newBuilder().setDefaultsChanged(defaults));
        events.add(MetadataEvent.newBuilder().setAccessChanged(access.toEvent()));
        events.addAll(quorum.toEvents()); // Before the nodes, since one may have reused the id of a removed node.
        nodes.values().forEach(node -> events.add(MetadataEvent.newBuilder().setNodeRegistered(node)));
        topics.values().forEach(topic -> events.add(MetadataEvent.newBuilder().setTopicCreated(topic.toEvent())));
        groupSettings.forEach((group, settings) -> events.add(MetadataEvent.newBuilder()
                .setGroupSettingsChanged(
                        GroupSettingsChanged.newBuilder().setGroup(group).putAllSettings(settings))));
        mirrors.values().forEach(mirror -> events.add(MetadataEvent.newBuilder().setMirrorChanged(mirror)));
        quotas.byEntity()
                .values()
                .forEach(quota -> events.add(MetadataEvent.newBuilder().setQuotaChanged(quota)));
        events.add(MetadataEvent.newBuilder().setProducerIdsIssued(nextProducerId));
        events.add(MetadataEvent.newBuilder()
                .setSnapshotEnd(
                        SnapshotEnd.newBuilder().setNextReplicaId(issued.next()).addAllEraEnds(issued.eraEnds())));
        return events.stream().map(MetadataEvent.Builder::build).toList();
    }

    /** Leaves out the mirrors, which hold secrets. */
    @Override
    public String toString() {
        return "the metadata of %d nodes and %d topics".formatted(nodes.size(), topics.size());
    }
}
