package dev.varve.node.metadata;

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
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/** What the metadata asks of one node. */
public final class Assignments {
    private Assignments() {}

    public static Assignment ofMetadata(BootstrapRecord bootstrap, NodeInfo self, UUID directoryId) {
        List<ReplicaId> voters = bootstrap.getVotersList().stream()
                .map(Protos::metadataReplicaOf)
                .toList();
        ReplicaSpec spec = new ReplicaSpec(
                PartitionId.METADATA_TOPIC, PartitionId.METADATA, Protos.metadataReplicaOf(self), voters);
        return new Assignment(spec, directoryId, ReplicaConfig.METADATA, TargetVoters.UNKNOWN, true);
    }

    /** The metadata's voters are the founding nodes, each with the replica that it last registered. */
    public static TargetVoters metadataTarget(BootstrapRecord bootstrap, MetadataImage image) {
        List<NodeInfo> voters = bootstrap.getVotersList().stream()
                .map(voter -> image.nodes().getOrDefault(voter.getNodeId(), voter))
                .toList();
        return new TargetVoters(
                voters.stream().map(Protos::metadataReplicaOf).toList(),
                voters.stream().mapToLong(NodeInfo::getIdentityVersion).max().orElseThrow());
    }

    public static Partitions.Assign of(MetadataImage image, ServerConfig node) {
        List<Assignment> assignments = new ArrayList<>();
        for (TopicImage topic : image.topics().values()) {
            ReplicaConfig config = new TopicSettings(topic.settings(), image.defaultsFor(node))
                    .forReplica(node.limits(), image.configVersionOf(topic));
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
                            Protos.fromProto(own.getDirectoryId()),
                            config,
                            target,
                            image.issued().isOfThisEra(spec.self().id())));
                }
            }
        }
        Set<Long> inUse = assignments.stream()
                .map(assignment -> assignment.spec().self().id())
                .collect(Collectors.toSet());
        // Absence alone deletes nothing. An id that was issued and is out of use proves a committed
        // deletion, even after a snapshot has replaced that event.
        return new Partitions.Assign(assignments, id -> image.issued().contains(id) && !inUse.contains(id));
    }
}
