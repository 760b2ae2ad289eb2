package dev.varve.node.testing;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;

/** One member of a classic consumer group, request by request. It remembers its member id and its generation. */
public final class GroupWire {

    private final Wire wire;
    private final String group;
    private String memberId = "";
    private int generation = -1;

    /** Returns once the wire's node coordinates the group. */
    public GroupWire(Wire wire, String group) {
        this.wire = wire;
        this.group = group;
        eventually()
                .until(() ->
                        wire.call(new FindCoordinatorRequestData().setKey(group), 3, new FindCoordinatorResponseData())
                                                .errorCode()
                                        == 0
                                && offsetsOf("any").errorCode() == 0);
    }

    public String memberId() {
        return memberId;
    }

    /** Sends a JoinGroup, whose answer may wait for other members. Version 3 needs no extra round for a member id. */
    public void sendJoin() throws IOException {
        JoinGroupRequestData request = new JoinGroupRequestData()
                .setGroupId(group)
                .setMemberId(memberId)
                .setProtocolType("test")
                .setSessionTimeoutMs(300_000)
                .setRebalanceTimeoutMs(300_000);
        request.protocols().add(new JoinGroupRequestData.JoinGroupRequestProtocol().setName("range"));
        wire.send(request, 3);
    }

    public JoinGroupResponseData awaitJoin() throws IOException {
        JoinGroupResponseData joined = wire.receive(3, new JoinGroupResponseData());
        assertThat(Errors.forCode(joined.errorCode())).isEqualTo(Errors.NONE);
        memberId = joined.memberId();
        generation = joined.generationId();
        return joined;
    }

    public JoinGroupResponseData join() throws IOException {
        sendJoin();
        return awaitJoin();
    }

    /** Returns this member's assignment. The group's leader passes everyone's, by member id. */
    public String sync(Map<String, String> assignments) throws IOException {
        SyncGroupRequestData request = new SyncGroupRequestData()
                .setGroupId(group)
                .setMemberId(memberId)
                .setGenerationId(generation);
        assignments.forEach((member, assignment) -> request.assignments()
                .add(new SyncGroupRequestData.SyncGroupRequestAssignment()
                        .setMemberId(member)
                        .setAssignment(assignment.getBytes(UTF_8))));
        SyncGroupResponseData synced = wire.call(request, 3, new SyncGroupResponseData());
        assertThat(Errors.forCode(synced.errorCode())).isEqualTo(Errors.NONE);
        return new String(synced.assignment(), UTF_8);
    }

    public Errors heartbeat() throws IOException {
        return Errors.forCode(wire.call(
                        new HeartbeatRequestData()
                                .setGroupId(group)
                                .setMemberId(memberId)
                                .setGenerationId(generation),
                        3,
                        new HeartbeatResponseData())
                .errorCode());
    }

    /** Commits an offset of the topic's partition 0. */
    public Errors commit(String topic, long offset) throws IOException {
        OffsetCommitRequestData request = new OffsetCommitRequestData()
                .setGroupId(group)
                .setMemberId(memberId)
                .setGenerationIdOrMemberEpoch(generation);
        request.topics()
                .add(new OffsetCommitRequestData.OffsetCommitRequestTopic()
                        .setName(topic)
                        .setPartitions(List.of(new OffsetCommitRequestData.OffsetCommitRequestPartition()
                                .setCommittedOffset(offset))));
        return Errors.forCode(wire.call(request, 8, new OffsetCommitResponseData())
                .topics()
                .get(0)
                .partitions()
                .get(0)
                .errorCode());
    }

    /** The committed offset of the topic's partition 0, or -1. */
    public long committed(String topic) throws IOException {
        return offsetsOf(topic).topics().get(0).partitions().get(0).committedOffset();
    }

    private OffsetFetchResponseData offsetsOf(String topic) throws IOException {
        OffsetFetchRequestData request = new OffsetFetchRequestData()
                .setGroupId(group)
                .setTopics(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopic()
                        .setName(topic)
                        .setPartitionIndexes(List.of(0))));
        return wire.call(request, 7, new OffsetFetchResponseData());
    }
}
