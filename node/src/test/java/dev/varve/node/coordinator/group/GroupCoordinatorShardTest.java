package dev.varve.node.coordinator.group;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.CoordinatorRequest;
import dev.varve.node.coordinator.ShardContext;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.security.Authorizer;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.SnapshotEnd;
import dev.varve.proto.metadata.TopicCreated;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.InvalidGroupIdException;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** Groups in simulated time. The integration tests compare the protocol with Kafka; these cover timeouts and limits. */
class GroupCoordinatorShardTest implements ShardContext<GroupCoordinatorShard> {
    private static final int CAPACITY = 200_000;
    private static final int SESSION_MS = 10_000;
    private static final int REBALANCE_MS = 30_000;
    private static final long WEEK_MS = GroupPolicy.DEFAULTS.retentionMs();
    private static final ClientInfo CALLER = caller("client", "127.0.0.1");
    private static final TopicPartition READ = new TopicPartition("read", 0);
    private static final TopicPartition UNREAD = new TopicPartition("unread", 0);

    private final LimitMonitor limits = new LimitMonitor();
    private final CoordinatorMemory memory = CoordinatorMemory.forGroups(CAPACITY, limits);
    private final List<SimpleRecord> log = new ArrayList<>();
    private MetadataImage image = MetadataImage.EMPTY;
    private long nowMs;
    private final ShardHost host = new ShardHost(this, () -> image, memory, Runnable::run);
    private GroupCoordinatorShard shard =
            new GroupCoordinatorShard(host, GroupPolicy.DEFAULTS, new HashMap<>(), new StagedOffsets());

    @Test
    void membersThatStartTogetherGetOneRebalance() {
        var first = join("", null);
        pass(2000);
        var second = join("", null);
        pass(2999);
        assertThat(first).isNotDone();

        pass(1);
        assertThat(first.join().members()).hasSize(2);
        assertThat(second.join())
                .extracting(JoinGroupResponseData::generationId, JoinGroupResponseData::leader)
                .containsExactly(1, first.join().memberId());
    }

    @Test
    void aSilentMemberIsDroppedAndOneThatOnlyHeartbeatsIsLeftOutOfTheNextGeneration() {
        List<String> ids = form(3, null);
        for (int heartbeat = 0; heartbeat < 2; heartbeat++) {
            pass(SESSION_MS / 2 - 1);
            assertThat(List.of(heartbeat(ids.get(0)), heartbeat(ids.get(1)))).containsOnly(Errors.NONE);
        }
        pass(2);
        assertThat(heartbeat(ids.get(2))).isEqualTo(Errors.UNKNOWN_MEMBER_ID);

        var rejoined = join(ids.get(0), null);
        while (!rejoined.isDone()) {
            assertThat(heartbeat(ids.get(1))).isEqualTo(Errors.REBALANCE_IN_PROGRESS);
            pass(1000);
        }
        assertThat(rejoined.join().members())
                .extracting(member -> member.memberId())
                .containsExactly(ids.get(0));
    }

    @Test
    void aLeaderThatNeverAssignsIsDroppedAndTheOthersAreToldToJoinAgain() {
        var leader = join("", null);
        var follower = join("", null);
        pass(3000);
        var waiting = sync(follower.join().memberId());

        for (int waited = 0; waited < REBALANCE_MS; waited += 1000) {
            assertThat(heartbeat(leader.join().memberId())).isEqualTo(Errors.NONE);
            pass(1000);
        }

        assertThat(waiting.join().errorCode()).isEqualTo(Errors.REBALANCE_IN_PROGRESS.code());
        assertThat(heartbeat(leader.join().memberId())).isEqualTo(Errors.UNKNOWN_MEMBER_ID);
    }

    @Test
    void aRestartedStaticMemberFencesItsPredecessorEvenAfterAFailover() throws IOException {
        String old = form(1, "instance").get(0);
        String restarted = join("", "instance").join().memberId();

        failOver();

        assertThat(heartbeat(restarted)).isEqualTo(Errors.NONE);
        assertThatThrownBy(() -> shard.heartbeat(new HeartbeatRequestData()
                        .setGroupId("g")
                        .setMemberId(old)
                        .setGroupInstanceId("instance")
                        .setGenerationId(1)))
                .isInstanceOf(FencedInstanceIdException.class);
        assertThat(sync(restarted).join().assignment()).isEqualTo(old.getBytes(UTF_8));
    }

    @Test
    void aStaticMemberThatRestartsDuringARebalanceIsNotFencedByAFailover() throws IOException {
        form(1, "instance");
        var unused = join("", null);
        String restarted = join("", "instance").join().memberId();

        failOver();

        assertThat(join(restarted, "instance")).isNotCompletedExceptionally();
        assertThat(shard.describeClassic("g").orElseThrow().groupState()).isEqualTo("PreparingRebalance");
    }

