package dev.varve.node.coordinator.group;

import dev.varve.node.config.ConsumerGroupPolicy;
import dev.varve.node.config.GroupSetting;
import dev.varve.replication.PartitionId;
import dev.varve.storage.retention.SaturatingTime;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Changes the members of a {@link ConsumerGroup}, whichever protocol they speak, and stores each change. */
record ConsumerRebalance(ShardHost host, ConsumerGroupPolicy policy, TargetAssigner targets) {
    /** Throws unless the group can take this member, or this change to one. */
    void requireRoom(ConsumerGroup group, Optional<ConsumerMember> known, MemberMetadata next) {
        if (known.isEmpty() && group.size() >= policy.maxSize()) {
            throw Errors.GROUP_MAX_SIZE_REACHED.exception(
                    "The group has %d members, which is group.consumer.max.size.".formatted(group.size()));
        }
        if (next.heapBytes() > Group.MAX_BYTES) {
            throw Errors.INVALID_REQUEST.exception("The member's subscription is too large.");
        }
        host.memory()
                .requireRoom(
                        group.account,
                        next.heapBytes()
                                - known.map(member -> member.metadata.heapBytes())
                                        .orElse(0L));
    }

    /** The member that a join is from: a new one, one that joins again, or a static one that gets a new member id. */
    ConsumerMember admit(ConsumerGroup group, Optional<ConsumerMember> known, String memberId) {
        ConsumerMember member = known.orElseGet(() -> new ConsumerMember(memberId));
        if (!member.id.equals(memberId)) {
            ConsumerGroupRecords.memberDeleted(group, member, host.wallClockMs())
                    .forEach(host::write);
            group.rename(member, memberId);
            group.set(member, member.assignment.restartedIn(0));
            ConsumerGroupRecords.member(group, member, host.wallClockMs()).forEach(host::write);
            member.connectedAtMs = Long.MIN_VALUE;
            member.rebalanceEndsMs = SaturatingTime.NEVER;
        }
        return member;
    }

    void update(ConsumerGroup group, ConsumerMember member, MemberMetadata next) {
        MemberMetadata before = member.metadata;
        if (next.equals(before)) {
            return;
        }
        boolean isNew = group.member(member.id).isEmpty();
        String assignor = group.assignorAmong(policy.assignors());
        group.set(member, next);
        host.write(ConsumerGroupRecords.metadata(group, member, host.wallClockMs()));
        if (!next.regex().isEmpty()) {
            group.regexes.computeIfAbsent(next.regex(), RegexMatch::new);
        }
        dropIfUnused(group, before.regex());
        if (isNew || !next.subscribesAs(before) || !assignor.equals(group.assignorAmong(policy.assignors()))) {
            targets.raiseEpoch(group);
        }
    }

    void onMatched(ConsumerGroup group, RegexMatch match, List<String> topics) {
        if (!match.equals(group.regexes.get(match.regex)) || (match.known && match.topics.equals(topics))) {
            return;
        }
        if (!host.memory().hasRoom(group.account, MemberMetadata.bytesOf(topics.stream()) - match.heapBytes)) {
            match.forget();
            return;
        }
        match.setTopics(topics);
        host.write(ConsumerGroupRecords.regex(group, match, host.wallClockMs()));
        targets.raiseEpoch(group);
    }

    private void dropIfUnused(ConsumerGroup group, String regex) {
        if (group.regexes.containsKey(regex)
                && group.members().stream()
                        .noneMatch(member -> member.metadata.regex().equals(regex))) {
            group.regexes.remove(regex);
            host.write(ConsumerGroupRecords.regexDeleted(group, regex, host.wallClockMs()));
        }
    }

    /**
     * Moves a member one step towards its target. A join is stored even if it changes nothing, so that a deposed coordinator
     * cannot hand out partitions.
     */
    void reconcile(ConsumerGroup group, ConsumerMember member, @Nullable Set<PartitionId> owned, boolean joins) {
        targets.refresh(group);
        MemberAssignment next = member.assignment.reconcile(
                group.targetEpoch, member.target, owned, partition -> group.isTakenByAnother(partition, member));
        if (joins || !next.equals(member.assignment)) {
            store(group, member, next);
        }
    }

    void store(ConsumerGroup group, ConsumerMember member, MemberAssignment next) {
        group.set(member, next);
        host.write(ConsumerGroupRecords.assignment(group, member, host.wallClockMs()));
        setRebalancing(group, member, next.state() == MemberAssignment.State.UNREVOKED);
    }

    /** Starts the member's rebalance timeout anew, or ends it. */
    void setRebalancing(ConsumerGroup group, ConsumerMember member, boolean rebalancing) {
        member.rebalanceEndsMs =
                rebalancing ? host.monotonicMs() + member.metadata.rebalanceTimeoutMs() : SaturatingTime.NEVER;
        group.wakeAtMs = Math.min(group.wakeAtMs, member.rebalanceEndsMs);
    }

    void renewSession(ConsumerGroup group, ConsumerMember member) {
        MemberMetadata.Classic classic = member.metadata.classic();
        member.sessionEndsMs = host.monotonicMs()
                + (classic != null ? classic.sessionTimeoutMs() : valueOf(GroupSetting.SESSION_TIMEOUT_MS, group));
        group.wakeAtMs = Math.min(group.wakeAtMs, member.sessionEndsMs);
    }

    int valueOf(GroupSetting setting, ConsumerGroup group) {
        return policy.valueOf(setting, host.image().settingsOfGroup(group.id));
    }

    /** Starts the timeouts of a group that was just loaded or converted. */
    void resume(ConsumerGroup group) {
        for (ConsumerMember member : group.members()) {
            member.loadedAtMs = host.monotonicMs();
            renewSession(group, member);
            setRebalancing(group, member, member.assignment.state() == MemberAssignment.State.UNREVOKED);
        }
    }

    void remove(ConsumerGroup group, List<ConsumerMember> leaving) {
        for (ConsumerMember member : leaving) {
            group.remove(member);
            ConsumerGroupRecords.memberDeleted(group, member, host.wallClockMs())
                    .forEach(host::write);
            dropIfUnused(group, member.metadata.regex());
        }
        if (!leaving.isEmpty()) {
            targets.raiseEpoch(group);
        }
    }

    void onTick(ConsumerGroup group) {
        remove(
                group,
                group.members().stream()
                        .filter(member -> member.deadlineMs() <= host.monotonicMs())
                        .toList());
        group.wakeAtMs = group.members().stream()
                .mapToLong(ConsumerMember::deadlineMs)
                .min()
                .orElse(SaturatingTime.NEVER);
    }
}
