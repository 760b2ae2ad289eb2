package dev.varve.node.coordinator.group;

import dev.varve.replication.PartitionId;
import dev.varve.storage.retention.SaturatingTime;
import java.util.Set;

/** One member of a {@link ConsumerGroup}, which makes all changes to its stored fields. Kafka's ConsumerGroupMember. */
final class ConsumerMember {
    /** For each partition, in the target and again in the assignment. */
    static final int PARTITION_BYTES = 100;

    /** A static member that returns has a new one. */
    String id;

    MemberMetadata metadata = MemberMetadata.NONE;
    MemberAssignment assignment = MemberAssignment.NONE;
    Set<PartitionId> target = Set.of();

    long sessionEndsMs = SaturatingTime.NEVER;

    /** By when it must have given up its partitions. For a classic member: by when it must have joined again, or synced. */
    long rebalanceEndsMs = SaturatingTime.NEVER;

    /** When the newest connection that it has used was opened. */
    long connectedAtMs = Long.MIN_VALUE;

    /** When this coordinator read it from the log, and so knew nothing of its connections. */
    long loadedAtMs = Long.MIN_VALUE;

    /** Its part of the group's size, as last counted. */
    long countedBytes;

    ConsumerMember(String id) {
        this.id = id;
    }

    boolean isClassic() {
        return metadata.classic() != null;
    }

    long deadlineMs() {
        return Math.min(sessionEndsMs, rebalanceEndsMs);
    }

    long heapBytes() {
        return id.length()
                + metadata.heapBytes()
                + (long) PARTITION_BYTES
                        * (target.size()
                                + assignment.assigned().size()
                                + assignment.revoking().size());
    }
}