    @Test
    void whatCouldNotBeStoredIsRefusedBeforeAnythingChanges() {
        String unstorable = "\uFFFD".repeat(11_000);

        assertThatThrownBy(() -> shard.commit(
                        new OffsetCommitRequestData().setGroupId(unstorable), Map.of(READ, committed()), CALLER))
                .isInstanceOf(InvalidGroupIdException.class);
        assertThatThrownBy(() -> join("", unstorable).join())
                .isInstanceOf(org.apache.kafka.common.errors.InvalidRequestException.class);
        assertThat(shard.list()).isEmpty();
        assertThat(log).isEmpty();
    }

    @Test
    void anOffsetAgesOnlyWhileNobodyReadsItsTopic() throws IOException {
        String member = form(1, null).get(0);
        commit(member, 1, Map.of(READ, committed(), UNREAD, committed()));
        for (long end = nowMs + WEEK_MS + 600_000; nowMs < end; pass(SESSION_MS - 1)) {
            heartbeat(member);
        }
        assertThat(shard.offsetsOf(new GroupRequest.FetchOffsets("g")).committed())
                .containsOnlyKeys(READ);

        shard.leave("g", member, null);
        pass(WEEK_MS - 1);
        failOver();
        assertThat(shard.offsetsOf(new GroupRequest.FetchOffsets("g")).committed())
                .containsOnlyKeys(READ);

        pass(600_000);
        failOver();
        assertThat(shard.list()).isEmpty();
    }

    @Test
    void anOffsetThatHoldsRecordsDoesNotExpire() {
        image = image.apply(MetadataEvent.newBuilder()
                .setTopicCreated(TopicCreated.newBuilder()
                        .setTopicId(Protos.toProto(committed().topicId()))
                        .setName(READ.topic())
                        .putSettings("retention.groups", "other,g"))
                .build());
        commit("", -1, Map.of(READ, committed()));

        pass(2 * WEEK_MS);

        assertThat(shard.offsetsOf(new GroupRequest.FetchOffsets("g")).committed())
                .containsOnlyKeys(READ);
    }

    @Test
    void offsetsGoWithTheirTopicButNotBecauseThisNodeHasYetToHearOfIt() {
        commit("", -1, Map.of(READ, committed()));
        pass(600_000);
        assertThat(shard.offsetsOf(new GroupRequest.FetchOffsets("g")).committed())
                .containsOnlyKeys(READ);

        image = image.apply(MetadataEvent.newBuilder()
                .setSnapshotEnd(SnapshotEnd.newBuilder().setNextReplicaId(6))
                .build());
        assertThat(shard.offsetsOf(new GroupRequest.FetchOffsets("g")).committed())
                .isEmpty();
    }

    @Test
    void aClientThatFloodsTheNodeWithGroupsIsRefusedAloneAndTheRoomComesBack() {
        String member = form(1, null).get(0);
        commit(member, 1, Map.of(READ, committed()));

        floodWithGroups(number -> caller("flood", "127.0.0.1"));

        assertThat(limits.named("group_memory").recentEffect())
                .get()
                .asString()
                .contains("the client 'flood' of the host 127.0.0.1 is refused new groups");
        commit(member, 1, Map.of(READ, committed(), UNREAD, committed()));
        assertThat(commitAlone("new", 0, CALLER)).isEqualTo(Errors.NONE);
        assertThat(join("", null)).isNotCompletedExceptionally();

        pass(2 * WEEK_MS);
        assertThat(shard.list()).isEmpty();
        assertThat(memory.used()).isZero();
    }

    @Test
    void aFloodUnderManyClientIdsLeavesRoomForOtherHostsAndForExistingGroups() {
        assertThat(commitAlone("old", 0, CALLER)).isEqualTo(Errors.NONE);

        floodWithGroups(number -> caller("consumer-" + number, "127.0.0.1"));

        assertThat(commitAlone("old", 1, CALLER)).isEqualTo(Errors.NONE);
        assertThat(commitAlone("new", 0, caller("client", "10.0.0.2"))).isEqualTo(Errors.NONE);
    }

    @Test
    void existingGroupsCanGrowAfterAFloodFromManyHostsAndAFailover() throws IOException {
        assertThat(commitAlone("old", 0, CALLER)).isEqualTo(Errors.NONE);
        floodWithGroups(number -> caller("flood", "10.0.0." + number));

        failOver();

        assertThat(commitAlone("old", 1, CALLER)).isEqualTo(Errors.NONE);
        assertThat(memory.used()).isLessThan(CAPACITY);
    }

    @Test
    void aHugeGroupStopsGrowingAndGoesOnCommitting() {
        int partitions = 0;
        while (commitAlone("huge", partitions, CALLER) == Errors.NONE) {
            partitions++;
        }

        assertThat(memory.used()).isBetween(CAPACITY / 2L - 1000, CAPACITY / 2L);
        assertThat(commitAlone("huge", 0, CALLER)).isEqualTo(Errors.NONE);
        assertThat(commitAlone("small", 0, caller("other", "127.0.0.1"))).isEqualTo(Errors.NONE);
    }

