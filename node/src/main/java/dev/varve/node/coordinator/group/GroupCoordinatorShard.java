package dev.varve.node.coordinator.group;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorShard;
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
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroup;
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
    private final ConsumerRebalance consumers;
    private final ConsumerHeartbeatLogic heartbeats;
    private final ClassicMemberLogic classicMembers;
    private final GroupUpgrade upgrades;
    private final CommitLinger linger = new CommitLinger();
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
        consumers = new ConsumerRebalance(host, policy.consumers(), new TargetAssigner(host, policy.consumers()));
        heartbeats = new ConsumerHeartbeatLogic(host, consumers);
        classicMembers = new ClassicMemberLogic(host, consumers);
        upgrades = new GroupUpgrade(host, consumers);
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
            if (group.membership instanceof ConsumerGroup consumerGroup) {
                consumers.resume(consumerGroup);
            } else if (group.membership instanceof ClassicGroup classic) {
                rebalances.resume(classic);
            }
            schedule(group);
        }
    }

    CompletableFuture<JoinGroupResponseData> join(JoinGroupRequestData request, ClientInfo caller) {
        joins.check(request);
        Group group = request.memberId().isEmpty()
                ? findOrCreate(request.groupId())
                : find(request.groupId(), Errors.UNKNOWN_MEMBER_ID);
        host.memory().assignOwner(group, caller);
        CompletableFuture<JoinGroupResponseData> answer =
                group.membership instanceof ConsumerGroup consumerGroup && !group.isEmpty()
                        ? completedFuture(classicMembers.join(consumerGroup, request, caller))
                        : joinClassic(group, request, caller);
        groups.put(group.id, group);
        schedule(group);
        return answer;
    }

    /** An empty consumer group becomes a classic one. */
    private CompletableFuture<JoinGroupResponseData> joinClassic(
            Group group, JoinGroupRequestData request, ClientInfo caller) {
        ClassicGroup classic = group.membership instanceof ClassicGroup same ? same : new ClassicGroup(group.id);
        requireRoom(group, JoinGroupLogic.growthOf(classic, request, caller));
        CompletableFuture<JoinGroupResponseData> answer = joins.join(classic, request, caller);
        if (group.membership instanceof ConsumerGroup empty) {
            group.membership = classic;
            classic.stateSinceMs = host.wallClockMs();
            ConsumerGroupRecords.groupDeleted(empty, host.wallClockMs()).forEach(host::write);
            rebalances.store(classic);
        }
        return answer;
    }

    CompletableFuture<SyncGroupResponseData> sync(SyncGroupRequestData request) {
        Group group = find(request.groupId(), Errors.UNKNOWN_MEMBER_ID);
        CompletableFuture<SyncGroupResponseData> answer;
        if (group.membership instanceof ClassicGroup classic) {
            requireRoom(group, ClassicRebalance.growthOf(classic, request));
            answer = rebalances.sync(classic, request);
        } else {
            answer = completedFuture(classicMembers.sync((ConsumerGroup) group.membership, request));
        }
        schedule(group);
        return answer;
    }

    Errors heartbeat(HeartbeatRequestData request) {
        Group group = find(request.groupId(), Errors.UNKNOWN_MEMBER_ID);
        if (group.membership instanceof ClassicGroup classic) {
            rebalances.heartbeat(classic, request);
            return Errors.NONE;
        }
        Errors outcome = classicMembers.heartbeat((ConsumerGroup) group.membership, request);
        schedule(group);
        return outcome;
    }

    Errors leave(String groupId, String memberId, @Nullable String instanceId) {
        Group group = groups.get(groupId);
        if (group == null) {
            return Errors.UNKNOWN_MEMBER_ID;
        }
        Errors outcome = group.membership instanceof ClassicGroup classic
                ? rebalances.leave(classic, memberId, instanceId)
                : classicMembers.leave((ConsumerGroup) group.membership, memberId, instanceId);
        schedule(group);
        return outcome;
    }

    /** The first member of the consumer protocol converts a classic group. */
    ConsumerGroupHeartbeatResponseData heartbeat(GroupRequest.ConsumerHeartbeat heartbeat) {
        String groupId = heartbeat.request().groupId();
        boolean joining = heartbeat.request().memberEpoch() == ConsumerHeartbeatLogic.JOIN;
        Group group = joining ? findOrCreate(groupId) : find(groupId, Errors.GROUP_ID_NOT_FOUND);
        if (!joining && group.membership instanceof ClassicGroup) {
            throw Errors.GROUP_ID_NOT_FOUND.exception("The group now uses the classic protocol.");
        }
        host.memory().assignOwner(group, heartbeat.caller());
        ConsumerGroup consumerGroup = group.membership instanceof ClassicGroup classic
                ? upgrades.convert(group, classic)
                : (ConsumerGroup) group.membership;
        ConsumerHeartbeatLogic.Checked checked = heartbeats.check(consumerGroup, heartbeat);
        if (group.membership instanceof ClassicGroup classic) {
            upgrades.install(group, classic, consumerGroup);
            groups.put(groupId, group);
        }
        ConsumerGroupHeartbeatResponseData response = heartbeats.apply(consumerGroup, checked);
        schedule(group);
        return response;
    }

    void resume(ConsumerGroup consumerGroup, Runnable step) {
        Group group = groups.get(consumerGroup.id);
        if (group != null && group.membership.equals(consumerGroup)) {
            step.run();
            schedule(group);
        }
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
        offsets.admitCommit(group, request, committedOffsets, caller.version());
        host.memory().assignOwner(group, caller);
        store(group, committedOffsets, linger.onCommit(group, host.monotonicMs()));
    }

    private void store(Group group, Map<TopicPartition, CommittedOffset> committedOffsets, long lingerMs) {
        requireRoom(
                group,
                committedOffsets.entrySet().stream()
                        .mapToLong(next ->
                                Group.bytesOf(next.getValue()) - Group.bytesOf(group.offsets.get(next.getKey())))
                        .sum());
        if (!committedOffsets.isEmpty() && groups.put(group.id, group) == null) {
            schedule(group);
        }
        committedOffsets.forEach((partition, committed) -> offsets.commit(group, partition, committed, lingerMs));
    }

    boolean importOffsets(String groupId, Map<TopicPartition, CommittedOffset> imported) {
        Group group = findOrCreate(groupId);
        Map<TopicPartition, CommittedOffset> taken = new HashMap<>(imported);
        taken.keySet().removeIf(partition -> !offsets.mayImport(group, partition));
        boolean takesAll = taken.size() == imported.size();
        taken.entrySet().removeIf(next -> !OffsetManager.isNews(group.offsets.get(next.getKey()), next.getValue()));
        store(group, taken, CommitLinger.MAX_MS);
        return takesAll;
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
        offsets.admitCommit(group, request, commit.offsets(), commit.caller().version());
        host.memory().assignOwner(group, commit.caller());
        requireRoom(
                group,
                commit.offsets().values().stream().mapToLong(Group::bytesOf).sum());
        if (groups.put(group.id, group) == null) {
            schedule(group);
        }
        return group;
    }

    boolean hasGroup(String groupId) {
        return groups.containsKey(groupId);
    }

    GroupOffsets offsetsOf(GroupRequest.FetchOffsets request) {
        Group group = groups.get(request.groupId());
        if (group == null) {
            return GroupOffsets.NONE;
        }
        OffsetManager.admitFetch(group, request.memberId(), request.memberEpoch());
        return new GroupOffsets(offsets.current(group), Set.copyOf(group.staged.keySet()));
    }

    Set<TopicPartition> deleteOffsets(String groupId, List<TopicPartition> partitions) {
        return offsets.deleteUnlessRead(find(groupId, Errors.GROUP_ID_NOT_FOUND), partitions);
    }

    void delete(String groupId) {
        Group group = find(groupId, Errors.GROUP_ID_NOT_FOUND);
        if (!group.isEmpty() || !group.staged.isEmpty()) {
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
                        .setProtocolType(group.membership.protocolType())
                        .setGroupState(group.membership.stateName())
                        .setGroupType(group.membership.typeName()))
                .toList();
    }

    Optional<DescribedGroup> describeClassic(String groupId) {
        return membershipOf(groupId, ClassicGroup.class).map(ClassicGroup::describe);
    }

    Optional<ConsumerGroupDescribeResponseData.DescribedGroup> describeConsumers(String groupId) {
        return membershipOf(groupId, ConsumerGroup.class)
                .map(group -> group.describe(host.image(), policy.consumers().assignors()));
    }

    private <M extends Membership> Optional<M> membershipOf(String groupId, Class<M> type) {
        return Optional.ofNullable(groups.get(groupId))
                .map(group -> group.membership)
                .filter(type::isInstance)
                .map(type::cast);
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
            if (group.membership instanceof ClassicGroup classic) {
                rebalances.onTick(classic);
            } else {
                consumers.onTick((ConsumerGroup) group.membership);
            }
            schedule(group);
        }
        if (nowMs >= expireOffsetsAtMs) {
            expireOffsetsAtMs = nowMs + policy.retentionCheckMs();
            for (Group group : List.copyOf(groups.values())) {
                offsets.expire(group);
                boolean awaitsAJoin =
                        group.membership instanceof ClassicGroup classic && !classic.pendingMembers.isEmpty();
                if (group.isEmpty() && group.offsets.isEmpty() && group.staged.isEmpty() && !awaitsAJoin) {
                    remove(group);
                }
            }
        }
    }

    private void remove(Group group) {
        List.copyOf(group.offsets.keySet()).forEach(partition -> offsets.delete(group, partition));
        if (group.membership instanceof ConsumerGroup empty) {
            ConsumerGroupRecords.groupDeleted(empty, host.wallClockMs()).forEach(host::write);
        }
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
        Timer timer = new Timer(
                group.membership instanceof ClassicGroup classic
                        ? rebalances.deadlineMs(classic)
                        : ((ConsumerGroup) group.membership).wakeAtMs,
                group.id);
        if (timer.atMs() != SaturatingTime.NEVER) {
            timerOf.put(group.id, timer);
            timers.add(timer);
        }
    }
}
