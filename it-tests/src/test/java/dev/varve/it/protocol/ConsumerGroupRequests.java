package dev.varve.it.protocol;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.Objects.requireNonNull;

import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Groups of several members. Two classic members rebalance, and then members of both protocols send random requests,
 * valid and not. The range assignor gives both products the same targets.
 */
final class ConsumerGroupRequests {
    static final Set<ApiKeys> OWN = Set.of(ApiKeys.CONSUMER_GROUP_HEARTBEAT, ApiKeys.CONSUMER_GROUP_DESCRIBE);

    private static final Pattern MINTED_ID = Pattern.compile("^memberId=(c[12]-\\*|[\\w-]{22})$");
    private static final int STEPS = 800;
    private static final int TIMEOUT_MS = 1_000_000;
    private static final String GROUP = "several";
    private static final List<String> TOPICS = List.of("left", "right");

    private static final class Member {
        final @Nullable String instanceId;
        String id;
        int epoch;
        List<ConsumerGroupHeartbeatRequestData.TopicPartitions> owned = List.of();

        Member(String id, @Nullable String instanceId) {
            this.id = id;
            this.instanceId = instanceId;
        }
    }

    private final RequestScript script;
    private final List<DifferentialIT.Exchange> exchanges = new ArrayList<>();

    /** Kafka ranks static members first, and Varve all by name. These names give both the same order. */
    private final List<Member> classics = List.of(new Member("", "c1"), new Member("", "c2"));

    private final List<Member> consumers =
            List.of(new Member("m0", "a"), new Member("m1", null), new Member("m2", null));

    ConsumerGroupRequests(RequestScript script) {
        this.script = script;
    }

    List<DifferentialIT.Exchange> converse() throws IOException {
        for (String topic : TOPICS) {
            script.create(topic, "retention.ms", "-1");
        }
        script.awaitMetadata();
        rebalanceClassically();
        for (int step = 0; step < STEPS; step++) {
            Member consumer = consumers.get(script.random.nextInt(consumers.size()));
            Member classic = classics.get(script.random.nextInt(classics.size()));
            switch (script.random.nextInt(12)) {
                case 0 ->
                    ask(
                            new ConsumerGroupDescribeRequestData()
                                    .setGroupIds(List.of(GROUP, script.any("absent", "one", "")))
                                    .setIncludeAuthorizedOperations(script.rarely()),
                            script.any(0, 1));
                case 1 -> commitAndFetch(script.rarely() ? classic : consumer);
                case 2, 3 -> stepClassically(classic);
                case 4 -> administer();
                default -> heartbeat(consumer);
            }
        }
        return exchanges;
    }

    private void rebalanceClassically() throws IOException {
        Member first = classics.get(0);
        Member second = classics.get(1);
        adopt(first, ask(join(first), 9));
        ask(sync(first, List.of(share(first, 0), share(first, 1))), 5);
        try (Wire other = new Wire(script.port)) {
            other.send(join(second), 9);
            eventually()
                    .until(() ->
                            ((HeartbeatResponseData) script.call(beat(first), 4)).errorCode() != Errors.NONE.code());
            ask(new DescribeGroupsRequestData().setGroups(List.of(GROUP)), 6);
            adopt(first, ask(join(first), 9));
            adopt(second, note("the second join", other.receive(9, new JoinGroupResponseData())));
            other.send(sync(second, List.of()), 5);
            ask(sync(first, List.of(share(first, 0), share(second, 1))), 5);
            note("the second sync", other.receive(5, new SyncGroupResponseData()));
        }
        ask(new DescribeGroupsRequestData().setGroups(List.of(GROUP)), 6);
    }

