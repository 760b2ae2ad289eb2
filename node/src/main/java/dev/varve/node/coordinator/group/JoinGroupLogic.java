package dev.varve.node.coordinator.group;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.group.ClassicGroup.State;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Decides what a JoinGroup request means: a new member, a static one that has restarted, or one that joins again. */
record JoinGroupLogic(ShardHost host, GroupPolicy policy, ClassicRebalance rebalances) {
    static final int FIRST_WITH_MEMBER_ID_REQUIRED = 4;
    private static final int FIRST_WITH_SKIP_ASSIGNMENT = 9;

    /** Throws for a request that is invalid whatever the state of the group. */
    void check(JoinGroupRequestData request) {
        if (request.sessionTimeoutMs() < policy.minSessionMs() || request.sessionTimeoutMs() > policy.maxSessionMs()) {
            throw Errors.INVALID_SESSION_TIMEOUT.exception();
        }
        Stream<String> names = Stream.concat(
                Stream.of(request.protocolType(), Objects.requireNonNullElse(request.groupInstanceId(), "")),
                request.protocols().stream().map(protocol -> protocol.name()));
        if (names.anyMatch(name -> name.length() > Group.MAX_NAME_CHARS)) {
            throw Errors.INVALID_REQUEST.exception();
        }
    }

    /** By about how many bytes a join would grow the group. */
    static long growthOf(ClassicGroup group, JoinGroupRequestData request, ClientInfo caller) {
        Optional<ClassicMember> known = Optional.ofNullable(group.members.get(request.memberId()))
                .or(() -> group.withInstanceId(request.groupInstanceId()));
        return caller.clientId().length()
                + request.protocols().stream()
                        .mapToLong(
                                protocol -> Group.ENTRY_BYTES + protocol.name().length() + protocol.metadata().length)
                        .sum()
                - known.map(ClassicMember::heapBytes).orElse(0L);
    }

    CompletableFuture<JoinGroupResponseData> join(ClassicGroup group, JoinGroupRequestData request, ClientInfo caller) {
        Map<String, ByteBuffer> protocols = protocolsOf(request);
        boolean fits = !request.protocolType().isEmpty()
                && (group.members.isEmpty() || request.protocolType().equals(group.protocolType));
        if (!fits || protocols.keySet().stream().noneMatch(group::allSupport)) {
            throw Errors.INCONSISTENT_GROUP_PROTOCOL.exception();
        }
        long othersBytes = group.members.values().stream()
                .filter(member -> !member.id.equals(request.memberId()))
                .mapToLong(ClassicMember::sizeInBytes)
                .sum();
        if (othersBytes
                        + protocols.values().stream()
                                .mapToLong(ByteBuffer::remaining)
                                .sum()
                > Group.MAX_BYTES) {
            throw Errors.GROUP_MAX_SIZE_REACHED.exception();
        }
        Attempt attempt = new Attempt(group, request, caller, protocols, new CompletableFuture<>());
        if (request.memberId().isEmpty()) {
            joinWithoutId(attempt);
        } else if (request.groupInstanceId() == null && group.pendingMembers.remove(request.memberId()) != null) {
            add(attempt, request.memberId());
        } else {
            rejoin(attempt, group.require(request.memberId(), request.groupInstanceId()));
        }
        return attempt.answer();
    }

    /** The member's metadata for each protocol, in its order of preference. */
    static Map<String, ByteBuffer> protocolsOf(JoinGroupRequestData request) {
        Map<String, ByteBuffer> protocols = new LinkedHashMap<>();
        request.protocols()
                .forEach(protocol -> protocols.putIfAbsent(protocol.name(), ByteBuffer.wrap(protocol.metadata())));
        return protocols;
    }

    private record Attempt(
            ClassicGroup group,
            JoinGroupRequestData request,
            ClientInfo caller,
            Map<String, ByteBuffer> protocols,
            CompletableFuture<JoinGroupResponseData> answer) {}

    static String newMemberId(ShardHost host, @Nullable String instanceId, ClientInfo caller) {
        return (instanceId != null ? instanceId : caller.clientId()) + "-"
                + host.context().randomUuid();
    }

