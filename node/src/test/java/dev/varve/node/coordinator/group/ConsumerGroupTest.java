package dev.varve.node.coordinator.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.FakeCoordinatorHost;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.security.Authorizer;
import dev.varve.node.testing.Images;
import dev.varve.node.util.KafkaIds;
import dev.varve.proto.metadata.GroupSettingsChanged;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.replication.replica.transaction.Enrolment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The consumer protocol on the real runtime, over a log in memory. The differential test compares its responses with Kafka's. */
class ConsumerGroupTest {
    private static final int SESSION_MS = 45_000;
    private static final int REBALANCE_MS = 20_000;
    private static final ClientInfo CALLER = new ClientInfo(Authorizer.ANONYMOUS, "client", "/127.0.0.1", (short) 9);
    private static final Uuid ORDERS = KafkaIds.toKafka(Images.idOf("orders"));

    private final CoordinatorMemory memory = CoordinatorMemory.forGroups(16 << 20, new LimitMonitor());
    private final ArrayDeque<Runnable> background = new ArrayDeque<>();
    private MetadataImage image = Images.withTopic(MetadataImage.EMPTY, "orders", 2);
    private final FakeCoordinatorHost<GroupCoordinatorShard> host = new FakeCoordinatorHost<>(
            GroupShardBuilder.spec(GroupPolicy.DEFAULTS, () -> image, memory, Runnable::run, background::add)
                    .builders());

    @BeforeEach
    void lead() throws Exception {
        host.failOver();
    }

    @Test
    void aPartitionMovesOnlyOnceItsOwnerHasReportedGivingItUp() {
        Member first = new Member("a").join();
        Member second = new Member("b").join();
        pass(1000);

        assertThat(second.beat().assigned).isEmpty();
        assertThat(second.intervalMs).isEqualTo(ConsumerHeartbeatLogic.WAITING_INTERVAL_MS);
        assertThat(first.beat().assigned).containsExactly(0);
        assertThat(first.epoch).isLessThan(second.epoch);
        assertThat(second.beat().assigned).isEmpty();

        assertThat(first.report().epoch).isEqualTo(second.epoch);
        assertThat(second.beat().assigned).containsExactly(1);
        assertThat(second.intervalMs).isEqualTo(5000);
    }

    @Test
    void aHeartbeatThatChangesNothingWritesNothingAndAFailoverCausesNoRebalance() throws Exception {
        List<Member> members = settledPair();
        var before = describe();
        int batches = host.log().size();

        pass(SESSION_MS - 1);
        host.failOver();
        pass(SESSION_MS - 1);
        members.forEach(member -> member.beat().report().resend());

        assertThat(describe()).isEqualTo(before);
        assertThat(host.log()).hasSize(batches);
    }

    @Test
    void aMemberThatMissedItsResponseIsSentItsAssignmentAgainAndAnOlderEpochIsFenced() {
        Member member = new Member("a").join();
        int missed = member.epoch;
        image = Images.withTopic(image, "orders", 3);
        pass(1000);
        ask(member.heartbeat(member.request()));

        assertThat(errorOf(member.heartbeat(member.reporting(List.of(0, 1)).setMemberEpoch(missed - 1))))
                .isEqualTo(Errors.FENCED_MEMBER_EPOCH);
        assertThat(errorOf(member.heartbeat(member.reporting(List.of(7))))).isEqualTo(Errors.FENCED_MEMBER_EPOCH);
        assertThat(member.report().assigned).containsExactly(0, 1, 2);
    }

    @Test
    void aDelayedHeartbeatFromAnOlderConnectionReleasesNothing() {
        Member first = new Member("a");
        var delayed = first.heartbeat(first.joining());
        first.connectedAtMs++;
        first.join();
        Member second = new Member("b").join();
        pass(1000);
        first.beat();

        assertThat(errorOf(delayed)).isEqualTo(Errors.NETWORK_EXCEPTION);
        assertThat(second.beat().assigned).isEmpty();
    }

    @Test
    void aMemberThatDoesNotGivePartitionsUpInTimeIsFencedThoughItHeartbeats() {
        Member stubborn = new Member("a").join();
        Member second = new Member("b").join();
        pass(1000);
        stubborn.beat();

        pass(REBALANCE_MS - 1);
        stubborn.beat();
        pass(1);

        assertThat(errorOf(stubborn.heartbeat(stubborn.request()))).isEqualTo(Errors.UNKNOWN_MEMBER_ID);
        assertThat(second.beat().assigned).containsExactly(0, 1);
    }

