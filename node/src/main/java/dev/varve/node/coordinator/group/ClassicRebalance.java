package dev.varve.node.coordinator.group;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.group.ClassicGroup.State;
import dev.varve.storage.retention.SaturatingTime;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData.JoinGroupResponseMember;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Kafka's classic rebalance protocol, which takes a group to its next generation: all members join, then the leader
 * assigns and all sync.
 */
record ClassicRebalance(ShardHost host, GroupPolicy policy) {
    /** Starts the sessions of a group that was just loaded, and the rebalance that it was stored in. */
    void resume(ClassicGroup group) {
        group.members.values().forEach(member -> member.lastHeartbeatMs = host.monotonicMs());
        if (!group.members.isEmpty() && group.leader.isEmpty()) {
            begin(group);
        }
    }

    /** By at least how many bytes these assignments would grow the group. */
    static long growthOf(ClassicGroup group, SyncGroupRequestData request) {
        return request.assignments().stream()
                        .mapToLong(given -> given.assignment().length - Group.ENTRY_BYTES)
                        .sum()
                - group.members.values().stream()
                        .mapToLong(member -> member.assignment.length)
                        .sum();
    }

    /** Makes every member join again. */
    void begin(ClassicGroup group) {
        long nowMs = host.monotonicMs();
        if (group.state != State.PREPARING) {
            group.members
                    .values()
                    .forEach(member -> member.answerSync(
                            new SyncGroupResponseData().setErrorCode(Errors.REBALANCE_IN_PROGRESS.code()), nowMs));
            if (group.state == State.COMPLETING) {
                group.members.values().forEach(member -> member.assignment = new byte[0]);
            }
            group.initialDelayEndsMs = group.state == State.EMPTY ? nowMs + policy.initialDelayMs() : Long.MIN_VALUE;
            group.phaseEndsMs = Math.max(nowMs + group.rebalanceTimeoutMs(), group.initialDelayEndsMs);
            enter(group, State.PREPARING);
        }
        completeIfAllJoined(group);
    }

    /** Consumers that start together get one rebalance, and not one each. */
    void onNewMember(ClassicGroup group) {
        if (group.state == State.PREPARING && group.initialDelayEndsMs > host.monotonicMs()) {
            group.initialDelayEndsMs = Math.min(group.phaseEndsMs, host.monotonicMs() + policy.initialDelayMs());
        }
    }

    void completeIfAllJoined(ClassicGroup group) {
        boolean allJoined = group.pendingMembers.isEmpty()
                && group.members.values().stream().allMatch(member -> member.awaitingJoin != null);
        if (group.state == State.PREPARING && allJoined && host.monotonicMs() >= group.initialDelayEndsMs) {
            completeJoin(group);
        }
    }

    private void completeJoin(ClassicGroup group) {
        long nowMs = host.monotonicMs();
        // A static member keeps its place until its session ends.
        group.members.values().removeIf(member -> member.awaitingJoin == null && member.instanceId == null);
        Optional<ClassicMember> leader = Stream.concat(
                        Stream.ofNullable(group.members.get(group.leader)), group.members.values().stream())
                .filter(member -> member.awaitingJoin != null)
                .findFirst();
        group.initialDelayEndsMs = Long.MIN_VALUE;
        group.phaseEndsMs =
                group.members.isEmpty() ? SaturatingTime.NEVER : nowMs + Math.max(1, group.rebalanceTimeoutMs());
        if (leader.isEmpty() && !group.members.isEmpty()) {
            return;
        }
        group.generation++;
        group.leader = leader.map(member -> member.id).orElse("");
        group.protocol = leader.isEmpty() ? "" : group.electProtocol();
        enter(group, leader.isEmpty() ? State.EMPTY : State.COMPLETING);
        if (leader.isEmpty()) {
            store(group);
        }
        for (ClassicMember member : group.members.values()) {
            member.hasSynced = member.awaitingJoin == null;
            member.answerJoin(joined(group, member.id.equals(group.leader)), nowMs);
        }
    }

    /** The JoinGroup response for the current generation. Only the leader is sent the members. */
    static JoinGroupResponseData joined(ClassicGroup group, boolean withMembers) {
        return new JoinGroupResponseData()
                .setGenerationId(group.generation)
                .setProtocolType(group.protocolType)
                .setProtocolName(group.protocol)
                .setLeader(group.leader)
                .setMembers(
                        !withMembers
                                ? List.of()
                                : group.members.values().stream()
                                        .map(member -> new JoinGroupResponseMember()
                                                .setMemberId(member.id)
                                                .setGroupInstanceId(member.instanceId)
                                                .setMetadata(member.metadataFor(group.protocol)))
                                        .toList());
    }

