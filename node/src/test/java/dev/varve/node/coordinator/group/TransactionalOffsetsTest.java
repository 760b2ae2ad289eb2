package dev.varve.node.coordinator.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.FakeCoordinatorHost;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.security.Authorizer;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Offsets that transactions write. Every check is made twice: in memory, and after a replay of the log. */
class TransactionalOffsetsTest {
    private static final ClientInfo CALLER = new ClientInfo(Authorizer.ANONYMOUS, "", "/127.0.0.1", (short) 3);
    private static final TopicPartition PARTITION = new TopicPartition("orders", 0);
    private static final Enrolment ENROLLED = replyTo -> replyTo.accept(new Enrolment.Enrolled(0));

    private final CoordinatorMemory memory = CoordinatorMemory.forGroups(1 << 20, new LimitMonitor());
    private final FakeCoordinatorHost<GroupCoordinatorShard> host = new FakeCoordinatorHost<>(GroupShardBuilder.spec(
                    GroupPolicy.DEFAULTS, () -> MetadataImage.EMPTY, memory, Runnable::run, Runnable::run)
            .builders());

    @BeforeEach
    void lead() throws Exception {
        host.failOver();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aStagedOffsetIsUnstableUntilItsMarkerAndCountsOnlyIfThatCommits(boolean commit) throws Exception {
        commitPlainly(5);
        stage(1, 9);
        assertOffsets(5, Set.of(PARTITION));

        end(1, commit);
        assertOffsets(commit ? 9 : 5, Set.of());
    }

    @Test
    void theOffsetThatWasWrittenLaterCountsWhicheverCommitsLast() throws Exception {
        stage(1, 10);
        commitPlainly(20);
        end(1, true);
        assertOffsets(20, Set.of());

        stage(2, 30);
        stage(3, 40);
        end(3, true);
        end(2, true);
        assertOffsets(40, Set.of());
    }

    @Test
    void aMarkerIsTakenWhileTheGroupRebalances() {
        stage(1, 9);
        var joining = host.submit(new GroupRequest.Join(join(), CALLER));

        end(1, true);

        assertThat(joining).isNotDone();
        assertThat(ask(new GroupRequest.FetchOffsets("g")).unstable()).isEmpty();
    }

    @Test
    void neitherExpiryNorDeletionTakesAStagedOffset() throws Exception {
        commitPlainly(5);
        stage(1, 9);

        host.advance(2 * GroupPolicy.DEFAULTS.retentionMs());
        assertThat(errorOf(new GroupRequest.DeleteGroup("g"))).isEqualTo(Errors.NON_EMPTY_GROUP);
        assertThat(ask(new GroupRequest.DeleteOffsets("g", List.of(PARTITION)))).containsExactly(PARTITION);
        end(1, true);

        assertOffsets(9, Set.of());
    }

    @Test
    void aMemberOfAnEarlierGenerationOrAStrangerStagesNothing() {
        var joined = host.submit(new GroupRequest.Join(join(), CALLER));
        host.advance(3000);
        host.commitAll();
        String member = joined.join().memberId();

        assertThat(errorOf(staging(request(1).setMemberId(member).setGenerationIdOrMemberEpoch(0), 9, ENROLLED)))
                .isEqualTo(Errors.ILLEGAL_GENERATION);
        assertThat(errorOf(staging(request(1).setMemberId("stranger").setGenerationIdOrMemberEpoch(1), 9, ENROLLED)))
                .isEqualTo(Errors.UNKNOWN_MEMBER_ID);
        assertThat(ask(new GroupRequest.FetchOffsets("g"))).isEqualTo(GroupOffsets.NONE);
    }

    @Test
    void noOffsetIsStagedThatItsCoordinatorDoesNotKnowOf() {
        var refusal = new Enrolment.Refused(Enrolment.Reason.NOT_IN_TRANSACTION, "");

        assertThat(ask(staging(request(1), 9, replyTo -> replyTo.accept(refusal))))
                .contains(refusal);
        assertThat(host.log()).isEmpty();
    }

    private void assertOffsets(long committed, Set<TopicPartition> unstable) throws Exception {
        GroupOffsets inMemory = ask(new GroupRequest.FetchOffsets("g"));
        long bytes = memory.used();
        host.failOver();

        assertThat(inMemory.committed())
                .extractingByKey(PARTITION)
                .extracting(CommittedOffset::offset)
                .isEqualTo(committed);
        assertThat(inMemory.unstable()).isEqualTo(unstable);
        assertThat(ask(new GroupRequest.FetchOffsets("g"))).isEqualTo(inMemory);
        assertThat(memory.used()).isEqualTo(bytes);
    }

    private void commitPlainly(long offset) {
        ask(new GroupRequest.CommitOffsets(new OffsetCommitRequestData().setGroupId("g"), offsets(offset), CALLER));
    }

    private void stage(long producerId, long offset) {
        assertThat(ask(staging(request(producerId), offset, ENROLLED))).isEmpty();
    }

    private GroupRequest.CommitInTransaction staging(
            TxnOffsetCommitRequestData request, long offset, Enrolment enrolment) {
        return new GroupRequest.CommitInTransaction(request, offsets(offset), CALLER, enrolment);
    }

    private static TxnOffsetCommitRequestData request(long producerId) {
        return new TxnOffsetCommitRequestData().setGroupId("g").setProducerId(producerId);
    }

    private Map<TopicPartition, CommittedOffset> offsets(long offset) {
        return Map.of(PARTITION, new CommittedOffset(offset, 0, "", host.wallClockMs(), new UUID(1, 2), 5, false));
    }

    private void end(long producerId, boolean commit) {
        var write = new MarkerWrite(new TransactionMarker(producerId, (short) 1, commit, 0), true, OffsetAndEpoch.NONE);
        assertThat(ask(new GroupRequest.WriteMarker(write))).isEqualTo(new MarkerResult.Written());
    }

    private static JoinGroupRequestData join() {
        JoinGroupRequestData request = new JoinGroupRequestData()
                .setGroupId("g")
                .setProtocolType("test")
                .setSessionTimeoutMs(10_000)
                .setRebalanceTimeoutMs(30_000);
        request.protocols().add(new JoinGroupRequestData.JoinGroupRequestProtocol().setName("range"));
        return request;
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