    private static JoinGroupRequestData join(Member member) {
        var request = new JoinGroupRequestData()
                .setGroupId(GROUP)
                .setMemberId(member.id)
                .setGroupInstanceId(member.instanceId)
                .setProtocolType("consumer")
                .setSessionTimeoutMs(TIMEOUT_MS)
                .setRebalanceTimeoutMs(TIMEOUT_MS);
        request.protocols()
                .add(new JoinGroupRequestData.JoinGroupRequestProtocol()
                        .setName("range")
                        .setMetadata(Utils.toArray(ConsumerProtocol.serializeSubscription(
                                new ConsumerPartitionAssignor.Subscription(List.of("left"))))));
        return request;
    }

    private static SyncGroupRequestData sync(
            Member member, List<SyncGroupRequestData.SyncGroupRequestAssignment> assignments) {
        return new SyncGroupRequestData()
                .setGroupId(GROUP)
                .setMemberId(member.id)
                .setGroupInstanceId(member.instanceId)
                .setGenerationId(member.epoch)
                .setProtocolType("consumer")
                .setProtocolName("range")
                .setAssignments(assignments);
    }

    private static SyncGroupRequestData.SyncGroupRequestAssignment share(Member member, int partition) {
        return new SyncGroupRequestData.SyncGroupRequestAssignment()
                .setMemberId(member.id)
                .setAssignment(Utils.toArray(ConsumerProtocol.serializeAssignment(
                        new ConsumerPartitionAssignor.Assignment(List.of(new TopicPartition("left", partition))))));
    }

    private static HeartbeatRequestData beat(Member member) {
        return new HeartbeatRequestData()
                .setGroupId(GROUP)
                .setMemberId(member.id)
                .setGroupInstanceId(member.instanceId)
                .setGenerationId(member.epoch);
    }

    private static void adopt(Member member, ApiMessage response) {
        JoinGroupResponseData joined = (JoinGroupResponseData) response;
        member.id = joined.errorCode() == Errors.NONE.code() ? joined.memberId() : "";
        member.epoch = joined.generationId();
    }

    /** The first never leaves, so the group stays a consumer group, in which no join has to wait. */
    private void stepClassically(Member member) throws IOException {
        Member joined = consumers.stream()
                .filter(consumer -> consumer.epoch > 0)
                .findFirst()
                .orElse(null);
        if (joined == null) {
            return;
        }
        // Kafka makes a new target only at such a heartbeat, and Varve at a classic one too.
        send(joined, heartbeatOf(joined), 1);
        if (member != classics.get(0) && script.rarely()) {
            ask(
                    new LeaveGroupRequestData()
                            .setGroupId(GROUP)
                            .setMembers(List.of(new LeaveGroupRequestData.MemberIdentity()
                                    .setMemberId(member.id)
                                    .setGroupInstanceId(member.instanceId))),
                    5);
            member.id = "";
        } else if (member.id.isEmpty()
                || ((HeartbeatResponseData) ask(beat(member), 4)).errorCode() != Errors.NONE.code()) {
            adopt(member, ask(join(member), script.any(5, 9)));
            ask(sync(member, List.of()), 5);
        }
    }

    private void heartbeat(Member member) throws IOException {
        int version = script.any(0, 1);
        var request = heartbeatOf(member);
        if (member.epoch == 0 || script.rarely()) {
            request.setRebalanceTimeoutMs(TIMEOUT_MS)
                    .setSubscribedTopicNames(script.rarely() ? List.of("right", "absent") : TOPICS)
                    .setTopicPartitions(member.owned);
        } else if (script.random.nextBoolean()) {
            request.setTopicPartitions(member.owned);
        }
        switch (script.random.nextInt(45)) {
            case 0 -> request.setMemberEpoch(-1);
            case 1 -> request.setMemberEpoch(-2);
            case 2 -> request.setMemberEpoch(script.any(9999, -3));
            case 3 -> request.setServerAssignor("sticky");
            case 4 -> request.setGroupId("absent").setMemberEpoch(5);
            case 5 -> request.setMemberId("stranger").setMemberEpoch(5);
            case 6 -> request.setRackId(script.any("", "rack"));
            case 7 -> request.setSubscribedTopicRegex(version == 0 ? null : "(");
            case 8 -> request.setMemberEpoch(0).setTopicPartitions(null);
            default -> {}
        }
        send(member, request, version);
    }

