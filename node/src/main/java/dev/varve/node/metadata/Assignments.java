package dev.varve.node.metadata;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSettings;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.Assignment;
import dev.varve.replication.actor.Partitions;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;

/** Works out from the metadata which replicas a node has to run. */
public final class Assignments {
    private Assignments() {}

    public static Assignment ofMetadata(BootstrapRecord bootstrap, NodeInfo self, UUID directoryId) {
        ReplicaSpec spec = new ReplicaSpec(
                PartitionId.METADATA_TOPIC,
                PartitionId.METADATA,
                Protos.metadataReplicaOf(self),
                firstVoters(bootstrap));
        return new Assignment(spec, directoryId, ReplicaConfig.METADATA, TargetVoters.UNKNOWN, true);
    }

    static List<ReplicaId> firstVoters(BootstrapRecord bootstrap) {
        return bootstrap.getVotersList().stream().map(Protos::metadataReplicaOf).toList();
    }

    /** The metadata's voters are to be the wanted nodes, each with the replica that it last registered. */
    public static TargetVoters metadataTarget(BootstrapRecord bootstrap, MetadataImage image) {
        Map<Integer, NodeInfo> nodes = new HashMap<>();
        bootstrap.getVotersList().forEach(founder -> nodes.put(founder.getNodeId(), founder));
        nodes.putAll(image.nodes());
        List<NodeInfo> voters = image.quorum().wantedVoters(bootstrap).stream()
                .map(id -> requireNonNull(nodes.get(id)))
                .toList();
        return new TargetVoters(
                voters.stream().map(Protos::metadataReplicaOf).toList(),
                voters.stream()
                        .mapToLong(NodeInfo::getIdentityVersion)
                        .reduce(image.quorum().version(), Math::max));
    }

    /**
     * What has changed for a node from one image to the next, like Kafka's TopicsDelta. Empty if nothing has. Images
     * share their unchanged topics, so such a topic costs one comparison of references.
     */
    public static Optional<Partitions.Assign> between(MetadataImage before, MetadataImage after, ServerConfig node) {
        boolean affectsAll = !before.defaults().equals(after.defaults())
                || before.issued().era() != after.issued().era();
        Map<Long, Assignment> earlier = new LinkedHashMap<>();
        for (TopicImage topic : before.topics().values()) {
            if (affectsAll || !Objects.equals(topic, after.topics().get(topic.name()))) {
                of(topic, before, node)
                        .forEach(assignment ->
                                earlier.put(assignment.spec().self().id(), assignment));
            }
        }
        List<Assignment> changed = new ArrayList<>();
        for (TopicImage topic : after.topics().values()) {
            if (affectsAll || !Objects.equals(topic, before.topics().get(topic.name()))) {
                for (Assignment assignment : of(topic, after, node)) {
                    if (!assignment.equals(
                            earlier.remove(assignment.spec().self().id()))) {
                        changed.add(assignment);
                    }
                }
            }
        }
        List<ReplicaSpec> removed =
                earlier.values().stream().map(Assignment::spec).toList();
        return changed.isEmpty() && removed.isEmpty() && before.issued().equals(after.issued())
                ? Optional.empty()
                : Optional.of(new Partitions.Assign(changed, removed, after.issued()::contains));
    }

    private static List<Assignment> of(TopicImage topic, MetadataImage image, ServerConfig node) {
        ReplicaConfig config = new TopicSettings(topic.settings(), image.defaultsFor(node))
                .forReplica(node.limits(), image.configVersionOf(topic));
        List<Assignment> assignments = new ArrayList<>();
        for (int index = 0; index < topic.partitions().size(); index++) {
            PartitionAssignment partition = topic.partitions().get(index);
            int rank = topic.nodesOf(index).indexOf(node.nodeId());
            if (rank >= 0) {
                ReplicaAssignment own = TopicImage.running(partition).get(rank);
                ReplicaSpec spec = new ReplicaSpec(
                        topic.name(),
                        topic.partitionId(index),
                        Protos.fromProto(own.getReplica()),
                        TopicImage.initialVoters(partition).stream()
                                .map(Protos::fromProto)
                                .toList());
                TargetVoters target = new TargetVoters(
                        partition.getReplicasList().stream()
                                .map(replica -> Protos.fromProto(replica.getReplica()))
                                .toList(),
                        partition.getVersion());
                assignments.add(new Assignment(
                        spec,
                        DirectoryBindings.of(own),
                        topic.copy().isPresent() ? config.asCopy(topic.mode(), topic.copiedBelow(index)) : config,
                        target,
                        image.issued().isOfThisEra(spec.self().id())));
            }
        }
        return assignments;
    }
}
