package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.varve.storage.retention.SaturatingTime;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroup;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroupMember;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The members of a group under the classic protocol. {@link JoinGroupLogic} and {@link ClassicRebalance} change it. */
final class ClassicGroup implements Membership {
    enum State {
        EMPTY("Empty"),
        PREPARING("PreparingRebalance"),
        COMPLETING("CompletingRebalance"),
        STABLE("Stable");

        /** As clients know it. */
        final String label;

        State(String label) {
            this.label = label;
        }
    }

    final String id;
    final Map<String, ClassicMember> members = new LinkedHashMap<>();

    /** Ids that were handed out and have not joined yet, with the time at which they expire. */
    final Map<String, Long> pendingMembers = new HashMap<>();

    /** The instance ids in its latest record. */
    Set<String> storedInstances = Set.of();

    State state = State.EMPTY;

    /** On the wall clock; -1 if it never had members. */
    long stateSinceMs = -1;

    int generation;
    String protocolType = "";
    String protocol = "";
    String leader = "";

    /** The deadline of the join phase, and then of the sync phase. Members that miss it are removed. */
    long phaseEndsMs = SaturatingTime.NEVER;

    /** A group that was empty waits until then for more members: {@code group.initial.rebalance.delay.ms}. */
    long initialDelayEndsMs = Long.MIN_VALUE;

    ClassicGroup(String id) {
        this.id = id;
    }

    @Override
    public int size() {
        return members.size();
    }

    @Override
    public String typeName() {
        return "classic";
    }

    @Override
    public String stateName() {
        return state.label;
    }

    @Override
    public String protocolType() {
        return protocolType;
    }

    @Override
    public long emptySinceMs() {
        return state == State.EMPTY ? stateSinceMs : -1;
    }

    @Override
    public long heapBytes() {
        return pendingMembers.keySet().stream()
                        .mapToLong(member -> Group.ENTRY_BYTES + member.length())
                        .sum()
                + members.values().stream().mapToLong(ClassicMember::heapBytes).sum();
    }

    /** The protocol and its metadata are shown only while the group is stable. */
    DescribedGroup describe() {
        boolean stable = state == State.STABLE;
        return new DescribedGroup()
                .setGroupId(id)
                .setGroupState(state.label)
                .setProtocolType(protocolType)
                .setProtocolData(stable ? protocol : "")
                .setMembers(members.values().stream()
                        .map(member -> new DescribedGroupMember()
                                .setMemberId(member.id)
                                .setGroupInstanceId(member.instanceId)
                                .setClientId(member.clientId)
                                .setClientHost(member.clientHost)
                                .setMemberMetadata(stable ? member.metadataFor(protocol) : new byte[0])
                                .setMemberAssignment(member.assignment))
                        .toList());
    }

    void noteStored() {
        storedInstances = members.values().stream()
                .flatMap(member -> Stream.ofNullable(member.instanceId))
                .collect(toSet());
    }

    Optional<ClassicMember> withInstanceId(@Nullable String instanceId) {
        return instanceId == null
                ? Optional.empty()
                : members.values().stream()
                        .filter(member -> instanceId.equals(member.instanceId))
                        .findFirst();
    }

    /** Throws unless these ids name a member, and the present holder of that instance id. */
    ClassicMember require(String memberId, @Nullable String instanceId) {
        ClassicMember member = instanceId == null
                ? members.get(memberId)
                : withInstanceId(instanceId).orElse(null);
        if (member == null || !member.id.equals(memberId)) {
            throw (member == null ? Errors.UNKNOWN_MEMBER_ID : Errors.FENCED_INSTANCE_ID).exception();
        }
        return member;
    }

    ClassicMember require(String memberId, @Nullable String instanceId, int memberGeneration) {
        ClassicMember member = require(memberId, instanceId);
        if (memberGeneration != generation) {
            throw Errors.ILLEGAL_GENERATION.exception();
        }
        return member;
    }

    boolean allSupport(String name) {
        return members.values().stream().allMatch(member -> member.protocols.containsKey(name));
    }

    /** Each member votes for its favourite among the protocols that all support. */
    String electProtocol() {
        Set<String> common = members.values().iterator().next().protocols.keySet().stream()
                .filter(this::allSupport)
                .collect(toSet());
        Map<String, Long> votes = members.values().stream()
                .flatMap(member -> member.protocols.keySet().stream()
                        .filter(common::contains)
                        .limit(1))
                .collect(groupingBy(name -> name, LinkedHashMap::new, counting()));
        return Collections.max(votes.entrySet(), Map.Entry.comparingByValue()).getKey();
    }

    int rebalanceTimeoutMs() {
        return members.values().stream()
                .mapToInt(member -> member.rebalanceTimeoutMs)
                .max()
                .orElse(0);
    }

    /** Empty if its members are not consumers. */
    @Override
    public Optional<Set<String>> subscriptions() {
        if (!members.isEmpty() && !protocolType.equals(Group.CONSUMERS)) {
            return Optional.empty();
        }
        Set<String> topics = new HashSet<>();
        try {
            for (ClassicMember member : members.values()) {
                // Every version of a subscription begins with that version and the topics.
                ByteBufferAccessor subscription = new ByteBufferAccessor(
                        member.protocols.values().iterator().next().duplicate());
                subscription.readShort();
                for (int left = subscription.readInt(); left > 0; left--) {
                    topics.add(subscription.readString(subscription.readShort()));
                }
            }
            return Optional.of(topics);
        } catch (RuntimeException malformed) {
            return Optional.empty();
        }
    }
}