    CompletableFuture<SyncGroupResponseData> sync(ClassicGroup group, SyncGroupRequestData request) {
        ClassicMember member = group.require(request.memberId(), request.groupInstanceId(), request.generationId());
        if ((request.protocolType() != null && !request.protocolType().equals(group.protocolType))
                || (request.protocolName() != null && !request.protocolName().equals(group.protocol))) {
            throw Errors.INCONSISTENT_GROUP_PROTOCOL.exception();
        }
        if (group.state == State.PREPARING) {
            throw Errors.REBALANCE_IN_PROGRESS.exception();
        }
        if (request.assignments().stream()
                        .mapToLong(given -> given.assignment().length)
                        .sum()
                > Group.MAX_BYTES) {
            throw Errors.UNKNOWN_SERVER_ERROR.exception(); // As in Kafka, where it is too large a record.
        }
        long nowMs = host.monotonicMs();
        CompletableFuture<SyncGroupResponseData> answer = new CompletableFuture<>();
        member.refuse(Errors.REBALANCE_IN_PROGRESS, nowMs);
        member.awaitingSync = answer;
        member.hasSynced = true;
        if (group.state == State.COMPLETING && member.id.equals(group.leader)) {
            group.members.values().forEach(each -> each.assignment = new byte[0]);
            request.assignments()
                    .forEach(given -> Optional.ofNullable(group.members.get(given.memberId()))
                            .ifPresent(each -> each.assignment = given.assignment()));
            enter(group, State.STABLE);
            store(group);
        }
        if (group.state == State.STABLE) {
            group.members
                    .values()
                    .forEach(each -> each.answerSync(
                            new SyncGroupResponseData()
                                    .setProtocolType(group.protocolType)
                                    .setProtocolName(group.protocol)
                                    .setAssignment(each.assignment),
                            nowMs));
        }
        return answer;
    }

    void heartbeat(ClassicGroup group, HeartbeatRequestData request) {
        group.require(request.memberId(), request.groupInstanceId(), request.generationId()).lastHeartbeatMs =
                host.monotonicMs();
        if (group.state == State.PREPARING) {
            throw Errors.REBALANCE_IN_PROGRESS.exception();
        }
    }

    /** An operator may name a static member by its instance id alone. */
    Errors leave(ClassicGroup group, String memberId, @Nullable String instanceId) {
        if (group.pendingMembers.remove(memberId) != null) {
            completeIfAllJoined(group);
            return Errors.NONE;
        }
        try {
            String id = memberId.isEmpty()
                    ? group.withInstanceId(instanceId).map(member -> member.id).orElse("")
                    : memberId;
            remove(group, List.of(group.require(id, instanceId)));
            return Errors.NONE;
        } catch (ApiException e) {
            return Errors.forException(e);
        }
    }

    void remove(ClassicGroup group, List<ClassicMember> leaving) {
        for (ClassicMember member : leaving) {
            member.refuse(Errors.UNKNOWN_MEMBER_ID, host.monotonicMs());
            group.members.remove(member.id);
        }
        if (!leaving.isEmpty()) {
            begin(group);
        }
    }

    /** When {@link #onTick} is next needed. */
    long deadlineMs(ClassicGroup group) {
        long deadline = group.initialDelayEndsMs == Long.MIN_VALUE ? group.phaseEndsMs : group.initialDelayEndsMs;
        for (ClassicMember member : group.members.values()) {
            deadline = Math.min(deadline, member.expiresAtMs());
        }
        for (long expiresAtMs : group.pendingMembers.values()) {
            deadline = Math.min(deadline, expiresAtMs);
        }
        return deadline;
    }

    void onTick(ClassicGroup group) {
        long nowMs = host.monotonicMs();
        group.pendingMembers.values().removeIf(expiresAtMs -> expiresAtMs <= nowMs);
        group.initialDelayEndsMs = group.initialDelayEndsMs > nowMs ? group.initialDelayEndsMs : Long.MIN_VALUE;
        boolean syncIsOver = group.state != State.PREPARING && group.phaseEndsMs <= nowMs;
        group.phaseEndsMs = syncIsOver ? SaturatingTime.NEVER : group.phaseEndsMs;
        remove(
                group,
                group.members.values().stream()
                        .filter(member -> member.expiresAtMs() <= nowMs || (syncIsOver && !member.hasSynced))
                        .toList());
        if (group.state == State.PREPARING && group.phaseEndsMs <= nowMs) {
            completeJoin(group);
        } else {
            completeIfAllJoined(group);
        }
    }

    /** With this stored, a new coordinator carries on with the same generation. */
    void store(ClassicGroup group) {
        group.noteStored();
        host.write(GroupRecords.group(group, host.wallClockMs()));
    }

    private void enter(ClassicGroup group, State state) {
        group.state = state;
        group.stateSinceMs = host.wallClockMs();
    }
}