    @Test
    void aGroupsOwnSessionTimeoutApplies() {
        image = image.apply(MetadataEvent.newBuilder()
                .setGroupSettingsChanged(GroupSettingsChanged.newBuilder()
                        .setGroup("g")
                        .putSettings("consumer.session.timeout.ms", "50000"))
                .build());
        new Member("a").join();

        pass(49_999);
        assertThat(describe().members()).hasSize(1);
        pass(1);
        assertThat(describe().groupState()).isEqualTo("Empty");
    }

    @Test
    void aStaticMemberThatReturnsGetsItsPartitionsBackWithNoRebalance() throws Exception {
        Member old = new Member("old");
        old.send(old.joining().setInstanceId("instance"));
        Member returned = new Member("new");
        assertThat(errorOf(returned.heartbeat(returned.joining().setInstanceId("instance"))))
                .isEqualTo(Errors.UNRELEASED_INSTANCE_ID);
        int epoch = old.epoch;

        old.send(old.request().setInstanceId("instance").setMemberEpoch(MemberAssignment.AWAY));
        host.failOver();
        returned.send(returned.joining().setInstanceId("instance"));

        assertThat(returned.assigned).containsExactly(0, 1);
        assertThat(returned.epoch).isEqualTo(epoch);
        assertThat(errorOf(old.heartbeat(old.request().setInstanceId("instance").setMemberEpoch(epoch))))
                .isEqualTo(Errors.FENCED_INSTANCE_ID);
    }

    @Test
    void aCommitInAnEarlierEpochIsTakenForAPartitionThatTheMemberHasHadSince() {
        Member member = new Member("a").join();
        int earlier = member.epoch;
        image = Images.withTopic(image, "orders", 3);
        pass(1000);
        member.beat();

        assertThat(errorOf(commit("a", earlier, 0))).isEqualTo(Errors.NONE);
        assertThat(errorOf(commit("a", earlier, 2))).isEqualTo(Errors.STALE_MEMBER_EPOCH);
        assertThat(errorOf(commit("a", member.epoch + 1, 0))).isEqualTo(Errors.STALE_MEMBER_EPOCH);
        assertThat(errorOf(new GroupRequest.CommitInTransaction(
                        new TxnOffsetCommitRequestData()
                                .setGroupId("g")
                                .setMemberId("a")
                                .setGenerationIdOrMemberEpoch(earlier),
                        offsets(0),
                        CALLER,
                        replyTo -> replyTo.accept(new Enrolment.Enrolled(0)))))
                .isEqualTo(Errors.NONE);
    }

    @Test
    void aRegularExpressionMatchesWholeNamesThatTheMemberMayDescribeAndLaterTopicsToo() throws Exception {
        for (String topic : List.of("orders-secret", "old-orders")) {
            image = Images.withTopic(image, topic, 1);
        }
        Member member = new Member("a");
        member.send(member.joining().setSubscribedTopicNames(null).setSubscribedTopicRegex("orders.*"));
        assertThat(member.assigned).isEmpty();
        runBackground();
        assertThat(member.beat().assigned).containsExactly(0, 1);

        image = Images.withTopic(image, "orders-eu", 1);
        pass(1000);
        member.beat();
        runBackground();
        member.beat();
        host.failOver();

        assertThat(describe().members().get(0).assignment().topicPartitions())
                .map(topic -> topic.topicName())
                .containsExactlyInAnyOrder("orders", "orders-eu");
    }

    @Test
    void aLargeAssignmentRunsInTheBackgroundAndOneForAMemberThatHasLeftIsMadeAgain() {
        image = Images.withTopic(image, "orders", TargetAssigner.MAX_WORK_IN_PLACE);
        Member first = new Member("a").join();
        Member second = new Member("b").join();
        assertThat(describe().groupState()).isEqualTo("Assigning");
        first.send(first.request().setMemberEpoch(ConsumerHeartbeatLogic.LEAVE));

        runBackground();
        pass(1000);
        second.beat();
        runBackground();

        assertThat(second.beat().assigned).hasSize(TargetAssigner.MAX_WORK_IN_PLACE);
    }

    @Test
    void aRefusedJoinCreatesNoGroupAndConvertsNone() {
        Member member = new Member("a");
        assertThat(errorOf(member.heartbeat(member.joining().setSubscribedTopicRegex("("))))
                .isEqualTo(Errors.INVALID_REGULAR_EXPRESSION);
        assertThat(ask(new GroupRequest.ListGroups())).isEmpty();

        formClassic(ByteBuffer.wrap(new byte[] {1}));
        assertThatThrownBy(member::join).hasMessageContaining("their assignor passes data of its own");
        assertThat(ask(new GroupRequest.ListGroups()))
                .map(group -> group.groupType())
                .containsExactly("classic");
    }

