package dev.varve.node.metadata;

import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.Defaults;
import dev.varve.proto.metadata.GroupSettingsChanged;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.Mirror;
import dev.varve.replication.Protos;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.LongStream;
import org.pcollections.PMap;
import org.pcollections.PSortedMap;

/** Makes the image that follows another after one event, like Kafka's class of the same name. */
final class MetadataDelta {
    private final MetadataImage before;
    private int featureLevel;
    private Defaults defaults;
    private PSortedMap<Integer, NodeInfo> nodes;
    private PSortedMap<String, TopicImage> topics;
    private PMap<UUID, TopicImage> topicsById;
    private ReplicaCounts replicaCounts;
    private ReplicaIdRanges issued;
    private long nextProducerId;
    private AccessImage access;
    private QuorumImage quorum;
    private PSortedMap<String, Map<String, String>> groupSettings;
    private PSortedMap<String, Mirror> mirrors;
    private QuotaImage quotas;

    MetadataDelta(MetadataImage before) {
        this.before = before;
        featureLevel = before.featureLevel();
        defaults = before.defaults();
        nodes = before.nodes();
        topics = before.topics();
        topicsById = before.topicsById();
        replicaCounts = before.replicaCounts();
        issued = before.issued();
        nextProducerId = before.nextProducerId();
        access = before.access();
        quorum = before.quorum();
        groupSettings = before.groupSettings();
        mirrors = before.mirrors();
        quotas = before.quotas();
    }

    MetadataImage apply(MetadataEvent event) {
        switch (event.getKindCase()) {
            case FEATURE_LEVEL -> setFeatureLevel(event.getFeatureLevel());
            case NODE_REGISTERED -> {
                nodes = nodes.plus(event.getNodeRegistered().getNodeId(), event.getNodeRegistered());
                issued = issued.including(event.getNodeRegistered().getIdentityVersion());
            }
            case NODE_REMOVED -> {
                nodes = nodes.minus(event.getNodeRemoved().getNodeId());
                quorum = quorum.without(event.getNodeRemoved());
            }
            case VOTERS_CHANGED -> {
                issued = issued.including(event.getVotersChanged().getVersion());
                quorum = quorum.with(event.getVotersChanged());
            }
            case TOPIC_CREATED -> put(TopicImage.of(event.getTopicCreated()));
            case PARTITIONS_ADDED ->
                put(existing(event.getPartitionsAdded().getTopicId())
                        .plus(event.getPartitionsAdded().getPartitionsList()));
            case PARTITIONS_CHANGED ->
                put(existing(event.getPartitionsChanged().getTopicId())
                        .withPartitions(event.getPartitionsChanged().getPartitionsMap()));
            case TOPIC_SETTINGS_CHANGED ->
                put(existing(event.getTopicSettingsChanged().getTopicId())
                        .withSettings(event.getTopicSettingsChanged().getSettingsMap()));
            case COPY_CHANGED ->
                put(existing(event.getCopyChanged().getTopicId())
                        .withCopy(event.getCopyChanged().getCopy()));
            case TOPIC_DELETED -> remove(existing(event.getTopicDeleted()));
            case PRODUCER_IDS_ISSUED -> nextProducerId = event.getProducerIdsIssued();
            case DEFAULTS_CHANGED -> defaults = event.getDefaultsChanged();
            case ACCESS_CHANGED -> access = access.apply(event.getAccessChanged());
            case GROUP_SETTINGS_CHANGED -> put(event.getGroupSettingsChanged());
            case MIRROR_CHANGED ->
                mirrors = mirrors.plus(event.getMirrorChanged().getClusterId(), event.getMirrorChanged());
            case MIRROR_REMOVED -> mirrors = mirrors.minus(event.getMirrorRemoved());
            case QUOTA_CHANGED -> quotas = quotas.with(event.getQuotaChanged());
            case ERA_BEGUN -> {
                issued = issued.inEra(event.getEraBegun());
                nextProducerId = ReplicaIdRanges.firstOf(event.getEraBegun());
            }
            case SNAPSHOT_END ->
                issued = new ReplicaIdRanges(
                        event.getSnapshotEnd().getNextReplicaId(),
                        event.getSnapshotEnd().getEraEndsList());
            default ->
                throw new IllegalArgumentException(
                        "the metadata holds an event that only a later release of Varve knows");
        }
        return new MetadataImage(
                featureLevel,
                defaults,
                nodes,
                topics,
                topicsById,
                replicaCounts,
                issued,
                nextProducerId,
                access,
                quorum,
                groupSettings,
                mirrors,
                quotas);
    }

    private void setFeatureLevel(int level) {
        if (level > FeatureLevel.NEWEST.number()) {
            throw new IllegalArgumentException(
                    "the cluster is at feature level %d, and this release of Varve knows levels up to %d"
                            .formatted(level, FeatureLevel.NEWEST.number()));
        }
        featureLevel = level;
    }

    private void put(TopicImage topic) {
        topics = topics.plus(topic.name(), topic);
        topicsById = topicsById.plus(topic.id(), topic);
        replicaCounts = replicaCounts.replacing(
                before.topic(topic.id()).map(TopicImage::partitions).orElse(List.of()), topic.partitions());
        issued = issued.including(topic.partitions().stream()
                .flatMapToLong(partition -> LongStream.concat(
                        LongStream.of(partition.getVersion()),
                        partition.getReplicasList().stream()
                                .mapToLong(replica -> replica.getReplica().getId())))
                .max()
                .orElse(0));
    }

    private void remove(TopicImage topic) {
        topics = topics.minus(topic.name());
        topicsById = topicsById.minus(topic.id());
        replicaCounts = replicaCounts.replacing(topic.partitions(), List.of());
    }

    private void put(GroupSettingsChanged change) {
        groupSettings = change.getSettingsCount() == 0
                ? groupSettings.minus(change.getGroup())
                : groupSettings.plus(change.getGroup(), Map.copyOf(change.getSettingsMap()));
    }

    private TopicImage existing(Id id) {
        return before.topic(Protos.fromProto(id))
                .orElseThrow(() -> new IllegalArgumentException("a metadata event names a topic that does not exist"));
    }
}
