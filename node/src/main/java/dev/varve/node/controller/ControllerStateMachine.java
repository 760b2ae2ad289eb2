package dev.varve.node.controller;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.PartitionsAdded;
import dev.varve.proto.metadata.TopicCreated;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.WriteMode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InvalidPartitionsException;
import org.apache.kafka.common.errors.InvalidReplicaAssignmentException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.protocol.Errors;

/** Decides the result of a controller command, as a pure function of the command, the metadata image and the live nodes. */
final class ControllerStateMachine {
    static final int MAX_PARTITIONS = 50_000;
    private static final int PRODUCER_ID_BLOCK = 1000;

    private final MetadataImage image;
    private final Set<Integer> liveNodes;
    private final QuorumState quorum;

    ControllerStateMachine(MetadataImage image, Set<Integer> liveNodes, QuorumState quorum) {
        this.quorum = quorum;
        this.image = image;
        this.liveNodes = liveNodes;
    }

    ControllerResult decide(ControllerCommand command) {
        try {
            ControllerResult result = switch (command.getKindCase()) {
                case REGISTER_NODE -> register(command.getRegisterNode());
                case CREATE_TOPIC -> create(command.getCreateTopic());
                case ADD_PARTITIONS ->
                    addPartitions(command.getAddPartitions(), command.getRepeated(), WriteMode.CLIENTS);
                case DELETE_TOPIC -> delete(command.getDeleteTopic(), command.getRepeated());
                case ALLOCATE_PRODUCER_IDS ->
                    ControllerResult.write(
                            MetadataEvent.newBuilder().setProducerIdsIssued(image.nextProducerId() + PRODUCER_ID_BLOCK),
                            ControllerReply.newBuilder()
                                    .setFirstProducerId(image.nextProducerId())
                                    .setProducerIdCount(PRODUCER_ID_BLOCK));
                case ALTER_SETTINGS -> SettingChanges.decide(command.getAlterSettings(), image);
                case REASSIGN ->
                    ReassignmentBuilder.reassign(image, liveNodes, command.getReassign(), command.getRepeated());
                case REPLACE -> ReassignmentBuilder.replace(image, command.getReplace());
                case FINISH -> ReassignmentBuilder.finish(image, command.getFinish());
                case REQUEST_DIRECTORIES ->
                    ReassignmentBuilder.requestDirectories(image, command.getRequestDirectories());
                case SETTLE_DIRECTORIES -> ReassignmentBuilder.settleDirectories(image, command.getSettleDirectories());
                case DRAIN -> RebalancePlanner.drain(image, liveNodes, command.getDrain());
                case REBALANCE -> RebalancePlanner.rebalance(image, liveNodes);
                case CHANGE_REPLICATION_FACTOR ->
                    RebalancePlanner.changeReplicationFactor(image, liveNodes, command.getChangeReplicationFactor());
                case CHANGE_VOTER -> new VoterChanges(image, liveNodes, quorum).decide(command.getChangeVoter());
                case REMOVE_NODE -> NodeRemoval.decide(image, liveNodes, quorum, command.getRemoveNode());
                case CHANGE_ACLS -> AccessChanges.changeAcls(command.getChangeAcls(), image.access());
                case ALTER_USER ->
                    AccessChanges.alterUser(command.getAlterUser(), image.access(), command.getRepeated());
                case ALTER_QUOTA -> QuotaChanges.decide(command.getAlterQuota(), image);
                case FINALIZE_FEATURE_LEVEL ->
                    FeatureControl.finalizeLevel(image, liveNodes, command.getFinalizeFeatureLevel());
                case START_MIRROR -> new MirrorControl(image).start(command.getStartMirror());
                case STOP_MIRROR -> new MirrorControl(image).stop(command.getStopMirror());
                case UPDATE_COPY -> updateCopy(command.getUpdateCopy());
                case COPY_ACLS -> new MirrorControl(image).copyAcls(command.getCopyAcls());
                case BEGIN_PROMOTION -> new MirrorControl(image).beginPromotion(command.getBeginPromotion());
                case FINISH_PROMOTION -> new MirrorControl(image).finishPromotion(command.getFinishPromotion());
                case KIND_NOT_SET ->
                    throw new InvalidRequestException("The controller's release does not know this command.");
            };
            return command.getValidateOnly() ? new ControllerResult(List.of(), result.reply()) : result;
        } catch (ApiException e) {
            return ControllerResult.refuse(Errors.forException(e), String.valueOf(e.getMessage()));
        } catch (ConfigException e) {
            return ControllerResult.refuse(Errors.INVALID_CONFIG, String.valueOf(e.getMessage()));
        }
    }

