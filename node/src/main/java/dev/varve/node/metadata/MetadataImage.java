package dev.varve.node.metadata;

import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.ServerConfig;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.Defaults;
import dev.varve.proto.metadata.GroupSettingsChanged;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.SnapshotBegin;
import dev.varve.proto.metadata.SnapshotEnd;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.LongStream;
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
 */
public record MetadataImage(
        int featureLevel,
        Defaults defaults,
        PSortedMap<Integer, NodeInfo> nodes,
        PSortedMap<String, TopicImage> topics,
        PMap<UUID, TopicImage> topicsById,
        ReplicaIdRanges issued,
        long nextProducerId,
        AccessImage access,
        QuorumImage quorum,
        PSortedMap<String, Map<String, String>> groupSettings) {
    public static final MetadataImage EMPTY = new MetadataImage(
            0,
            Defaults.getDefaultInstance(),
            TreePMap.empty(),
            TreePMap.empty(),
            HashTreePMap.empty(),
            ReplicaIdRanges.NONE,
            0,
            AccessImage.EMPTY,
            QuorumImage.EMPTY,
            TreePMap.empty());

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
        return (int) topics.values().stream()
                .flatMap(topic -> topic.partitions().stream())
                .flatMap(partition -> TopicImage.running(partition).stream())
                .filter(replica -> replica.getReplica().getNodeId() == nodeId)
                .count();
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
        return switch (event.getKindCase()) {
            case FEATURE_LEVEL -> withFeatureLevel(event.getFeatureLevel());
            case NODE_REGISTERED ->
                new MetadataImage(
                        featureLevel,
                        defaults,
                        nodes.plus(event.getNodeRegistered().getNodeId(), event.getNodeRegistered()),
                        topics,
                        topicsById,
                        issued.including(event.getNodeRegistered().getIdentityVersion()),
                        nextProducerId,
                        access,
                        quorum,
                        groupSettings);
            case TOPIC_CREATED -> with(TopicImage.of(event.getTopicCreated()));
            case PARTITIONS_ADDED ->
                with(existing(event.getPartitionsAdded().getTopicId())
                        .plus(event.getPartitionsAdded().getPartitionsList()));
            case TOPIC_DELETED -> without(existing(event.getTopicDeleted()));
            case PRODUCER_IDS_ISSUED ->
                new MetadataImage(
                        featureLevel,
                        defaults,
                        nodes,
                        topics,
                        topicsById,
                        issued,
                        event.getProducerIdsIssued(),
                        access,
                        quorum,
                        groupSettings);
            case TOPIC_SETTINGS_CHANGED ->
                with(existing(event.getTopicSettingsChanged().getTopicId())
                        .withSettings(event.getTopicSettingsChanged().getSettingsMap()));
            case DEFAULTS_CHANGED ->
                new MetadataImage(
                        featureLevel,
                        event.getDefaultsChanged(),
                        nodes,
                        topics,
                        topicsById,
                        issued,
                        nextProducerId,
                        access,
                        quorum,
                        groupSettings);
            case PARTITIONS_CHANGED ->
                with(existing(event.getPartitionsChanged().getTopicId())
                        .withPartitions(event.getPartitionsChanged().getPartitionsMap()));
            case ERA_BEGUN ->
                new MetadataImage(
                        featureLevel,
                        defaults,
                        nodes,
                        topics,
                        topicsById,
                        issued.inEra(event.getEraBegun()),
                        ReplicaIdRanges.firstOf(event.getEraBegun()),
                        access,
                        quorum,
                        groupSettings);
            case ACCESS_CHANGED ->
                new MetadataImage(
                        featureLevel,
                        defaults,
                        nodes,
                        topics,
                        topicsById,
                        issued,
                        nextProducerId,
                        access.apply(event.getAccessChanged()),
                        quorum,
                        groupSettings);
            case VOTERS_CHANGED ->
                new MetadataImage(
                        featureLevel,
                        defaults,
                        nodes,
                        topics,
                        topicsById,
                        issued.including(event.getVotersChanged().getVersion()),
                        nextProducerId,
                        access,
                        quorum.with(event.getVotersChanged()),
                        groupSettings);
            case NODE_REMOVED ->
                new MetadataImage(
                        featureLevel,
                        defaults,
                        nodes.minus(event.getNodeRemoved().getNodeId()),
                        topics,
                        topicsById,
                        issued,
                        nextProducerId,
                        access,
                        quorum.without(event.getNodeRemoved()),
                        groupSettings);
            case GROUP_SETTINGS_CHANGED -> with(event.getGroupSettingsChanged());
            case SNAPSHOT_BEGIN -> EMPTY;
            case SNAPSHOT_END ->
                new MetadataImage(
                        featureLevel,
                        defaults,
                        nodes,
                        topics,
                        topicsById,
                        new ReplicaIdRanges(
                                event.getSnapshotEnd().getNextReplicaId(),
                                event.getSnapshotEnd().getEraEndsList()),
                        nextProducerId,
                        access,
                        quorum,
                        groupSettings);
            case KIND_NOT_SET ->
                throw new IllegalArgumentException(
                        "the metadata holds an event that only a later release of Varve knows");
        };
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
        events.add(MetadataEvent.newBuilder().setProducerIdsIssued(nextProducerId));
        events.add(MetadataEvent.newBuilder()
                .setSnapshotEnd(
                        SnapshotEnd.newBuilder().setNextReplicaId(issued.next()).addAllEraEnds(issued.eraEnds())));
        return events.stream().map(MetadataEvent.Builder::build).toList();
    }

    private MetadataImage withFeatureLevel(int level) {
        if (level > FeatureLevel.NEWEST.number()) {
            throw new IllegalArgumentException(
                    "the cluster is at feature level %d, and this release of Varve knows levels up to %d"
                            .formatted(level, FeatureLevel.NEWEST.number()));
        }
        return new MetadataImage(
                level, defaults, nodes, topics, topicsById, issued, nextProducerId, access, quorum, groupSettings);
    }

    private MetadataImage with(TopicImage topic) {
        long highestId = topic.partitions().stream()
                .flatMapToLong(partition -> LongStream.concat(
                        LongStream.of(partition.getVersion()),
                        partition.getReplicasList().stream()
                                .mapToLong(replica -> replica.getReplica().getId())))
                .max()
                .orElse(0);
        return new MetadataImage(
                featureLevel,
                defaults,
                nodes,
                topics.plus(topic.name(), topic),
                topicsById.plus(topic.id(), topic),
                issued.including(highestId),
                nextProducerId,
                access,
                quorum,
                groupSettings);
    }

    private MetadataImage with(GroupSettingsChanged change) {
        return new MetadataImage(
                featureLevel,
                defaults,
                nodes,
                topics,
                topicsById,
                issued,
                nextProducerId,
                access,
                quorum,
                change.getSettingsCount() == 0
                        ? groupSettings.minus(change.getGroup())
                        : groupSettings.plus(change.getGroup(), Map.copyOf(change.getSettingsMap())));
    }

    private MetadataImage without(TopicImage topic) {
        return new MetadataImage(
                featureLevel,
                defaults,
                nodes,
                topics.minus(topic.name()),
                topicsById.minus(topic.id()),
                issued,
                nextProducerId,
                access,
                quorum,
                groupSettings);
    }

    private TopicImage existing(Id id) {
        return topic(Protos.fromProto(id))
                .orElseThrow(() -> new IllegalArgumentException("a metadata event names a topic that does not exist"));
    }
}
