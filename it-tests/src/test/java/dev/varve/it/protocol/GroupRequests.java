package dev.varve.it.protocol;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Random requests about groups, valid and not. A group has at most one member, so that no join has to wait. No request that would make a group is refused, which is an intended difference. */
final class GroupRequests {
    private static final byte[] READS_PLAIN = {0, 0, 0, 0, 0, 1, 0, 5, 'p', 'l', 'a', 'i', 'n', -1, -1, -1, -1};

    private record Member(String memberId, int generation) {}

    private final RequestScript script;
    private final Map<String, Member> members = new HashMap<>();

    GroupRequests(RequestScript script) {
        this.script = script;
    }

    @Nullable
    ApiMessage make(ApiKeys key, int version) {
        String group = script.random.nextInt(15) == 0 ? "" : script.any("one", "two", "static");
        Member joined = members.getOrDefault(group, new Member("", -1));
        String member = script.rarely() ? "stranger" : joined.memberId();
        int generation = script.rarely() ? script.any(-1, 9999) : joined.generation();
        String instance = group.equals("static") ? "instance" : null;
        String topic = script.topic();
        int partition = script.partition();
        return switch (key) {
            case FIND_COORDINATOR ->
                version < 4
                        ? new FindCoordinatorRequestData().setKey(group)
                        : new FindCoordinatorRequestData().setCoordinatorKeys(List.of(group, "other"));
            case JOIN_GROUP -> {
                JoinGroupRequestData request = new JoinGroupRequestData()
                        .setGroupId(instance != null && version < 5 ? "" : group)
                        .setGroupInstanceId(version < 5 ? null : instance)
                        .setMemberId(instance != null && script.rarely() ? "" : member)
                        .setSessionTimeoutMs(script.rarely() ? 1 : 1_000_000)
                        .setRebalanceTimeoutMs(1_000_000)
                        .setProtocolType(script.rarely() && !joined.memberId().isEmpty() ? "connect" : "consumer");
                request.protocols()
                        .add(new JoinGroupRequestData.JoinGroupRequestProtocol()
                                .setName(script.rarely() && !joined.memberId().isEmpty() ? "unshared" : "range")
                                .setMetadata(READS_PLAIN));
                yield request;
            }
            case SYNC_GROUP ->
                new SyncGroupRequestData()
                        .setGroupId(group)
                        .setMemberId(member)
                        .setGenerationId(generation)
                        .setGroupInstanceId(version < 3 ? null : instance)
                        .setProtocolType("consumer")
                        .setProtocolName(script.rarely() ? "other" : "range")
                        .setAssignments(List.of(new SyncGroupRequestData.SyncGroupRequestAssignment()
                                .setMemberId(member)
                                .setAssignment(new byte[] {(byte) script.random.nextInt()})));
            case HEARTBEAT ->
                new HeartbeatRequestData()
                        .setGroupId(group)
                        .setMemberId(member)
                        .setGenerationId(generation)
                        .setGroupInstanceId(version < 3 ? null : instance);
            case LEAVE_GROUP ->
                version < 3
                        ? new LeaveGroupRequestData().setGroupId(group).setMemberId(member)
                        : new LeaveGroupRequestData()
                                .setGroupId(group)
                                .setMembers(List.of(new LeaveGroupRequestData.MemberIdentity()
                                        .setMemberId(member)
                                        .setGroupInstanceId(instance)));
            case OFFSET_COMMIT ->
                new OffsetCommitRequestData()
                        .setGroupId(group)
                        .setMemberId(member)
                        .setGenerationIdOrMemberEpoch(generation)
                        .setGroupInstanceId(version < 7 || member.isEmpty() ? null : instance)
                        .setTopics(List.of(new OffsetCommitRequestData.OffsetCommitRequestTopic()
                                .setName(topic)
                                .setTopicId(script.idOf(topic))
                                .setPartitions(List.of(new OffsetCommitRequestData.OffsetCommitRequestPartition()
                                        .setPartitionIndex(partition)
                                        .setCommittedOffset(script.random.nextInt(50))
                                        .setCommittedLeaderEpoch(script.any(-1, 0))
                                        .setCommittedMetadata(script.any(
                                                null,
                                                "note",
                                                "note",
                                                joined.memberId().isEmpty() ? "" : "x".repeat(5000)))))));
            case OFFSET_FETCH -> {
                boolean all = version >= 2 && script.random.nextBoolean();
                yield version < 8
                        ? new OffsetFetchRequestData()
                                .setGroupId(group)
                                .setTopics(
                                        all
                                                ? null
                                                : List.of(new OffsetFetchRequestData.OffsetFetchRequestTopic()
                                                        .setName(topic)
                                                        .setPartitionIndexes(List.of(partition))))
                        : new OffsetFetchRequestData()
                                .setGroups(List.of(new OffsetFetchRequestData.OffsetFetchRequestGroup()
                                        .setGroupId(group)
                                        .setTopics(
                                                all
                                                        ? null
                                                        : List.of(new OffsetFetchRequestData.OffsetFetchRequestTopics()
                                                                .setName(topic)
                                                                .setTopicId(script.idOf(topic))
                                                                .setPartitionIndexes(List.of(partition))))));
            }
            case OFFSET_DELETE -> {
                OffsetDeleteRequestData request = new OffsetDeleteRequestData().setGroupId(group);
                request.topics()
                        .add(new OffsetDeleteRequestData.OffsetDeleteRequestTopic()
                                .setName(topic)
                                .setPartitions(List.of(new OffsetDeleteRequestData.OffsetDeleteRequestPartition()
                                        .setPartitionIndex(partition))));
                yield request;
            }
            case LIST_GROUPS ->
                new ListGroupsRequestData()
                        .setStatesFilter(version >= 4 && script.rarely() ? List.of("stable") : List.of());
            case DESCRIBE_GROUPS ->
                new DescribeGroupsRequestData()
                        .setGroups(List.of(group, "absent"))
                        .setIncludeAuthorizedOperations(version >= 3 && script.rarely());
            case DELETE_GROUPS -> new DeleteGroupsRequestData().setGroupsNames(List.of(group));
            default -> null;
        };
    }

    /**
     * Joins again at once on MEMBER_ID_REQUIRED, and keeps track of each group's member. Returns the final response.
     */
    @Nullable
    ApiMessage follow(ApiMessage request, int version, @Nullable ApiMessage response) throws IOException {
        if (request instanceof JoinGroupRequestData join && response instanceof JoinGroupResponseData joined) {
            if (joined.errorCode() == Errors.MEMBER_ID_REQUIRED.code()) {
                return follow(join.setMemberId(joined.memberId()), version, script.call(join, version));
            }
            if (joined.errorCode() == Errors.NONE.code()) {
                members.put(join.groupId(), new Member(joined.memberId(), joined.generationId()));
            }
        } else if (request instanceof LeaveGroupRequestData leave
                && response instanceof LeaveGroupResponseData left
                && left.errorCode() == Errors.NONE.code()
                && left.members().stream().allMatch(member -> member.errorCode() == Errors.NONE.code())) {
            members.remove(leave.groupId());
        }
        return response;
    }
}
