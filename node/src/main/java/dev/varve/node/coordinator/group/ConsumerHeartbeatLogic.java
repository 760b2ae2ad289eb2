package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.toSet;

import dev.varve.node.config.GroupSetting;
import dev.varve.node.util.ClientRegex;
import dev.varve.node.util.KafkaIds;
import dev.varve.replication.PartitionId;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Decides what a ConsumerGroupHeartbeat means. It is checked first, so that one that is refused changes nothing. */
record ConsumerHeartbeatLogic(ShardHost host, ConsumerRebalance rebalances) {
    static final int JOIN = 0;
    static final int LEAVE = -1;

    /** A member that waits for partitions asks again this soon, and not after a whole heartbeat interval. */
    static final int WAITING_INTERVAL_MS = 500;

    /** In a larger group it waits longer in proportion, which bounds the rate of those heartbeats. */
    private static final int MEMBERS_AT_FULL_RATE = 500;

    /** A heartbeat that the group accepts. {@code known} is empty for a new member. */
    record Checked(
            GroupRequest.ConsumerHeartbeat heartbeat,
            Optional<ConsumerMember> known,
            MemberMetadata metadata,
            @Nullable Set<PartitionId> owned) {}

    Checked check(ConsumerGroup group, GroupRequest.ConsumerHeartbeat heartbeat) {
        ConsumerGroupHeartbeatRequestData request = heartbeat.request();
        Set<PartitionId> owned = request.topicPartitions() == null
                ? null
                : request.topicPartitions().stream()
                        .flatMap(topic -> topic.partitions().stream()
                                .map(index -> new PartitionId(KafkaIds.fromKafka(topic.topicId()), index)))
                        .collect(toSet());
        Optional<ConsumerMember> known = request.memberEpoch() == JOIN
                ? joining(group, request)
                : Optional.of(group.require(request.memberId(), request.instanceId()));
        known.filter(member -> member.id.equals(request.memberId()))
                .ifPresent(member -> checkOrder(member, heartbeat, owned));
        MemberMetadata before = known.map(member -> member.metadata).orElse(MemberMetadata.NONE);
        MemberMetadata next = request.memberEpoch() < JOIN ? before : before.updatedBy(request, heartbeat.caller());
        if (!next.regex().equals(before.regex()) && !group.regexes.containsKey(next.regex())) {
            var unused = ClientRegex.compile(next.regex());
        }
        if (!next.equals(before)) {
            rebalances.requireRoom(group, known, next);
        }
        return new Checked(heartbeat, known, next, owned);
    }

    private static Optional<ConsumerMember> joining(ConsumerGroup group, ConsumerGroupHeartbeatRequestData request) {
        Optional<ConsumerMember> same = group.member(request.memberId());
        ConsumerMember holder = group.withInstanceId(request.instanceId()).orElse(null);
        if (holder == null || holder.id.equals(request.memberId())) {
            return same;
        }
        // A classic member cannot say that it leaves for a while.
        if (same.isPresent() || (holder.assignment.epoch() != MemberAssignment.AWAY && !holder.isClassic())) {
            throw Errors.UNRELEASED_INSTANCE_ID.exception("Another member still has the same group.instance.id.");
        }
        return Optional.of(holder);
    }

    /**
     * A client has one connection to its coordinator at a time. So a heartbeat over an older one was delayed, and what it
     * says of the member's partitions may no longer be true. The epoch does not show that, since it stays the same while a
     * member gains a partition and is then told to give it up.
     */
    private static void checkOrder(
            ConsumerMember member, GroupRequest.ConsumerHeartbeat heartbeat, @Nullable Set<PartitionId> owned) {
        int epoch = heartbeat.request().memberEpoch();
        boolean mayRelease = epoch >= JOIN
                && owned != null
                && member.assignment.held().anyMatch(partition -> !owned.contains(partition));
        if (heartbeat.connectedAtMs() < member.connectedAtMs
                || (mayRelease && heartbeat.connectedAtMs() < member.loadedAtMs)) {
            throw Errors.NETWORK_EXCEPTION.exception("the heartbeat may be an old one, and is to be sent again");
        }
        if (epoch > JOIN && !member.assignment.accepts(epoch, owned)) {
            throw Errors.FENCED_MEMBER_EPOCH.exception(
                    "The member has epoch %d, and not %d. It must give up its partitions, and join again."
                            .formatted(member.assignment.epoch(), epoch));
        }
    }

    ConsumerGroupHeartbeatResponseData apply(ConsumerGroup group, Checked checked) {
        ConsumerGroupHeartbeatRequestData request = checked.heartbeat().request();
        var response = new ConsumerGroupHeartbeatResponseData()
                .setMemberId(request.memberId())
                .setMemberEpoch(request.memberEpoch());
        ConsumerMember member = rebalances.admit(group, checked.known(), request.memberId());
        member.connectedAtMs = checked.heartbeat().connectedAtMs();
        if (request.memberEpoch() == LEAVE) {
            rebalances.remove(group, List.of(member));
            return response;
        }
        if (request.memberEpoch() == MemberAssignment.AWAY) {
            rebalances.store(group, member, member.assignment.restartedIn(MemberAssignment.AWAY));
            return response;
        }
        MemberAssignment before = member.assignment;
        rebalances.update(group, member, checked.metadata());
        RegexMatch match = group.regexes.get(member.metadata.regex());
        if (match != null) {
            match.refresh(
                    host,
                    group,
                    checked.heartbeat().mayDescribe(),
                    topics -> rebalances.onMatched(group, match, topics));
        }
        rebalances.reconcile(group, member, checked.owned(), request.memberEpoch() == JOIN);
        rebalances.renewSession(group, member);
        // After an error or a timeout a client sends all its fields, and may have missed an assignment.
        boolean full = request.rebalanceTimeoutMs() != -1
                && checked.owned() != null
                && (request.subscribedTopicNames() != null || request.subscribedTopicRegex() != null);
        if (full
                || request.memberEpoch() != before.epoch()
                || !member.assignment
                        .assigned()
                        .keySet()
                        .equals(before.assigned().keySet())) {
            response.setAssignment(assignmentOf(member));
        }
        return response.setMemberEpoch(member.assignment.epoch()).setHeartbeatIntervalMs(intervalMs(group, member));
    }

    private int intervalMs(ConsumerGroup group, ConsumerMember member) {
        int usualMs = rebalances.valueOf(GroupSetting.HEARTBEAT_INTERVAL_MS, group);
        boolean waits =
                member.assignment.state() == MemberAssignment.State.UNRELEASED || group.targetEpoch < group.epoch;
        return waits ? Math.min(usualMs, WAITING_INTERVAL_MS * (1 + group.size() / MEMBERS_AT_FULL_RATE)) : usualMs;
    }

    private static ConsumerGroupHeartbeatResponseData.Assignment assignmentOf(ConsumerMember member) {
        var assignment = new ConsumerGroupHeartbeatResponseData.Assignment();
        MemberAssignment.byTopic(member.assignment.assigned().keySet())
                .forEach((topic, indexes) -> assignment
                        .topicPartitions()
                        .add(new ConsumerGroupHeartbeatResponseData.TopicPartitions()
                                .setTopicId(topic)
                                .setPartitions(indexes)));
        return assignment;
    }
}
