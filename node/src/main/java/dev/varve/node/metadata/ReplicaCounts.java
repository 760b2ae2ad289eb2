package dev.varve.node.metadata;

import dev.varve.proto.common.Id;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.ReplicaAssignment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How the topics' replicas are spread. The image keeps this up to date, so that placing a topic does not look at every
 * other. Immutable, and no count in it is 0.
 *
 * @param preferredLeaders by node
 * @param assigned by node: the replicas that are to stay there
 * @param running by node: those and the ones that are moving away
 * @param inDirectory by log directory: the replicas that are to stay there
 */
public record ReplicaCounts(
        Map<Integer, Integer> preferredLeaders,
        Map<Integer, Integer> assigned,
        Map<Integer, Integer> running,
        Map<Id, Integer> inDirectory) {
    static final ReplicaCounts NONE = new ReplicaCounts(Map.of(), Map.of(), Map.of(), Map.of());

    /** With a topic's partitions as they are after a change, in place of those before it. */
    ReplicaCounts replacing(List<PartitionAssignment> before, List<PartitionAssignment> after) {
        var counts = new ReplicaCounts(
                new HashMap<>(preferredLeaders),
                new HashMap<>(assigned),
                new HashMap<>(running),
                new HashMap<>(inDirectory));
        for (int index = 0; index < Math.max(before.size(), after.size()); index++) {
            PartitionAssignment old = index < before.size() ? before.get(index) : null;
            PartitionAssignment changed = index < after.size() ? after.get(index) : null;
            if (!Objects.equals(old, changed)) {
                counts.add(old, -1);
                counts.add(changed, 1);
            }
        }
        return new ReplicaCounts(
                Map.copyOf(counts.preferredLeaders),
                Map.copyOf(counts.assigned),
                Map.copyOf(counts.running),
                Map.copyOf(counts.inDirectory));
    }

    private void add(@Nullable PartitionAssignment partition, int change) {
        if (partition == null) {
            return;
        }
        partition.getReplicasList().stream()
                .findFirst()
                .ifPresent(first -> add(preferredLeaders, first.getReplica().getNodeId(), change));
        for (ReplicaAssignment replica : partition.getReplicasList()) {
            add(assigned, replica.getReplica().getNodeId(), change);
            add(inDirectory, replica.getDirectoryId(), change);
        }
        for (ReplicaAssignment replica : TopicImage.running(partition)) {
            add(running, replica.getReplica().getNodeId(), change);
        }
    }

    private static <K> void add(Map<K, Integer> counts, K key, int change) {
        counts.merge(key, change, (count, added) -> count + added == 0 ? null : count + added);
    }
}