    private static ConsumerGroupHeartbeatRequestData heartbeatOf(Member member) {
        return new ConsumerGroupHeartbeatRequestData()
                .setGroupId(GROUP)
                .setMemberId(member.id)
                .setInstanceId(member.instanceId)
                .setMemberEpoch(member.epoch);
    }

    private void send(Member member, ConsumerGroupHeartbeatRequestData request, int version) throws IOException {
        var response = (ConsumerGroupHeartbeatResponseData) ask(request, version);
        if (response.errorCode() != Errors.NONE.code()) {
            return;
        }
        member.epoch = Math.max(0, response.memberEpoch());
        if (member.epoch == 0) {
            member.owned = List.of();
            member.id = member.instanceId == null ? member.id : "static" + exchanges.size();
        } else if (response.assignment() != null) {
            member.owned = response.assignment().topicPartitions().stream()
                    .map(topic -> new ConsumerGroupHeartbeatRequestData.TopicPartitions()
                            .setTopicId(topic.topicId())
                            .setPartitions(topic.partitions()))
                    .toList();
        }
    }

    private void commitAndFetch(Member member) throws IOException {
        int epoch = member.epoch + script.any(0, 0, -1, -2, 1);
        String topic = script.any("left", "right");
        int partition = script.any(0, 1);
        ask(
                new OffsetCommitRequestData()
                        .setGroupId(GROUP)
                        .setMemberId(member.id)
                        .setGenerationIdOrMemberEpoch(epoch)
                        .setTopics(List.of(new OffsetCommitRequestData.OffsetCommitRequestTopic()
                                .setName(topic)
                                .setTopicId(script.idOf(topic))
                                .setPartitions(List.of(new OffsetCommitRequestData.OffsetCommitRequestPartition()
                                        .setPartitionIndex(partition)
                                        .setCommittedOffset(script.random.nextInt(50)))))),
                script.any(8, 9, 10));
        ask(
                new OffsetFetchRequestData()
                        .setGroups(List.of(new OffsetFetchRequestData.OffsetFetchRequestGroup()
                                .setGroupId(GROUP)
                                .setMemberId(member.id)
                                .setMemberEpoch(epoch)
                                .setTopics(null))),
                script.any(9, 10));
    }

    private void administer() throws IOException {
        switch (script.random.nextInt(4)) {
            case 0 -> ask(new ListGroupsRequestData().setTypesFilter(List.of("Consumer")), 5);
            case 1 -> ask(new DescribeGroupsRequestData().setGroups(List.of(GROUP)), script.any(5, 6));
            case 2 -> ask(new DeleteGroupsRequestData().setGroupsNames(List.of(GROUP)), 2);
            default -> {
                var request = new OffsetDeleteRequestData().setGroupId(GROUP);
                request.topics()
                        .add(new OffsetDeleteRequestData.OffsetDeleteRequestTopic()
                                .setName("right")
                                .setPartitions(List.of(new OffsetDeleteRequestData.OffsetDeleteRequestPartition())));
                ask(request, 0);
            }
        }
    }

    private ApiMessage ask(ApiMessage request, int version) throws IOException {
        return note(
                ApiKeys.forId(request.apiKey()) + " " + version + " " + ResponseSummary.summarise(request, Set.of()),
                requireNonNull(script.call(request, version)));
    }

    private ApiMessage note(String request, ApiMessage response) {
        exchanges.add(new DifferentialIT.Exchange(
                request,
                ResponseSummary.summarise(
                        response, Set.of(), field -> MINTED_ID.matcher(field).replaceAll("memberId=*"))));
        return response;
    }
}