    private void joinWithoutId(Attempt attempt) {
        ClassicGroup group = attempt.group();
        String instanceId = attempt.request().groupInstanceId();
        String id = newMemberId(host, instanceId, attempt.caller());
        Optional<ClassicMember> predecessor = group.withInstanceId(instanceId);
        if (predecessor.isPresent()) {
            replace(attempt, predecessor.get(), id);
        } else if (group.members.size() + group.pendingMembers.size() >= policy.maxSize()) {
            throw Errors.GROUP_MAX_SIZE_REACHED.exception();
        } else if (instanceId == null && attempt.caller().version() >= FIRST_WITH_MEMBER_ID_REQUIRED) {
            // A client that retries its first join would otherwise leave a dead member behind each time.
            group.pendingMembers.put(id, host.monotonicMs() + attempt.request().sessionTimeoutMs());
            attempt.answer()
                    .complete(new JoinGroupResponseData()
                            .setErrorCode(Errors.MEMBER_ID_REQUIRED.code())
                            .setMemberId(id));
        } else {
            add(attempt, id);
        }
    }

    private void add(Attempt attempt, String id) {
        ClassicGroup group = attempt.group();
        ClassicMember member = new ClassicMember(
                id,
                attempt.request().groupInstanceId(),
                attempt.caller().clientId(),
                attempt.caller().host());
        group.protocolType = attempt.request().protocolType();
        group.members.put(id, member);
        await(attempt, member);
        rebalances.onNewMember(group);
        rebalanceWith(group, member);
    }

    /** After a failover, a stored predecessor would fence the new holder of an instance id out for good. */
    private void rebalanceWith(ClassicGroup group, ClassicMember newMember) {
        rebalances.begin(group);
        if (newMember.instanceId != null && group.storedInstances.contains(newMember.instanceId)) {
            rebalances.store(group);
        }
    }

    private void rejoin(Attempt attempt, ClassicMember member) {
        ClassicGroup group = attempt.group();
        boolean same = List.copyOf(member.protocols.entrySet())
                .equals(List.copyOf(attempt.protocols().entrySet()));
        boolean leads = member.id.equals(group.leader);
        await(attempt, member);
        // The leader of a stable group joins again to get a new assignment made, as when a topic has grown.
        if (same && (group.state == State.COMPLETING || (group.state == State.STABLE && !leads))) {
            member.answerJoin(ClassicRebalance.joined(group, leads), host.monotonicMs());
        } else {
            rebalances.begin(group);
        }
    }

    /** A static member that restarts takes over its predecessor's assignment, and fences that out. */
    private void replace(Attempt attempt, ClassicMember member, String id) {
        ClassicGroup group = attempt.group();
        String oldLeader = group.leader;
        boolean leads = member.id.equals(oldLeader);
        member.refuse(Errors.FENCED_INSTANCE_ID, host.monotonicMs());
        group.members.remove(member.id);
        member.id = id;
        member.clientId = attempt.caller().clientId();
        member.clientHost = attempt.caller().host();
        group.members.put(id, member);
        group.leader = leads ? id : oldLeader;
        await(attempt, member);
        if (group.state != State.STABLE || !group.electProtocol().equals(group.protocol)) {
            rebalanceWith(group, member);
            return;
        }
        rebalances.store(group);
        // An older client cannot be told to lead without assigning, so it is not told that it leads.
        member.answerJoin(
                attempt.caller().version() >= FIRST_WITH_SKIP_ASSIGNMENT
                        ? ClassicRebalance.joined(group, leads).setSkipAssignment(leads)
                        : ClassicRebalance.joined(group, false).setLeader(oldLeader),
                host.monotonicMs());
    }

    private void await(Attempt attempt, ClassicMember member) {
        JoinGroupRequestData request = attempt.request();
        member.refuse(Errors.REBALANCE_IN_PROGRESS, host.monotonicMs());
        member.protocols = attempt.protocols();
        member.sessionTimeoutMs = request.sessionTimeoutMs();
        member.rebalanceTimeoutMs =
                request.rebalanceTimeoutMs() < 0 ? request.sessionTimeoutMs() : request.rebalanceTimeoutMs();
        member.awaitingJoin = attempt.answer();
    }
}
