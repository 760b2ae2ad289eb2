package dev.varve.node.metadata;

import dev.varve.proto.common.ReplicaRef;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.proto.metadata.TopicCopy;
import dev.varve.proto.metadata.TopicCreated;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.WriteMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;

/** A topic in the metadata, like Kafka's TopicImage. {@code settings} holds only its own overrides, and {@code copy} is present if a mirror or a restore made it. */
public record TopicImage(
        UUID id,
        String name,
        Map<String, String> settings,
        long configVersion,
        List<PartitionAssignment> partitions,
        Optional<TopicCopy> copy) {
    static TopicImage of(TopicCreated created) {
        return new TopicImage(
                Protos.fromProto(created.getTopicId()),
                created.getName(),
                Map.copyOf(created.getSettingsMap()),
                created.getConfigVersion(),
                created.getPartitionsList(),
                created.hasCopy() ? Optional.of(created.getCopy()) : Optional.empty());
    }

    TopicCreated toEvent() {
        TopicCreated.Builder created = TopicCreated.newBuilder()
                .setTopicId(Protos.toProto(id))
                .setName(name)
                .putAllSettings(settings)
                .setConfigVersion(configVersion)
                .addAllPartitions(partitions);
        copy.ifPresent(created::setCopy);
        return created.build();
    }

    TopicImage plus(List<PartitionAssignment> more) {
        return new TopicImage(
                id,
                name,
                settings,
                configVersion,
                Stream.concat(partitions.stream(), more.stream()).toList(),
                copy);
    }

    TopicImage withPartitions(Map<Integer, PartitionAssignment> changed) {
        List<PartitionAssignment> all = new ArrayList<>(partitions);
        changed.forEach(all::set);
        return new TopicImage(id, name, settings, configVersion, List.copyOf(all), copy);
    }

    TopicImage withSettings(Map<String, String> newSettings) {
        return new TopicImage(id, name, Map.copyOf(newSettings), configVersion + 1, partitions, copy);
    }

    /** Its replicas take the phase as one of their settings. */
    TopicImage withCopy(TopicCopy changed) {
        return new TopicImage(id, name, settings, configVersion + 1, partitions, Optional.of(changed));
    }

    public WriteMode mode() {
        return switch (copy.map(TopicCopy::getPhase).orElse(TopicCopy.Phase.PROMOTED)) {
            case COPYING -> WriteMode.COPYING;
            case PROMOTED -> WriteMode.CLIENTS;
            case PROMOTING, UNRECOGNIZED -> WriteMode.PROMOTING;
        };
    }

    /** Whether it has been made from that cluster, or with an empty id from files, and is not being promoted yet. */
    public boolean isCopyingFrom(String clusterId) {
        return mode() == WriteMode.COPYING && copy.orElseThrow().getClusterId().equals(clusterId);
    }

    /** For a client that tries to change a topic which is not promoted. */
    public String whyReadOnly() {
        return copy.orElseThrow().getClusterId().isEmpty()
                ? "The topic '%s' is being restored, and is read-only until 'varve restore' has finished."
                        .formatted(name)
                : "The topic '%s' mirrors another cluster's, and is read-only until 'varve mirror promote %s'."
                        .formatted(name, name);
    }

    long copiedBelow(int partition) {
        return copy.filter(found -> partition < found.getCopiedBelowCount())
                .map(found -> found.getCopiedBelow(partition))
                .orElse(0L);
    }

    /** The id of the first replica that it ever had. See {@link MetadataImage#wasDeleted}. */
    public long firstReplicaId() {
        return initialVoters(partitions.get(0)).get(0).getId();
    }

    public boolean hasPartition(int index) {
        return index >= 0 && index < partitions.size();
    }

    public PartitionId partitionId(int index) {
        return new PartitionId(id, index);
    }

    /** The nodes that run a replica, each once. The preferred leader's is first. */
    public List<Integer> nodesOf(int partition) {
        return nodesOf(running(partitions.get(partition)));
    }

    /** The nodes that the partition is to end up on. */
    public List<Integer> targetOf(int partition) {
        return nodesOf(partitions.get(partition).getReplicasList());
    }

    public static List<Integer> nodesOf(List<ReplicaAssignment> replicas) {
        return replicas.stream()
                .map(replica -> replica.getReplica().getNodeId())
                .toList();
    }

    public static List<ReplicaAssignment> running(PartitionAssignment partition) {
        return partition.getLeavingCount() == 0
                ? partition.getReplicasList()
                : Stream.concat(partition.getReplicasList().stream(), partition.getLeavingList().stream())
                        .toList();
    }

    public static List<ReplicaRef> initialVoters(PartitionAssignment partition) {
        return partition.getInitialVotersCount() > 0
                ? partition.getInitialVotersList()
                : partition.getReplicasList().stream()
                        .map(ReplicaAssignment::getReplica)
                        .toList();
    }

    /**
     * Whether it is moving to other nodes. Rebuilding a replica, reordering the replicas and a cancelled move do not
     * count.
     */
    public static boolean isReassigning(PartitionAssignment partition) {
        return partition.getNodesBeforeCount() > 0
                && !Set.copyOf(partition.getNodesBeforeList()).equals(Set.copyOf(nodesOf(partition.getReplicasList())));
    }
}
