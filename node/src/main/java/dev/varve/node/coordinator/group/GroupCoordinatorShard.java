package dev.varve.node.coordinator.group;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorShard;
import dev.varve.node.coordinator.group.Group.State;
import dev.varve.storage.retention.SaturatingTime;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroup;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroupMember;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * The consumer groups of one partition of the offsets topic, with their members and offsets. Kafka's class of the same
 * name. It is reached through {@link GroupRequest}s, and refuses one by throwing an {@link ApiException}.
 */
public final class GroupCoordinatorShard implements CoordinatorShard {
    private static final int FIRST_WITH_GROUP_NOT_FOUND = 9;

    private static final int FIRST_IN_TRANSACTION_WITH_GROUP_NOT_FOUND = 6;

    private record Timer(long atMs, String groupId) {}

    private final ShardHost host;
    private final GroupPolicy policy;
    private final ClassicRebalance rebalances;
    private final JoinGroupLogic joins;
    private final OffsetManager offsets;
    private final TransactionalOffsets transactions;
    private final Map<String, Group> groups;

    /** At most one for each group. It may fire early, because a heartbeat does not move it. */
    private final NavigableSet<Timer> timers =
            new TreeSet<>(comparingLong(Timer::atMs).thenComparing(Timer::groupId));

    private final Map<String, Timer> timerOf = new HashMap<>();
    private long expireOffsetsAtMs;

    /** Takes over replayed groups. Their members' sessions start now. */
    GroupCoordinatorShard(ShardHost host, GroupPolicy policy, Map<String, Group> groups, StagedOffsets staged) {
        this.host = host;
        this.policy = policy;
        this.groups = groups;
        rebalances = new ClassicRebalance(host, policy);
        joins = new JoinGroupLogic(host, policy, rebalances);
        offsets = new OffsetManager(host, policy);
        transactions = new TransactionalOffsets(host, staged, this::admit);
        expireOffsetsAtMs = host.monotonicMs() + policy.retentionCheckMs();
        for (Group group : groups.values()) {
            host.memory()
                    .add(
                            group,
                            group.offsets.values().stream()
                                            .mapToLong(Group::bytesOf)
                                            .sum()
                                    + group.staged.values().stream()
                                            .mapToLong(StagedOffsets::bytesOf)
                                            .sum());
            group.members.values().forEach(member -> member.lastHeartbeatMs = host.monotonicMs());
            if (!group.members.isEmpty() && group.leader.isEmpty()) {
                rebalances.begin(group);
            }
            schedule(group);
        }
    }

    CompletableFuture<JoinGroupResponseData> join(JoinGroupRequestData request, ClientInfo caller) {
        joins.check(request);
        Group group = request.memberId().isEmpty()
                ? findOrCreate(request.groupId())
                : find(request.groupId(), Errors.UNKNOWN_MEMBER_ID);
        Optional<Member> known = Optional.ofNullable(group.members.get(request.memberId()))
                .or(() -> group.withInstanceId(request.groupInstanceId()));
        host.memory().assignOwner(group, caller);
        requireRoom(
                group,
                caller.clientId().length()
                        + request.protocols().stream()
                                .mapToLong(protocol ->
                                        Group.ENTRY_BYTES + protocol.name().length() + protocol.metadata().length)
                                .sum()
                        - known.map(Member::heapBytes).orElse(0L));
        CompletableFuture<JoinGroupResponseData> answer = joins.join(group, request, caller);
        groups.put(group.id, group);
        schedule(group);
        return answer;
    }

    CompletableFuture<SyncGroupResponseData> sync(SyncGroupRequestData request) {
        Group group = find(request.groupId(), Errors.UNKNOWN_MEMBER_ID);
        requireRoom(
                group,
                request.assignments().stream()
                                .mapToLong(given -> given.assignment().length - Group.ENTRY_BYTES)
                                .sum()
                        - group.members.values().stream()
                                .mapToLong(member -> member.assignment.length)
                                .sum());
        CompletableFuture<SyncGroupResponseData> answer = rebalances.sync(group, request);
        schedule(group);
        return answer;
    }

    void heartbeat(HeartbeatRequestData request) {
        rebalances.heartbeat(find(request.groupId(), Errors.UNKNOWN_MEMBER_ID), request);
    }

    Errors leave(String groupId, String memberId, @Nullable String instanceId) {
        Group group = groups.get(groupId);
        if (group == null) {
            return Errors.UNKNOWN_MEMBER_ID;
        }
        Errors outcome = rebalances.leave(group, memberId, instanceId);
        schedule(group);
        return outcome;
    }

    void commit(
            OffsetCommitRequestData request, Map<TopicPartition, CommittedOffset> committedOffsets, ClientInfo caller) {
        Group group = request.generationIdOrMemberEpoch() < 0
                ? findOrCreate(request.groupId())
                : find(
                        request.groupId(),
                        caller.version() >= FIRST_WITH_GROUP_NOT_FOUND
                                ? Errors.GROUP_ID_NOT_FOUND
                                : Errors.ILLEGAL_GENERATION);
        offsets.admitCommit(group, request);
        host.memory().assignOwner(group, caller);
        requireRoom(
                group,
                committedOffsets.entrySet().stream()
                        .mapToLong(next ->
                                Group.bytesOf(next.getValue()) - Group.bytesOf(group.offsets.get(next.getKey())))
                        .sum());
        if (!committedOffsets.isEmpty() && groups.put(group.id, group) == null) {
            schedule(group);
        }
        committedOffsets.forEach((partition, committed) -> offsets.commit(group, partition, committed));
    }

    TransactionalOffsets transactions() {
        return transactions;
    }