    @Test
    void aClassicGroupIsConvertedOnlineAndItsMemberHandsOverByJoiningAgain() throws Exception {
        String classic = formClassic(null);
        Member newer = new Member("b").join();
        host.failOver();
        assertThat(newer.assigned).isEmpty();
        assertThat(errorOf(commit(classic, 1, 1))).isEqualTo(Errors.NONE);

        assertThat(ask(new GroupRequest.Heartbeat(new HeartbeatRequestData()
                        .setGroupId("g")
                        .setMemberId(classic)
                        .setGenerationId(1))))
                .isEqualTo(Errors.REBALANCE_IN_PROGRESS);
        int generation = ask(classicJoin(classic)).generationId();
        byte[] assignment = ask(new GroupRequest.Sync(new SyncGroupRequestData()
                        .setGroupId("g")
                        .setMemberId(classic)
                        .setGenerationId(generation)))
                .assignment();

        assertThat(ConsumerProtocol.deserializeAssignment(ByteBuffer.wrap(assignment))
                        .partitions())
                .containsExactly(new TopicPartition("orders", 0));
        assertThat(newer.beat().assigned).containsExactly(1);
    }

    @Test
    void anEmptyGroupChangesKindFreelyAndKeepsItsOffsets() throws Exception {
        ask(commit("", -1, 0));
        Member member = new Member("a").join();
        member.send(member.request().setMemberEpoch(ConsumerHeartbeatLogic.LEAVE));
        host.failOver();
        assertThat(ask(new GroupRequest.ListGroups()))
                .map(group -> group.groupType())
                .containsExactly("consumer");

        formClassic(null);
        host.failOver();

        assertThat(ask(new GroupRequest.ListGroups()))
                .map(group -> group.groupType())
                .containsExactly("classic");
        assertThat(ask(new GroupRequest.FetchOffsets("g")).committed()).hasSize(1);
    }

    @Test
    void offsetsAgeFromWhenTheLastMemberLeftAndThenTheGroupGoesWhole() throws Exception {
        long retentionMs = GroupPolicy.DEFAULTS.retentionMs();
        Member member = new Member("a").join();
        ask(commit("a", member.epoch, 0));
        pass(retentionMs);
        host.failOver();

        pass(retentionMs - 1);
        assertThat(ask(new GroupRequest.FetchOffsets("g")).committed()).hasSize(1);
        pass(GroupPolicy.DEFAULTS.retentionCheckMs());

        assertThat(memory.used()).isZero();
        host.failOver();
        assertThat(ask(new GroupRequest.ListGroups())).isEmpty();
    }

    @Test
    void commitsOfManyGroupsShareAWriteButFewGroupsAndOneThatCommitsOftenNeverWait() {
        IntStream.range(0, 1000).forEach(index -> ask(commit("", -1, 0)));
        pass(1000);
        assertThat(errorOf(commit("", -1, 0))).isEqualTo(Errors.NONE);
        IntStream.range(0, 1000).forEach(index -> ask(commitOf("many-" + index)));
        pass(1000);
        int batches = host.log().size();

        var waiting = List.of(host.submit(commitOf("one")), host.submit(commitOf("other")));
        pass(CommitLinger.MAX_MS - Math.floorMod(host.monotonicMs(), CommitLinger.MAX_MS) - 1);
        assertThat(waiting).noneMatch(CompletableFuture::isDone);
        pass(1);

        assertThat(waiting).allMatch(CompletableFuture::isDone);
        assertThat(host.log()).hasSize(batches + 1);
        assertThat(errorOf(commitOf("one"))).isEqualTo(Errors.NONE);
    }

    private final class Member {
        final String id;
        int epoch;
        int intervalMs;
        long connectedAtMs = Long.MAX_VALUE / 2;
        List<Integer> assigned = List.of();

        Member(String id) {
            this.id = id;
        }

        ConsumerGroupHeartbeatRequestData request() {
            return new ConsumerGroupHeartbeatRequestData()
                    .setGroupId("g")
                    .setMemberId(id)
                    .setMemberEpoch(epoch);
        }

        ConsumerGroupHeartbeatRequestData joining() {
            return request()
                    .setRebalanceTimeoutMs(REBALANCE_MS)
                    .setSubscribedTopicNames(List.of("orders"))
                    .setTopicPartitions(List.of());
        }

        ConsumerGroupHeartbeatRequestData reporting(List<Integer> owned) {
            return request()
                    .setTopicPartitions(List.of(new ConsumerGroupHeartbeatRequestData.TopicPartitions()
                            .setTopicId(ORDERS)
                            .setPartitions(owned)));
        }