    private ControllerResult register(NodeInfo described) {
        if (image.quorum().isRemoved(described)) {
            throw new InvalidRequestException(
                    "Node %d has been removed from the cluster.".formatted(described.getNodeId()));
        }
        FeatureControl.requireSupportsFinalizedLevel(described, image);
        if (described.getControllerOnly()) {
            image.require(FeatureLevel.CLUSTER_CHANGES, "a dedicated controller");
        }
        if (described.getControllerOnly() && image.replicaCountOf(described.getNodeId()) > 0) {
            throw new InvalidRequestException(
                    "Node %d holds replicas. Drain it before it becomes a dedicated controller."
                            .formatted(described.getNodeId()));
        }
        NodeInfo known = image.nodes().getOrDefault(described.getNodeId(), described);
        NodeInfo node = described.toBuilder()
                .setDrained(known.getDrained())
                .setIdentityVersion(
                        known.getMetadataReplicaId() == described.getMetadataReplicaId()
                                ? known.getIdentityVersion()
                                : image.issued().next())
                .build();
        return node.equals(image.nodes().get(node.getNodeId()))
                ? ControllerResult.NOTHING_TO_DO
                : ControllerResult.write(MetadataEvent.newBuilder().setNodeRegistered(node));
    }

    private ControllerResult create(ControllerCommand.CreateTopic request) {
        Optional<TopicImage> made = image.topic(Protos.fromProto(request.getTopicId()));
        if (made.isPresent()) {
            return new ControllerResult(
                    List.of(),
                    ControllerReply.newBuilder()
                            .setReplicationFactor(made.get().targetOf(0).size())
                            .build());
        }
        if (!request.getInternal()) {
            TopicNames.requireUsable(request.getName());
        }
        requireFreeName(request.getName());
        Map<String, String> settings = TopicSettings.validate(request.getSettingsMap());
        SettingChanges.requireAllowed(settings, image);
        ReplicaPlacer placer = new ReplicaPlacer(image);
        List<List<Integer>> nodes;
        if (request.getPlacementCount() > 0) {
            requireWithinPartitionLimit(request.getPlacementCount());
            nodes = checked(request.getPlacementList(), request.getPlacement(0).getNodeIdsCount());
        } else {
            if (request.getReplicationFactor() <= 0) {
                replicationFactor(
                        request.getReplicationFactor()); // Kafka reports this error before the partition count's.
            }
            requireWithinPartitionLimit(request.getPartitions());
            int asked = replicationFactor(request.getReplicationFactor());
            int replicas =
                    request.getInternal() ? new InternalTopics(image, liveNodes).replicasAtCreation(asked) : asked;
            nodes = placer.spread(List.of(), request.getPartitions(), replicas, liveNodes);
        }
        if (!request.getInternal()) {
            requireWithinReplicaLimits(nodes);
        }
        TopicCreated.Builder created = TopicCreated.newBuilder()
                .setTopicId(request.getTopicId())
                .setName(request.getName())
                .putAllSettings(settings)
                .addAllPartitions(placer.assign(nodes));
        if (request.hasCopy()) {
            new MirrorControl(image).requireMayCopy(request.getName(), request.getCopy());
            created.setCopy(request.getCopy());
        }
        return ControllerResult.write(
                MetadataEvent.newBuilder().setTopicCreated(created),
                ControllerReply.newBuilder().setReplicationFactor(nodes.get(0).size()));
    }

    private void requireFreeName(String name) {
        if (image.topic(name).isPresent()) {
            throw new TopicExistsException("Topic '" + name + "' already exists.");
        }
        if (Topic.hasCollisionChars(name)) {
            image.topics().keySet().stream()
                    .filter(other -> Topic.hasCollision(name, other))
                    .findFirst()
                    .ifPresent(other -> {
                        throw new InvalidTopicException(
                                "Topic '%s' differs from '%s' only in dots and underscores.".formatted(name, other));
                    });
        }
    }

    private int replicationFactor(int asked) {
        int nodes = image.brokers().size();
        if (nodes == 0) {
            throw new InvalidReplicationFactorException("The cluster has no broker yet, only dedicated controllers.");
        }
        if (asked == -1) {
            return image.defaultReplicas();
        }
        if (asked < 1 || asked > nodes) {
            throw new InvalidReplicationFactorException(
                    "The replication factor is %d, but must be from 1 to %d, the number of %s."
                            .formatted(asked, nodes, nodes < image.nodes().size() ? "brokers" : "nodes"));
        }
        return asked;
    }