    private Group admit(GroupRequest.CommitInTransaction commit) {
        TxnOffsetCommitRequestData request = commit.request();
        Group group = request.generationIdOrMemberEpoch() < 0
                ? findOrCreate(request.groupId())
                : find(
                        request.groupId(),
                        commit.caller().version() >= FIRST_IN_TRANSACTION_WITH_GROUP_NOT_FOUND
                                ? Errors.GROUP_ID_NOT_FOUND
                                : Errors.ILLEGAL_GENERATION);
        offsets.admitCommit(group, request);
        host.memory().assignOwner(group, commit.caller());
        requireRoom(
                group,
                commit.offsets().values().stream().mapToLong(Group::bytesOf).sum());
        if (groups.put(group.id, group) == null) {
            schedule(group);
        }
        return group;
    }

    Set<TopicPartition> unstable(String groupId) {
        return Optional.ofNullable(groups.get(groupId))
                .map(group -> Set.copyOf(group.staged.keySet()))
                .orElse(Set.of());
    }

    Map<TopicPartition, CommittedOffset> committed(String groupId) {
        return Optional.ofNullable(groups.get(groupId)).map(offsets::current).orElse(Map.of());
    }

    Set<TopicPartition> deleteOffsets(String groupId, List<TopicPartition> partitions) {
        return offsets.deleteUnlessRead(find(groupId, Errors.GROUP_ID_NOT_FOUND), partitions);
    }

    void delete(String groupId) {
        Group group = find(groupId, Errors.GROUP_ID_NOT_FOUND);
        if (group.state != State.EMPTY || !group.staged.isEmpty()) {
            throw Errors.NON_EMPTY_GROUP.exception();
        }
        remove(group);
    }

    Collection<Group> groups() {
        return groups.values();
    }

    List<ListedGroup> list() {
        return groups.values().stream()
                .map(group -> new ListedGroup()
                        .setGroupId(group.id)
                        .setProtocolType(group.protocolType)
                        .setGroupState(group.state.label)
                        .setGroupType("classic"))
                .toList();
    }

    /** The protocol and its metadata are shown only while the group is stable. */
    Optional<DescribedGroup> describe(String groupId) {
        return Optional.ofNullable(groups.get(groupId)).map(group -> {
            boolean stable = group.state == State.STABLE;
            return new DescribedGroup()
                    .setGroupId(groupId)
                    .setGroupState(group.state.label)
                    .setProtocolType(group.protocolType)
                    .setProtocolData(stable ? group.protocol : "")
                    .setMembers(group.members.values().stream()
                            .map(member -> new DescribedGroupMember()
                                    .setMemberId(member.id)
                                    .setGroupInstanceId(member.instanceId)
                                    .setClientId(member.clientId)
                                    .setClientHost(member.clientHost)
                                    .setMemberMetadata(stable ? member.metadataFor(group.protocol) : new byte[0])
                                    .setMemberAssignment(member.assignment))
                            .toList());
        });
    }

    @Override
    public void close() {
        groups.values().forEach(group -> host.memory().add(group, -group.heldBytes()));
    }

    @Override
    public long deadlineMs() {
        return Math.min(
                groups.isEmpty() ? SaturatingTime.NEVER : expireOffsetsAtMs,
                timers.isEmpty() ? SaturatingTime.NEVER : timers.first().atMs());
    }

    @Override
    public void tick() {
        long nowMs = host.monotonicMs();
        for (Timer due :
                timers.stream().takeWhile(timer -> timer.atMs() <= nowMs).toList()) {
            Group group = requireNonNull(groups.get(due.groupId()));
            rebalances.onTick(group);
            schedule(group);
        }
        if (nowMs >= expireOffsetsAtMs) {
            expireOffsetsAtMs = nowMs + policy.retentionCheckMs();
            for (Group group : List.copyOf(groups.values())) {
                offsets.expire(group);
                if (group.state == State.EMPTY
                        && group.offsets.isEmpty()
                        && group.staged.isEmpty()
                        && group.pendingMembers.isEmpty()) {
                    remove(group);
                }
            }
        }
    }

    private void remove(Group group) {
        List.copyOf(group.offsets.keySet()).forEach(partition -> offsets.delete(group, partition));
        host.write(GroupRecords.groupDeleted(group.id, host.wallClockMs()));
        groups.remove(group.id);
        host.memory().add(group, -group.heldBytes());
        Optional.ofNullable(timerOf.remove(group.id)).ifPresent(timers::remove);
    }

    private Group find(String groupId, Errors otherwise) {
        return Optional.ofNullable(groups.get(groupId)).orElseThrow(otherwise::exception);
    }

    /** A new group is kept only once the request has passed. */
    private Group findOrCreate(String groupId) {
        if (groupId.length() > Group.MAX_NAME_CHARS) {
            throw Errors.INVALID_GROUP_ID.exception();
        }
        if (groups.isEmpty()) {
            expireOffsetsAtMs = host.monotonicMs() + policy.retentionCheckMs();
        }
        return Objects.requireNonNullElseGet(groups.get(groupId), () -> new Group(groupId));
    }

    private void requireRoom(Group group, long bytes) {
        host.memory().requireRoom(group, group.heldBytes() == 0 ? bytes + group.bytesWithoutOffsets() : bytes);
    }

    /** Updates the group's memory charge and timer. Call it after each change to its members. */
    private void schedule(Group group) {
        long bytes = group.bytesWithoutOffsets();
        host.memory().add(group, bytes - group.countedBytes);
        group.countedBytes = bytes;
        Optional.ofNullable(timerOf.remove(group.id)).ifPresent(timers::remove);
        Timer timer = new Timer(rebalances.deadlineMs(group), group.id);
        if (timer.atMs() != SaturatingTime.NEVER) {
            timerOf.put(group.id, timer);
            timers.add(timer);
        }
    }
}