    private void floodWithGroups(IntFunction<ClientInfo> callers) {
        Errors error = Errors.NONE;
        for (int number = 0; error == Errors.NONE && number < CAPACITY; number++) {
            error = commitAlone("flood-" + number, 0, callers.apply(number));
        }
        assertThat(error).isEqualTo(Errors.COORDINATOR_NOT_AVAILABLE);
    }

    /** As a consumer that assigns its own partitions. */
    private Errors commitAlone(String group, int partition, ClientInfo caller) {
        return errorOf(() -> shard.commit(
                new OffsetCommitRequestData().setGroupId(group),
                Map.of(new TopicPartition(READ.topic(), partition), committed()),
                caller));
    }

    private static ClientInfo caller(String clientId, String host) {
        return new ClientInfo(Authorizer.ANONYMOUS, clientId, "/" + host, (short) 3);
    }

    private List<String> form(int size, @Nullable String instanceId) {
        List<CompletableFuture<JoinGroupResponseData>> joins =
                Stream.generate(() -> join("", instanceId)).limit(size).toList();
        pass(3000);
        List<String> ids =
                joins.stream().map(joined -> joined.join().memberId()).toList();
        ids.forEach(id -> assertThat(sync(id)).isDone());
        return ids;
    }

    private CompletableFuture<JoinGroupResponseData> join(String memberId, @Nullable String instanceId) {
        JoinGroupRequestData request = new JoinGroupRequestData()
                .setGroupId("g")
                .setMemberId(memberId)
                .setGroupInstanceId(instanceId)
                .setProtocolType("consumer")
                .setSessionTimeoutMs(SESSION_MS)
                .setRebalanceTimeoutMs(REBALANCE_MS);
        request.protocols()
                .add(new JoinGroupRequestData.JoinGroupRequestProtocol()
                        .setName("range")
                        .setMetadata(Utils.toArray(ConsumerProtocol.serializeSubscription(
                                new ConsumerPartitionAssignor.Subscription(List.of(READ.topic()))))));
        return shard.join(request, CALLER);
    }

    private CompletableFuture<SyncGroupResponseData> sync(String memberId) {
        return shard.sync(new SyncGroupRequestData()
                .setGroupId("g")
                .setMemberId(memberId)
                .setGenerationId(1)
                .setAssignments(List.of(new SyncGroupRequestData.SyncGroupRequestAssignment()
                        .setMemberId(memberId)
                        .setAssignment(memberId.getBytes(UTF_8)))));
    }

    private Errors heartbeat(String memberId) {
        return errorOf(() -> shard.heartbeat(
                new HeartbeatRequestData().setGroupId("g").setMemberId(memberId).setGenerationId(1)));
    }

    private static Errors errorOf(Runnable request) {
        try {
            request.run();
            return Errors.NONE;
        } catch (ApiException e) {
            return Errors.forException(e);
        }
    }

    private void commit(String memberId, int generation, Map<TopicPartition, CommittedOffset> positions) {
        shard.commit(
                new OffsetCommitRequestData()
                        .setGroupId("g")
                        .setMemberId(memberId)
                        .setGenerationIdOrMemberEpoch(generation),
                positions,
                CALLER);
    }

    private CommittedOffset committed() {
        return new CommittedOffset(7, 0, "note", nowMs, new UUID(1, 2), 5, false);
    }

    private void pass(long durationMs) {
        long endMs = nowMs + durationMs;
        while (shard.deadlineMs() <= endMs) {
            nowMs = Math.max(nowMs, shard.deadlineMs());
            shard.tick();
        }
        nowMs = endMs;
    }

    private void failOver() throws IOException {
        Map<String, Group> groups = new HashMap<>();
        for (SimpleRecord record : log) {
            GroupRecords.replay(
                    record.key().duplicate(),
                    record.value() == null ? null : record.value().duplicate(),
                    groups);
        }
        shard.close();
        shard = new GroupCoordinatorShard(host, GroupPolicy.DEFAULTS, groups, new StagedOffsets());
    }

    @Override
    public long monotonicMs() {
        return nowMs;
    }

    @Override
    public long wallClockMs() {
        return nowMs;
    }

    @Override
    public OffsetAndEpoch logEnd() {
        return new OffsetAndEpoch(0, log.size());
    }

    @Override
    public void write(SimpleRecord record) {
        log.add(record);
    }

    @Override
    public UUID randomUuid() {
        return UUID.randomUUID();
    }

    @Override
    public void writeWithin(SimpleRecord record, long lingerMs) {
        write(record);
    }

    @Override
    public void writeInTransaction(long producerId, short producerEpoch, List<SimpleRecord> records) {
        throw new AssertionError("no request here is transactional");
    }

    @Override
    public void writeMarker(TransactionMarker marker) {
        throw new AssertionError("no request here is transactional");
    }

    @Override
    public void post(CoordinatorRequest<GroupCoordinatorShard, ?> request) {
        var unused = request.applyTo(shard);
    }

    @Override
    public void postWhenCommitted(CoordinatorRequest<GroupCoordinatorShard, ?> request) {
        post(request);
    }
}
