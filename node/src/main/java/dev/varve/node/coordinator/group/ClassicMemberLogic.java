package dev.varve.node.coordinator.group;

import static java.util.Objects.requireNonNull;

import dev.varve.node.coordinator.ClientInfo;
import dev.varve.storage.retention.SaturatingTime;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Serves classic members in a {@link ConsumerGroup}, so that a rolling restart can mix both protocols. A member's
 * generation is its member epoch, and none of them leads. REBALANCE_IN_PROGRESS prompts one to join, and each join is one
 * step towards its target.
 */
record ClassicMemberLogic(ShardHost host, ConsumerRebalance rebalances) {
    JoinGroupResponseData join(ConsumerGroup group, JoinGroupRequestData request, ClientInfo caller) {
        var classic = new MemberMetadata.Classic(request.sessionTimeoutMs(), JoinGroupLogic.protocolsOf(request));
        if (!request.protocolType().equals(Group.CONSUMERS)
                || classic.protocols().keySet().stream().noneMatch(name -> allSupport(group, name))) {
            throw Errors.INCONSISTENT_GROUP_PROTOCOL.exception();
        }
        ConsumerProtocolSubscription subscription = ConsumerProtocolCodec.subscription(classic.subscription())
                .orElseThrow(Errors.INCONSISTENT_GROUP_PROTOCOL::exception);
        String instanceId = request.groupInstanceId();
        boolean starts = request.memberId().isEmpty();
        String memberId = starts ? JoinGroupLogic.newMemberId(host, instanceId, caller) : request.memberId();
        if (starts && instanceId == null && caller.version() >= JoinGroupLogic.FIRST_WITH_MEMBER_ID_REQUIRED) {
            return new JoinGroupResponseData()
                    .setErrorCode(Errors.MEMBER_ID_REQUIRED.code())
                    .setMemberId(memberId);
        }
        Optional<ConsumerMember> known = instanceId == null
                ? group.member(memberId)
                : starts ? group.withInstanceId(instanceId) : Optional.of(group.require(memberId, instanceId));
        if (known.isEmpty() && memberId.length() > 2 * Group.MAX_NAME_CHARS) {
            throw Errors.UNKNOWN_MEMBER_ID.exception();
        }
        MemberMetadata metadata = metadataOf(
                instanceId,
                caller.clientId(),
                caller.host(),
                request.rebalanceTimeoutMs() < 0 ? request.sessionTimeoutMs() : request.rebalanceTimeoutMs(),
                classic,
                subscription);
        rebalances.requireRoom(group, known, metadata);

        ConsumerMember member = rebalances.admit(group, known, memberId);
        rebalances.update(group, member, metadata);
        rebalances.reconcile(group, member, ConsumerProtocolCodec.owned(subscription, host.image()), /* joins= */ true);
        rebalances.renewSession(group, member);
        rebalances.setRebalancing(group, member, true);
        return new JoinGroupResponseData()
                .setMemberId(memberId)
                .setGenerationId(member.assignment.epoch())
                .setProtocolType(Group.CONSUMERS)
                .setProtocolName(classic.protocol());
    }

    static MemberMetadata metadataOf(
            @Nullable String instanceId,
            String clientId,
            String clientHost,
            int rebalanceTimeoutMs,
            MemberMetadata.Classic classic,
            ConsumerProtocolSubscription subscription) {
        return new MemberMetadata(
                instanceId,
                subscription.rackId(),
                clientId,
                clientHost,
                MemberMetadata.sorted(subscription.topics()),
                "",
                rebalanceTimeoutMs,
                null,
                classic);
    }

    private static boolean allSupport(ConsumerGroup group, String protocol) {
        return group.members().stream()
                .flatMap(member -> Stream.ofNullable(member.metadata.classic()))
                .allMatch(classic -> classic.protocols().containsKey(protocol));
    }

    SyncGroupResponseData sync(ConsumerGroup group, SyncGroupRequestData request) {
        ConsumerMember member = require(group, request.memberId(), request.groupInstanceId(), request.generationId());
        MemberMetadata.Classic classic = requireNonNull(member.metadata.classic());
        if ((request.protocolType() != null && !request.protocolType().equals(Group.CONSUMERS))
                || (request.protocolName() != null && !classic.protocols().containsKey(request.protocolName()))) {
            throw Errors.INCONSISTENT_GROUP_PROTOCOL.exception();
        }
        boolean revokes = member.assignment.state() == MemberAssignment.State.UNREVOKED;
        if (member.assignment.epoch() < group.targetEpoch && !revokes) {
            throw Errors.REBALANCE_IN_PROGRESS.exception();
        }
        rebalances.renewSession(group, member);
        rebalances.setRebalancing(group, member, revokes);
        return new SyncGroupResponseData()
                .setProtocolType(request.protocolType())
                .setProtocolName(request.protocolName())
                .setAssignment(ConsumerProtocolCodec.encode(
                        member.assignment.assigned().keySet(), classic.subscription(), host.image()));
    }

    Errors heartbeat(ConsumerGroup group, HeartbeatRequestData request) {
        ConsumerMember member = require(group, request.memberId(), request.groupInstanceId(), request.generationId());
        rebalances.renewSession(group, member);
        rebalances.targets().refresh(group);
        // An eager member stops reading when it joins, so it is not prompted until all that it waits for is free.
        boolean hasAStep = member.assignment.epoch() < group.targetEpoch
                || switch (member.assignment.state()) {
                    case STABLE -> false;
                    case UNREVOKED -> true;
                    case UNRELEASED ->
                        member.target.stream().noneMatch(partition -> group.isTakenByAnother(partition, member));
                };
        if (hasAStep && member.rebalanceEndsMs == SaturatingTime.NEVER) {
            rebalances.setRebalancing(group, member, true);
        }
        return hasAStep ? Errors.REBALANCE_IN_PROGRESS : Errors.NONE;
    }

    /** Operators remove members of either protocol this way, and may name a static one by its instance id alone. */
    Errors leave(ConsumerGroup group, String memberId, @Nullable String instanceId) {
        try {
            String id = memberId.isEmpty()
                    ? group.withInstanceId(instanceId).map(member -> member.id).orElse("")
                    : memberId;
            rebalances.remove(group, List.of(group.require(id, instanceId)));
            return Errors.NONE;
        } catch (ApiException e) {
            return Errors.forException(e);
        }
    }

    private static ConsumerMember require(
            ConsumerGroup group, String memberId, @Nullable String instanceId, int generation) {
        ConsumerMember member = group.require(memberId, instanceId);
        if (!member.isClassic() || member.assignment.epoch() != generation) {
            throw (member.isClassic() ? Errors.ILLEGAL_GENERATION : Errors.UNKNOWN_MEMBER_ID).exception();
        }
        return member;
    }
}