    private void requireWithinPartitionLimit(int partitions) {
        if (partitions < 1) {
            throw new InvalidPartitionsException(
                    "The number of partitions is " + partitions + ", but must be at least 1.");
        }
        long total = partitions
                + image.topics().values().stream()
                        .mapToLong(topic -> topic.partitions().size())
                        .sum();
        if (total > MAX_PARTITIONS) {
            throw new PolicyViolationException(
                    "That would make %d partitions, and a cluster holds at most %d.".formatted(total, MAX_PARTITIONS));
        }
    }

    private void requireWithinReplicaLimits(List<List<Integer>> added) {
        new ReplicaLimits(image).reserve(added.stream().flatMap(List::stream).toList());
    }

    private List<List<Integer>> checked(List<ControllerCommand.Nodes> placement, int replicationFactor) {
        List<List<Integer>> partitions =
                placement.stream().map(ControllerCommand.Nodes::getNodeIdsList).toList();
        for (List<Integer> nodes : partitions) {
            if (nodes.isEmpty()
                    || nodes.size() != replicationFactor
                    || Set.copyOf(nodes).size() != nodes.size()) {
                throw new InvalidReplicaAssignmentException(
                        "Each partition of a topic needs the same number of different nodes, and at least one.");
            }
            if (!image.brokers().containsAll(nodes)) {
                throw new InvalidReplicaAssignmentException(
                        "The assignment names a node outside " + image.brokers() + ".");
            }
        }
        return partitions;
    }

    private ControllerResult addPartitions(
            ControllerCommand.AddPartitions request, boolean repeated, WriteMode sender) {
        TopicImage topic = image.topic(Protos.fromProto(request.getTopicId()))
                .orElseThrow(() -> new UnknownTopicOrPartitionException("The topic does not exist."));
        requireNotInternal(topic);
        if (topic.mode() != sender) {
            throw new PolicyViolationException(topic.whyReadOnly());
        }
        int present = topic.partitions().size();
        if (repeated && request.getTotal() == present) {
            return ControllerResult.NOTHING_TO_DO;
        }
        if (request.getTotal() <= present) {
            throw new InvalidPartitionsException(
                    "Topic '%s' has %d partitions, and the number can only rise.".formatted(topic.name(), present));
        }
        int count = request.getTotal() - present;
        requireWithinPartitionLimit(count);
        if (request.getPlacementCount() > 0 && request.getPlacementCount() != count) {
            throw new InvalidReplicaAssignmentException(
                    "%d partitions are added, and %d are assigned.".formatted(count, request.getPlacementCount()));
        }
        int replicationFactor = topic.targetOf(0).size();
        ReplicaPlacer placer = new ReplicaPlacer(image);
        List<List<Integer>> nodes = request.getPlacementCount() > 0
                ? checked(request.getPlacementList(), replicationFactor)
                : placer.spread(
                        IntStream.range(0, present).mapToObj(topic::targetOf).toList(),
                        count,
                        replicationFactor,
                        liveNodes);
        requireWithinReplicaLimits(nodes);
        return ControllerResult.write(MetadataEvent.newBuilder()
                .setPartitionsAdded(PartitionsAdded.newBuilder()
                        .setTopicId(request.getTopicId())
                        .addAllPartitions(placer.assign(nodes))));
    }

    private ControllerResult updateCopy(ControllerCommand.UpdateCopy update) {
        MirrorControl mirrors = new MirrorControl(image);
        TopicImage topic = mirrors.copying(update.getTopicId());
        return update.hasPartitions()
                ? addPartitions(
                        ControllerCommand.AddPartitions.newBuilder()
                                .setTopicId(update.getTopicId())
                                .setTotal(update.getPartitions())
                                .build(),
                        true,
                        WriteMode.COPYING)
                : mirrors.update(topic, update);
    }

    private ControllerResult delete(Id topicId, boolean repeated) {
        Optional<TopicImage> topic = image.topic(Protos.fromProto(topicId));
        if (topic.isPresent()) {
            requireNotInternal(topic.get());
            return ControllerResult.writeAll(Stream.concat(
                            new MirrorControl(image).onDeleting(topic.get()).stream(),
                            Stream.of(MetadataEvent.newBuilder().setTopicDeleted(topicId)))
                    .toList());
        }
        return repeated
                ? ControllerResult.NOTHING_TO_DO
                : ControllerResult.refuse(Errors.UNKNOWN_TOPIC_ID, "The topic does not exist.");
    }

    /** A group id is hashed to a partition of the offsets topic, so groups would lose their offsets. */
    private static void requireNotInternal(TopicImage topic) {
        if (TopicNames.isReserved(topic.name())) {
            throw new InvalidRequestException("The topic '" + topic.name() + "' can neither grow nor be deleted.");
        }
    }
}
