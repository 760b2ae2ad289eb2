package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.replication.PartitionId;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Checks, stores, deletes and expires a group's committed offsets. Kafka's {@code OffsetMetadataManager}. */
record OffsetManager(ShardHost host, GroupPolicy policy) {
    private static final int FIRST_WITH_MEMBER_EPOCH = 9;
    private static final int FIRST_IN_TRANSACTION_WITH_MEMBER_EPOCH = 6;
    private static final long RENEW_IMPORT_MS = 3_600_000;

    /** A commit with no generation comes from a tool, or from a consumer that assigns its own partitions. */
    void admitCommit(
            Group group, OffsetCommitRequestData request, Map<TopicPartition, CommittedOffset> offsets, short version) {
        int generation = request.generationIdOrMemberEpoch();
        if (generation < 0 && group.isEmpty()) {
            return;
        }
        if (group.membership instanceof ClassicGroup classic) {
            ClassicMember member = classic.require(request.memberId(), request.groupInstanceId(), generation);
            if (classic.state == ClassicGroup.State.COMPLETING) {
                throw Errors.REBALANCE_IN_PROGRESS.exception();
            }
            member.lastHeartbeatMs = host.monotonicMs();
        } else if (group.membership instanceof ConsumerGroup consumers) {
            ConsumerMember member = consumers.require(request.memberId(), null);
            if (!member.isClassic() && version < FIRST_WITH_MEMBER_EPOCH) {
                throw Errors.UNSUPPORTED_VERSION.exception();
            }
            requireEpoch(member, generation, offsets, Errors.STALE_MEMBER_EPOCH);
        }
    }

    /**
     * A producer that names its consumer is fenced with that consumer (KIP-447). A rebalance refuses nothing, because the
     * generation shows whether the consumer still has its partitions.
     */
    void admitCommit(
            Group group,
            TxnOffsetCommitRequestData request,
            Map<TopicPartition, CommittedOffset> offsets,
            short version) {
        int generation = request.generationIdOrMemberEpoch();
        boolean anonymous = generation < 0 && request.memberId().isEmpty() && request.groupInstanceId() == null;
        if (anonymous || (generation < 0 && group.isEmpty())) {
            return;
        }
        if (group.membership instanceof ClassicGroup classic) {
            classic.require(request.memberId(), request.groupInstanceId(), generation);
        } else if (group.membership instanceof ConsumerGroup consumers) {
            requireEpoch(
                    consumers.require(request.memberId(), null),
                    generation,
                    offsets,
                    version < FIRST_IN_TRANSACTION_WITH_MEMBER_EPOCH
                            ? Errors.ILLEGAL_GENERATION
                            : Errors.STALE_MEMBER_EPOCH);
        }
    }

    private static void requireEpoch(
            ConsumerMember member, int epoch, Map<TopicPartition, CommittedOffset> offsets, Errors otherwise) {
        if (!member.assignment.mayCommit(
                epoch,
                offsets.entrySet().stream()
                        .map(offset -> new PartitionId(
                                offset.getValue().topicId(), offset.getKey().partition())))) {
            throw (member.isClassic() ? Errors.ILLEGAL_GENERATION : otherwise).exception();
        }
    }

    /** A member of a consumer group names itself, so that it is not told offsets once it has been fenced. */
    static void admitFetch(Group group, @Nullable String memberId, int epoch) {
        if (group.membership instanceof ConsumerGroup consumers && (memberId != null || epoch >= 0)) {
            ConsumerMember member = consumers.require(Objects.requireNonNullElse(memberId, ""), null);
            if (member.assignment.epoch() != epoch) {
                throw (member.isClassic() ? Errors.ILLEGAL_GENERATION : Errors.STALE_MEMBER_EPOCH).exception();
            }
        }
    }

    /** A group that has moved here already would be set back by its old offsets, even while it has no members. */
    boolean mayImport(Group group, TopicPartition partition) {
        CommittedOffset own = group.offsets.get(partition);
        return group.isEmpty()
                && !group.staged.containsKey(partition)
                && (own == null || own.imported() || own.topicWasDeleted(host.image()));
    }

    /** An offset that has not changed is written now and then, so that it expires by the end of the copy and not by its start. */
    static boolean isNews(@Nullable CommittedOffset own, CommittedOffset imported) {
        return own == null
                || own.offset() != imported.offset()
                || !own.metadata().equals(imported.metadata())
                || !own.topicId().equals(imported.topicId())
                || imported.timestampMs() - own.timestampMs() > RENEW_IMPORT_MS;
    }

    void commit(Group group, TopicPartition partition, CommittedOffset committed, long lingerMs) {
        host.memory().add(group, -StagedOffsets.supersede(group, partition));
        host.memory().add(group, Group.bytesOf(committed) - Group.bytesOf(group.offsets.put(partition, committed)));
        host.context().writeWithin(GroupRecords.offset(group.id, partition, committed, host.wallClockMs()), lingerMs);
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
        if (!group.isEmpty() && !group.membership.protocolType().equals(Group.CONSUMERS)) {
            throw Errors.NON_EMPTY_GROUP.exception();
        }
        Optional<Set<String>> read = group.membership.subscriptions();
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
        boolean rebalancing = group.membership instanceof ClassicGroup classic
                && (classic.state == ClassicGroup.State.PREPARING || classic.state == ClassicGroup.State.COMPLETING);
        Optional<Set<String>> read = rebalancing ? Optional.empty() : group.membership.subscriptions();
        long emptySinceMs = group.membership.emptySinceMs();
        Map.copyOf(group.offsets).forEach((partition, committed) -> {
            if (group.staged.containsKey(partition)) {
                return; // The tombstone would follow the staged offset in the log, and so delete that too.
            }
            boolean unread = read.isPresent() && !read.get().contains(partition.topic());
            if (committed.topicWasDeleted(image)
                    || (unread
                            && !holdsRecords(group, committed, image)
                            && host.wallClockMs() - Math.max(committed.timestampMs(), emptySinceMs)
                                    >= policy.retentionMs())) {
                delete(group, partition);
            }
        });
    }

    /** Without its offset, a group of {@code retention.groups} would hold everything, and then read it again. */
    private static boolean holdsRecords(Group group, CommittedOffset committed, MetadataImage image) {
        return image.topic(committed.topicId())
                .filter(topic -> TopicSettings.groupsIn(topic.settings()).contains(group.id))
                .isPresent();
    }
}
