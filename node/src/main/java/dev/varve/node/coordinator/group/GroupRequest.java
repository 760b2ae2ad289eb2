package dev.varve.node.coordinator.group;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorRequest;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.operations.GroupOffsetsReply;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.EnrolmentGate;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroup;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.LeaveGroupResponseData.MemberResponse;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Everything that can be asked of a {@link GroupCoordinatorShard}. Those that only succeed or fail answer {@link Errors#NONE}. */
public sealed interface GroupRequest<T> extends CoordinatorRequest<GroupCoordinatorShard, T> {
    /** Answered when the join phase of the rebalance ends. */
    record Join(JoinGroupRequestData request, ClientInfo caller) implements GroupRequest<JoinGroupResponseData> {
        @Override
        public CompletableFuture<JoinGroupResponseData> applyTo(GroupCoordinatorShard shard) {
            return shard.join(request, caller);
        }
    }

    /** Answered when the group's leader has sent the assignments. */
    record Sync(SyncGroupRequestData request) implements GroupRequest<SyncGroupResponseData> {
        @Override
        public CompletableFuture<SyncGroupResponseData> applyTo(GroupCoordinatorShard shard) {
            return shard.sync(request);
        }
    }

    record Heartbeat(HeartbeatRequestData request) implements GroupRequest<Errors> {
        @Override
        public CompletableFuture<Errors> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.heartbeat(request));
        }
    }

    /**
     * A ConsumerGroupHeartbeat that has passed the handler's checks. NETWORK_EXCEPTION means that its connection is to be
     * closed.
     *
     * @param connectedAtMs when its connection was opened, on the monotonic clock
     * @param mayDescribe which topics the member's regular expression may match. Any thread may call it
     */
    record ConsumerHeartbeat(
            ConsumerGroupHeartbeatRequestData request,
            ClientInfo caller,
            long connectedAtMs,
            Predicate<String> mayDescribe)
            implements GroupRequest<ConsumerGroupHeartbeatResponseData> {
        @Override
        public CompletableFuture<ConsumerGroupHeartbeatResponseData> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.heartbeat(this));
        }
    }

    /** The shard's note to itself that background work for a group has ended. */
    record Resume(ConsumerGroup group, Runnable step) implements GroupRequest<Errors> {
        @Override
        public CompletableFuture<Errors> applyTo(GroupCoordinatorShard shard) {
            shard.resume(group, step);
            return completedFuture(Errors.NONE);
        }
    }

    record Leave(String groupId, List<MemberIdentity> members) implements GroupRequest<List<MemberResponse>> {
        @Override
        public CompletableFuture<List<MemberResponse>> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(members.stream()
                    .map(member -> new MemberResponse()
                            .setMemberId(member.memberId())
                            .setGroupInstanceId(member.groupInstanceId())
                            .setErrorCode(shard.leave(groupId, member.memberId(), member.groupInstanceId())
                                    .code()))
                    .toList());
        }
    }

    /** {@code offsets} are those of the request that have passed the handler's checks. */
    record CommitOffsets(
            OffsetCommitRequestData request, Map<TopicPartition, CommittedOffset> offsets, ClientInfo caller)
            implements GroupRequest<Errors> {
        @Override
        public CompletableFuture<Errors> applyTo(GroupCoordinatorShard shard) {
            shard.commit(request, offsets, caller);
            return completedFuture(Errors.NONE);
        }
    }

    /** Another cluster's offsets. The answer is whether the group has taken them all. */
    record ImportOffsets(String groupId, Map<TopicPartition, CommittedOffset> offsets)
            implements GroupRequest<Boolean> {
        @Override
        public CompletableFuture<Boolean> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.importOffsets(groupId, offsets));
        }
    }

    /** TxnOffsetCommit, with at least one offset. It is answered with a refusal if its transaction does not take it. */
    record CommitInTransaction(
            TxnOffsetCommitRequestData request,
            Map<TopicPartition, CommittedOffset> offsets,
            ClientInfo caller,
            Enrolment enrolment)
            implements GroupRequest<Optional<Enrolment.Refused>> {
        @Override
        public CompletableFuture<Optional<Enrolment.Refused>> applyTo(GroupCoordinatorShard shard) {
            return shard.transactions().commit(this);
        }
    }

    record EnrolmentAnswered(EnrolmentGate.Question question, Enrolment.Answer answer) implements GroupRequest<Errors> {
        @Override
        public CompletableFuture<Errors> applyTo(GroupCoordinatorShard shard) {
            shard.transactions().onAnswer(question, answer);
            return completedFuture(Errors.NONE);
        }
    }

    record WriteMarker(MarkerWrite write) implements GroupRequest<MarkerResult> {
        @Override
        public CompletableFuture<MarkerResult> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.transactions().writeMarker(write));
        }
    }

    record FetchOffsets(String groupId, @Nullable String memberId, int memberEpoch)
            implements GroupRequest<GroupOffsets> {
        /** From outside the group. */
        public FetchOffsets(String groupId) {
            this(groupId, null, -1);
        }

        @Override
        public CompletableFuture<GroupOffsets> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.offsetsOf(this));
        }
    }

    /** For {@code retention.groups}. It goes by topic ids, so that an offset in a deleted topic never counts for its successor. */
    record FetchOffsetsIn(String groupId, Set<UUID> topicIds) implements GroupRequest<GroupOffsetsReply.Group> {
        @Override
        public CompletableFuture<GroupOffsetsReply.Group> applyTo(GroupCoordinatorShard shard) {
            GroupOffsetsReply.Group.Builder answer =
                    GroupOffsetsReply.Group.newBuilder().setId(groupId).setExists(shard.hasGroup(groupId));
            shard.offsetsOf(new FetchOffsets(groupId)).committed().forEach((partition, committed) -> {
                if (topicIds.contains(committed.topicId())) {
                    answer.addOffsetsBuilder()
                            .setPartition(Protos.toProto(new PartitionId(committed.topicId(), partition.partition())))
                            .setOffset(committed.offset());
                }
            });
            return completedFuture(answer.build());
        }
    }

    /** Answered with the partitions whose offsets stay, because the group subscribes to their topic or a transaction has written one. */
    record DeleteOffsets(String groupId, List<TopicPartition> partitions) implements GroupRequest<Set<TopicPartition>> {
        @Override
        public CompletableFuture<Set<TopicPartition>> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.deleteOffsets(groupId, partitions));
        }
    }

    record DeleteGroup(String groupId) implements GroupRequest<Errors> {
        @Override
        public CompletableFuture<Errors> applyTo(GroupCoordinatorShard shard) {
            shard.delete(groupId);
            return completedFuture(Errors.NONE);
        }
    }

    record DescribeGroup(String groupId) implements GroupRequest<Optional<DescribedGroup>> {
        @Override
        public CompletableFuture<Optional<DescribedGroup>> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.describeClassic(groupId));
        }
    }

    record DescribeConsumerGroup(String groupId)
            implements GroupRequest<Optional<ConsumerGroupDescribeResponseData.DescribedGroup>> {
        @Override
        public CompletableFuture<Optional<ConsumerGroupDescribeResponseData.DescribedGroup>> applyTo(
                GroupCoordinatorShard shard) {
            return completedFuture(shard.describeConsumers(groupId));
        }
    }

    record ListGroups() implements GroupRequest<List<ListedGroup>> {
        @Override
        public CompletableFuture<List<ListedGroup>> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(shard.list());
        }
    }

    record ListForConsole(GroupsRequest request, MetadataImage image) implements GroupRequest<GroupListing> {
        @Override
        public CompletableFuture<GroupListing> applyTo(GroupCoordinatorShard shard) {
            return completedFuture(GroupListings.listingOf(shard.groups(), request, image));
        }
    }
}
