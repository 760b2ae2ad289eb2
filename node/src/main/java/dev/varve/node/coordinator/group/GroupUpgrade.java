package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.toMap;

import dev.varve.replication.PartitionId;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.protocol.Errors;

/** Turns a {@link ClassicGroup} into a {@link ConsumerGroup}, while its members go on reading. There is no way back until it is empty. */
record GroupUpgrade(ShardHost host, ConsumerRebalance rebalances) {
    /** Changes nothing yet. Throws with the reason if the group cannot be converted. */
    ConsumerGroup convert(Group group, ClassicGroup classic) {
        ConsumerGroup converted = new ConsumerGroup(group);
        converted.epochSinceMs = host.wallClockMs();
        if (classic.members.isEmpty()) {
            return converted;
        }
        if (!rebalances.policy().upgrades()) {
            throw refusal("group.consumer.migration.policy forbids an upgrade");
        }
        converted.epoch = Math.max(converted.epoch, classic.generation);
        converted.targetEpoch = converted.epoch;
        Map<ConsumerMember, Set<PartitionId>> claims = new LinkedHashMap<>();
        for (ClassicMember old : classic.members.values()) {
            var protocols = new MemberMetadata.Classic(old.sessionTimeoutMs, old.protocols);
            ConsumerProtocolSubscription subscription = ConsumerProtocolCodec.subscription(protocols.subscription())
                    .filter(any -> classic.protocolType.equals(Group.CONSUMERS))
                    .orElseThrow(() -> refusal("they are not consumers"));
            ConsumerProtocolAssignment assignment = ConsumerProtocolCodec.assignment(old.assignment)
                    .filter(found ->
                            found.userData() == null || !found.userData().hasRemaining())
                    .orElseThrow(() -> refusal("their assignor passes data of its own"));
            ConsumerMember member = new ConsumerMember(old.id);
            converted.set(
                    member,
                    ClassicMemberLogic.metadataOf(
                            old.instanceId,
                            old.clientId,
                            old.clientHost,
                            old.rebalanceTimeoutMs,
                            protocols,
                            subscription));
            Map<PartitionId, Integer> assigned = free(
                    converted, member, ConsumerProtocolCodec.assigned(assignment, host.image()), classic.generation);
            converted.set(
                    member,
                    new MemberAssignment(
                            classic.generation, classic.generation, MemberAssignment.State.STABLE, assigned, Map.of()));
            converted.setTarget(member, assigned.keySet());
            claims.put(member, ConsumerProtocolCodec.owned(subscription, host.image()));
        }
        // In the middle of a rebalance, a cooperative member may still be reading partitions that are assigned to
        // nobody.
        claims.forEach((member, claimed) -> {
            Map<PartitionId, Integer> revoking = free(converted, member, claimed, classic.generation);
            revoking.keySet().removeAll(member.target);
            if (!revoking.isEmpty()) {
                converted.set(
                        member,
                        new MemberAssignment(
                                classic.generation,
                                classic.generation,
                                MemberAssignment.State.UNREVOKED,
                                member.assignment.assigned(),
                                revoking));
            }
        });
        converted.topicsHash = TargetAssigner.hashOf(converted, host.image());
        return converted;
    }

    private static Map<PartitionId, Integer> free(
            ConsumerGroup group, ConsumerMember member, Set<PartitionId> partitions, int epoch) {
        return partitions.stream()
                .filter(partition -> !group.isTakenByAnother(partition, member))
                .collect(toMap(partition -> partition, partition -> epoch, (one, same) -> one, HashMap::new));
    }

    /** Kafka's code, on which a client stops and shows the message. */
    private static ApiException refusal(String reason) {
        return Errors.GROUP_ID_NOT_FOUND.exception(
                "The group has classic members, and %s. Stop them first, or use another group.id.".formatted(reason));
    }

    void install(Group group, ClassicGroup classic, ConsumerGroup converted) {
        classic.members.values().forEach(member -> member.refuse(Errors.REBALANCE_IN_PROGRESS, host.monotonicMs()));
        group.membership = converted;
        host.write(GroupRecords.groupDeleted(group.id, host.wallClockMs()));
        ConsumerGroupRecords.all(converted, host.wallClockMs()).forEach(host::write);
        rebalances.resume(converted);
    }
}
