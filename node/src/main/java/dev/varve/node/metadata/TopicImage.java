package dev.varve.node.metadata;

import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.TopicCreated;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** A topic, with the settings that it sets itself. */
public record TopicImage(
        UUID id, String name, Map<String, String> settings, long configVersion, List<PartitionAssignment> partitions) {
    static TopicImage of(TopicCreated created) {
        return new TopicImage(
                Protos.fromProto(created.getTopicId()),
                created.getName(),
                Map.copyOf(created.getSettingsMap()),
                created.getConfigVersion(),
                created.getPartitionsList());
    }

    TopicCreated toEvent() {
        return TopicCreated.newBuilder()
                .setTopicId(Protos.toProto(id))
                .setName(name)
                .putAllSettings(settings)
                .setConfigVersion(configVersion)
                .addAllPartitions(partitions)
                .build();
    }

    TopicImage plus(List<PartitionAssignment> more) {
        return new TopicImage(
                id,
                name,
                settings,
                configVersion,
                Stream.concat(partitions.stream(), more.stream()).toList());
    }

    TopicImage withSettings(Map<String, String> newSettings) {
        return new TopicImage(id, name, Map.copyOf(newSettings), configVersion + 1, partitions);
    }

    public boolean hasPartition(int index) {
        return index >= 0 && index < partitions.size();
    }

    public PartitionId partitionId(int index) {
        return new PartitionId(id, index);
    }

    /** The preferred leader's node is first. */
    public List<Integer> nodesOf(int partition) {
        return partitions.get(partition).getReplicasList().stream()
                .map(replica -> replica.getReplica().getNodeId())
                .toList();
    }
}