        GroupRequest.ConsumerHeartbeat heartbeat(ConsumerGroupHeartbeatRequestData request) {
            return new GroupRequest.ConsumerHeartbeat(
                    request, CALLER, connectedAtMs, topic -> !topic.contains("secret"));
        }

        Member join() {
            return send(joining());
        }

        Member beat() {
            return send(request());
        }

        Member report() {
            return send(reporting(assigned));
        }

        /** As after an error. */
        Member resend() {
            return send(joining().setTopicPartitions(reporting(assigned).topicPartitions()));
        }

        Member send(ConsumerGroupHeartbeatRequestData request) {
            ConsumerGroupHeartbeatResponseData response = ask(heartbeat(request));
            epoch = response.memberEpoch();
            intervalMs = response.heartbeatIntervalMs();
            if (response.assignment() != null) {
                assigned = response.assignment().topicPartitions().stream()
                        .filter(topic -> topic.topicId().equals(ORDERS))
                        .flatMap(topic -> topic.partitions().stream())
                        .toList();
            }
            return this;
        }
    }

    private List<Member> settledPair() {
        List<Member> members = List.of(new Member("a").join(), new Member("b").join());
        pass(1000);
        members.forEach(member -> member.beat().report());
        assertThat(describe().groupState()).isEqualTo("Stable");
        return members;
    }

    /** Returns the id of its one member, which has both partitions. */
    private String formClassic(@Nullable ByteBuffer userData) {
        var joined = host.submit(classicJoin(""));
        pass(3000);
        String id = joined.join().memberId();
        var assignment = new ConsumerPartitionAssignor.Assignment(
                List.of(new TopicPartition("orders", 0), new TopicPartition("orders", 1)), userData);
        ask(new GroupRequest.Sync(new SyncGroupRequestData()
                .setGroupId("g")
                .setMemberId(id)
                .setGenerationId(1)
                .setAssignments(List.of(new SyncGroupRequestData.SyncGroupRequestAssignment()
                        .setMemberId(id)
                        .setAssignment(Utils.toArray(ConsumerProtocol.serializeAssignment(assignment)))))));
        return id;
    }

    private static GroupRequest.Join classicJoin(String memberId) {
        var request = new JoinGroupRequestData()
                .setGroupId("g")
                .setMemberId(memberId)
                .setProtocolType("consumer")
                .setSessionTimeoutMs(SESSION_MS)
                .setRebalanceTimeoutMs(REBALANCE_MS);
        request.protocols()
                .add(new JoinGroupRequestData.JoinGroupRequestProtocol()
                        .setName("range")
                        .setMetadata(Utils.toArray(ConsumerProtocol.serializeSubscription(
                                new ConsumerPartitionAssignor.Subscription(List.of("orders"))))));
        return new GroupRequest.Join(request, new ClientInfo(Authorizer.ANONYMOUS, "client", "/127.0.0.1", (short) 3));
    }

    private GroupRequest.CommitOffsets commit(String memberId, int epoch, int partition) {
        return new GroupRequest.CommitOffsets(
                new OffsetCommitRequestData()
                        .setGroupId("g")
                        .setMemberId(memberId)
                        .setGenerationIdOrMemberEpoch(epoch),
                offsets(partition),
                CALLER);
    }

    private GroupRequest.CommitOffsets commitOf(String group) {
        return new GroupRequest.CommitOffsets(new OffsetCommitRequestData().setGroupId(group), offsets(0), CALLER);
    }

    private Map<TopicPartition, CommittedOffset> offsets(int partition) {
        return Map.of(
                new TopicPartition("orders", partition),
                new CommittedOffset(7, 0, "", host.wallClockMs(), Images.idOf("orders"), 1, false));
    }

    private ConsumerGroupDescribeResponseData.DescribedGroup describe() {
        return ask(new GroupRequest.DescribeConsumerGroup("g")).orElseThrow();
    }

    private void runBackground() {
        while (!background.isEmpty()) {
            background.removeFirst().run();
        }
        host.commitAll();
    }

    private void pass(long durationMs) {
        host.advance(durationMs);
        host.commitAll();
    }

    private Errors errorOf(GroupRequest<?> request) {
        return submit(request)
                .handle((value, failure) -> failure == null ? Errors.NONE : Errors.forException(failure))
                .join();
    }

    private <T> T ask(GroupRequest<T> request) {
        return submit(request).join();
    }

    private <T> CompletableFuture<T> submit(GroupRequest<T> request) {
        CompletableFuture<T> answer = host.submit(request);
        host.commitAll();
        assertThat(answer).isDone();
        return answer;
    }
}
