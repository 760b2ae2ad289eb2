package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.storage.retention.SaturatingTime;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The state of one consumer group, as in Kafka's {@code ClassicGroup}. {@link JoinGroupLogic}, {@link ClassicRebalance} and {@link OffsetManager} change it. */
final class Group extends CoordinatorMemory.Account {
    static final String CONSUMERS = "consumer";

    /** For the names that a group stores, and repeats in each of its offsets' keys. */
    static final int MAX_NAME_CHARS = ClientInfo.MAX_NAME_CHARS;

    /** For its members' metadata, and again for their assignments, so that the group always fits in one batch. */
    static final int MAX_BYTES = 16 << 20;

    /** About what a group, a member or an offset takes of the heap, besides its strings. */
    static final int ENTRY_BYTES = 300;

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
    final Map<String, Member> members = new LinkedHashMap<>();

    /** Ids that were handed out and have not joined yet, with the time at which they expire. */
    final Map<String, Long> pendingMembers = new HashMap<>();

    final Map<TopicPartition, CommittedOffset> offsets = new HashMap<>();

    /** The offsets that open transactions have written after those, oldest first. See {@link StagedOffsets}. */
    final Map<TopicPartition, List<StagedOffsets.Staged>> staged = new HashMap<>();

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

    /** The part of {@link #heldBytes} that is not offsets, as last charged. */
    long countedBytes;

    Group(String id) {
        super(id);
        this.id = id;
    }

    long bytesWithoutOffsets() {
        return ENTRY_BYTES
                + id.length()
                + ownerBytes()
                + pendingMembers.keySet().stream()
                        .mapToLong(member -> ENTRY_BYTES + member.length())
                        .sum()
                + members.values().stream().mapToLong(Member::heapBytes).sum();
    }

    static long bytesOf(@Nullable CommittedOffset offset) {
        return offset == null ? 0 : ENTRY_BYTES + offset.metadata().length();
    }

    void noteStored() {
        storedInstances = members.values().stream()
                .flatMap(member -> Stream.ofNullable(member.instanceId))
                .collect(toSet());
    }

    Optional<Member> withInstanceId(@Nullable String instanceId) {
        return instanceId == null
                ? Optional.empty()
                : members.values().stream()
                        .filter(member -> instanceId.equals(member.instanceId))
                        .findFirst();
    }

    /** Throws unless these ids name a member, and the present holder of that instance id. */
    Member require(String memberId, @Nullable String instanceId) {
        Member member = instanceId == null
                ? members.get(memberId)
                : withInstanceId(instanceId).orElse(null);
        if (member == null || !member.id.equals(memberId)) {
            throw (member == null ? Errors.UNKNOWN_MEMBER_ID : Errors.FENCED_INSTANCE_ID).exception();
        }
        return member;
    }

    Member require(String memberId, @Nullable String instanceId, int memberGeneration) {
        Member member = require(memberId, instanceId);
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

    /** The topics that its members read. Empty if that cannot be told, because they are not consumers. */
    Optional<Set<String>> subscriptions() {
        if (!members.isEmpty() && !protocolType.equals(CONSUMERS)) {
            return Optional.empty();
        }
        Set<String> topics = new HashSet<>();
        try {
            for (Member member : members.values()) {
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
