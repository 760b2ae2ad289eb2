package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.group.Group.State;
import dev.varve.node.metadata.MetadataImage;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;

/** Checks, stores, deletes and expires a group's committed offsets. Kafka's {@code OffsetMetadataManager}. */
record OffsetManager(ShardHost host, GroupPolicy policy) {
    /** A commit with no generation comes from a tool, or from a consumer that assigns its own partitions. */
    void admitCommit(Group group, OffsetCommitRequestData request) {
        int generation = request.generationIdOrMemberEpoch();
        if (generation < 0 && group.state == State.EMPTY) {
            return;
        }
        Member member = group.require(request.memberId(), request.groupInstanceId(), generation);
        if (group.state == State.COMPLETING) {
            throw Errors.REBALANCE_IN_PROGRESS.exception();
        }
        member.lastHeartbeatMs = host.monotonicMs();
    }

    /**
     * A producer that names its consumer is fenced with that consumer (KIP-447). A rebalance refuses nothing, because the
     * generation shows whether the consumer still has its partitions.
     */
    void admitCommit(Group group, TxnOffsetCommitRequestData request) {
        int generation = request.generationIdOrMemberEpoch();
        boolean anonymous = generation < 0 && request.memberId().isEmpty() && request.groupInstanceId() == null;
        if (!anonymous && !(generation < 0 && group.state == State.EMPTY)) {
            group.require(request.memberId(), request.groupInstanceId(), generation);
        }
    }

    void commit(Group group, TopicPartition partition, CommittedOffset committed) {
        host.memory().add(group, -StagedOffsets.supersede(group, partition));
        host.memory().add(group, Group.bytesOf(committed) - Group.bytesOf(group.offsets.put(partition, committed)));
        host.write(GroupRecords.offset(group.id, partition, committed, host.wallClockMs()));
    }

    /** The offsets, without those of deleted topics, which wait for {@link #expire}. */
    Map<TopicPartition, CommittedOffset> current(Group group) {
        MetadataImage image = host.image();
        return group.offsets.entrySet().stream()
                .filter(entry -> !entry.getValue().topicWasDeleted(image))
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    /** Returns the partitions whose offsets stay, because the group subscribes to their topic or a transaction has written one. */
    Set<TopicPartition> deleteUnlessRead(Group group, List<TopicPartition> partitions) {
        if (group.state != State.EMPTY && !group.protocolType.equals(Group.CONSUMERS)) {
            throw Errors.NON_EMPTY_GROUP.exception();
        }
        Optional<Set<String>> read = group.subscriptions();
        Set<TopicPartition> kept = partitions.stream()
                .filter(partition -> group.staged.containsKey(partition)
                        || read.map(topics -> topics.contains(partition.topic()))
                                .orElse(true))
                .collect(toSet());
        partitions.stream()
                .filter(partition -> !kept.contains(partition))
                .forEach(partition -> delete(group, partition));
        return kept;
    }

    void delete(Group group, TopicPartition partition) {
        CommittedOffset removed = group.offsets.remove(partition);
        if (removed != null) {
            host.memory().add(group, -Group.bytesOf(removed));
            host.write(GroupRecords.offset(group.id, partition, null, host.wallClockMs()));
        }
    }

    /** An offset ages only while no member reads its topic: from its commit, or from when the group became empty. */
    void expire(Group group) {
        MetadataImage image = host.image();
        Optional<Set<String>> read =
                group.state == State.EMPTY || group.state == State.STABLE ? group.subscriptions() : Optional.empty();
        long emptySinceMs = group.state == State.EMPTY ? group.stateSinceMs : -1;
        Map.copyOf(group.offsets).forEach((partition, committed) -> {
            if (group.staged.containsKey(partition)) {
                return; // The tombstone would follow the staged offset in the log, and so delete that too.
            }
            boolean unread = read.isPresent() && !read.get().contains(partition.topic());
            if (committed.topicWasDeleted(image)
                    || (unread
                            && host.wallClockMs() - Math.max(committed.timestampMs(), emptySinceMs)
                                    >= policy.retentionMs())) {
                delete(group, partition);
            }
        });
    }
}
