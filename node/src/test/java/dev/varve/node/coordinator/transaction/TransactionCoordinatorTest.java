package dev.varve.node.coordinator.transaction;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.TransactionPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.FakeCoordinatorHost;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.security.Authorizer;
import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The coordinator on the real runtime, over a log in memory. The test answers for the partitions. */
class TransactionCoordinatorTest {
    private static final int TIMEOUT_MS = 10_000;
    private static final ClientInfo CALLER = caller("client");
    private static final TransactionPartition FIRST = partition(0);
    private static final TransactionPartition SECOND = partition(1);

    private record Sent(
            Map<TransactionPartition, MarkerWrite> writes, Consumer<Map<TransactionPartition, MarkerResult>> replyTo) {}

    private final LimitMonitor limits = new LimitMonitor();
    private final CoordinatorMemory memory = CoordinatorMemory.forTransactions(8 << 20, limits);
    private final TransactionCounters counters = new TransactionCounters();
    private final ArrayDeque<Sent> sent = new ArrayDeque<>();
    private final FakeCoordinatorHost<TransactionCoordinatorShard> host =
            new FakeCoordinatorHost<>(TransactionShardBuilder.spec(
                            new TransactionCoordinatorShard.Services(
                                    TransactionPolicy.DEFAULTS,
                                    memory,
                                    (writes, replyTo) -> sent.add(new Sent(writes, replyTo)),
                                    counters,
                                    limits.named("size")),
                            Runnable::run)
                    .builders());
    private long lastProducerId;

    @BeforeEach
    void lead() throws Exception {
        host.failOver();
    }

    @Test
    void theDecisionIsTheCommittedPrepareRecordAndNoMarkerIsSentBeforeIt() {
        ProducerEpoch producer = begin();

        var ended = host.submit(end(producer, true));
        assertThat(ended).isNotDone();
        assertThat(sent).isEmpty();

        host.commitAll();
        assertThat(ended).isCompleted();
        assertThat(state()).isEqualTo(TransactionState.PREPARE_COMMIT);

        answerMarkers(new MarkerResult.Written());
        assertThat(state()).isEqualTo(TransactionState.COMPLETE_COMMIT);
    }

    @Test
    void aNewCoordinatorResumesAPreparedTransactionUnderItsOwnEpochAndARepeatedEndTxnSucceeds() throws Exception {
        ProducerEpoch producer = begin();
        ProducerEpoch next = grant(end(producer, true));
        int oldEpoch = sent.removeFirst().writes().get(FIRST).marker().coordinatorEpoch();

        host.failOver();
        host.commitAll();

        assertThat(sent.getFirst().writes())
                .containsOnlyKeys(FIRST, SECOND)
                .extractingByKey(FIRST)
                .extracting(MarkerWrite::marker)
                .isEqualTo(new TransactionMarker(next.producerId(), next.epoch(), true, oldEpoch + 1));
        assertThat(grant(end(producer, true))).isEqualTo(next);
        assertThat(errorOf(end(producer, false))).isEqualTo(Errors.INVALID_TXN_STATE);
    }

    @Test
    void aPreparedTransactionIsNeverStuckWhileAnyLeaderAnswers() {
        grant(end(begin(), true));
        sent.removeFirst()
                .replyTo()
                .accept(Map.of(FIRST, new MarkerResult.Written(), SECOND, new MarkerResult.Unknown()));
        host.commitAll();

        for (int attempt = 0; attempt < 100; attempt++) {
            pass(500);
            assertThat(sent.getFirst().writes()).containsOnlyKeys(SECOND);
            answerMarkers(new MarkerResult.Unknown());
        }
        pass(500);
        answerMarkers(new MarkerResult.Written());

        assertThat(state()).isEqualTo(TransactionState.COMPLETE_COMMIT);
    }

    @Test
    void theNextTransactionWaitsForTheLastOnesMarkersAndOnlyForABoundedTime() {
        ProducerEpoch next = grant(end(begin(), true));
        var impatient = host.submit(add(next, 1));
        pass(TransactionCoordinatorShard.MAX_WAIT_MS - 1);
        var waiting = host.submit(add(next, 2));
        assertThat(impatient).isNotDone();

        pass(1);
        assertThat(errorOf(impatient)).isEqualTo(Errors.CONCURRENT_TRANSACTIONS);
        assertThat(waiting).isNotDone();

        answerMarkers(new MarkerResult.Written());
        assertThat(errorOf(waiting)).isEqualTo(Errors.NONE);
    }

    @Test
    void underKip890ADelayedEndTxnDoesNotEndTheNextTransaction() {
        ProducerEpoch first = begin();
        ProducerEpoch second = grant(end(first, true));
        answerMarkers(new MarkerResult.Written());
        grant(add(second, 1));

        assertThat(errorOf(end(first, true))).isEqualTo(Errors.PRODUCER_FENCED);
        assertThat(state()).isEqualTo(TransactionState.ONGOING);
    }

    @Test
    void underTheOlderProtocolAnEndTxnFromAnOlderConnectionDoesNotEndTheNextTransaction() {
        ProducerEpoch producer = init("id", ProducerEpoch.NONE);
        grant(new TransactionChange.AddPartitions("id", producer, List.of(FIRST), 200));

        assertThat(errorOf(new TransactionChange.EndInSameEpoch("id", producer, true, 100)))
                .isEqualTo(Errors.NETWORK_EXCEPTION);
        assertThat(state()).isEqualTo(TransactionState.ONGOING);
        assertThat(grant(new TransactionChange.EndInSameEpoch("id", producer, true, 200)))
                .isEqualTo(producer);
    }

    @Test
    void aWriteIsVerifiedOnlyForAnAddedPartitionOfAnOngoingTransaction() {
        ProducerEpoch producer = begin();
        var verify = new TransactionChange.Verify("id", producer, List.of(FIRST));
        assertThat(errorOf(verify)).isEqualTo(Errors.NONE);
        assertThat(errorOf(new TransactionChange.Verify("id", producer, List.of(partition(9)))))
                .isEqualTo(Errors.TRANSACTION_ABORTABLE);

        grant(new TransactionChange.EndInSameEpoch("id", producer, false, 0));

        assertThat(errorOf(verify)).isEqualTo(Errors.TRANSACTION_ABORTABLE);
    }

    @Test
    void aNewInstanceAbortsItsPredecessorsTransactionAndFencesIt() {
        ProducerEpoch old = begin();

        var started = host.submit(initOf("id", ProducerEpoch.NONE, CALLER));
        host.commitAll();
        assertThat(started).isNotDone();
        assertThat(sent.getFirst().writes().values())
                .noneMatch(write -> write.marker().commit());
        answerMarkers(new MarkerResult.Written());

        assertThat(started.join().producer().epoch()).isGreaterThan(old.epoch());
        assertThat(Stream.of(end(old, true), add(old, 1), initOf("id", old, CALLER)))
                .map(this::errorOf)
                .containsOnly(Errors.PRODUCER_FENCED);
    }

    @Test
    void aTransactionTimesOutFromItsStartEvenAcrossAFailoverAndItsProducerCanGoOn() throws Exception {
        ProducerEpoch producer = begin();
        pass(TIMEOUT_MS - 1000);
        grant(add(producer, 3));
        host.failOver();
        pass(999);
        assertThat(state()).isEqualTo(TransactionState.ONGOING);

        pass(1);
        answerMarkers(new MarkerResult.Written());

        assertThat(errorOf(end(producer, true))).isEqualTo(Errors.INVALID_TXN_STATE);
        assertThat(counters.of(TransactionCounters.Outcome.TIMED_OUT)).isOne();
        assertThat(errorOf(add(init("id", producer), 1))).isEqualTo(Errors.NONE);
    }

    @Test
    void aLostLeadershipIsRetriableAndNeverCalledFenced() {
        ProducerEpoch producer = begin();
        var unknown = host.submit(end(producer, true));
        var stale = host.submit(end(new ProducerEpoch(producer.producerId(), (short) 9), true));
        var stranger = host.submit(new TransactionChange.EndWithBump("other", producer, true, 99));

        host.depose();

        assertThat(Stream.of(unknown, stale, stranger))
                .map(TransactionCoordinatorTest::errorOf)
                .containsOnly(Errors.NOT_COORDINATOR);
    }

    @Test
    void whenTheEpochRunsOutEndTxnAndItsRetriesReturnOneNewProducerId() throws Exception {
        ProducerEpoch last = beginInLastEpoch();

        ProducerEpoch next = grant(end(last, true));
        assertThat(next.producerId()).isNotEqualTo(last.producerId());
        assertThat(next.epoch()).isZero();
        assertThat(sent.removeFirst().writes().get(FIRST).marker())
                .extracting(TransactionMarker::producerId, TransactionMarker::producerEpoch)
                .containsExactly(last.producerId(), Short.MAX_VALUE);
        host.failOver();
        assertThat(grant(end(last, true))).isEqualTo(next);
        answerMarkers(new MarkerResult.Written());
        assertThat(grant(end(last, true))).isEqualTo(next);
        assertThat(errorOf(add(next, 1))).isEqualTo(Errors.NONE);
    }

    @Test
    void aProducerInTheLastEpochCanStillBeFenced() throws Exception {
        ProducerEpoch last = beginInLastEpoch();

        var started = host.submit(initOf("id", ProducerEpoch.NONE, CALLER));
        host.commitAll();
        assertThat(sent.getFirst().writes().get(FIRST).marker().producerEpoch()).isEqualTo(Short.MAX_VALUE);
        answerMarkers(new MarkerResult.Written());

        assertThat(started.join().producer()).isEqualTo(new ProducerEpoch(lastProducerId, (short) 0));
        assertThat(errorOf(end(last, true))).isEqualTo(Errors.INVALID_PRODUCER_ID_MAPPING);
    }

    @Test
    void anUnusedIdExpiresButNotOneWhoseMarkersAreUnwritten() throws Exception {
        ProducerEpoch idle = init("idle", ProducerEpoch.NONE);
        grant(end(begin(), true));

        pass(TransactionPolicy.DEFAULTS.idExpiryMs());
        host.failOver();

        assertThat(ask(new TransactionRequest.ListAll()))
                .extracting(TransactionMetadata::transactionalId)
                .containsExactly("id");
        assertThat(errorOf(new TransactionChange.EndWithBump("idle", idle, false, 99)))
                .isEqualTo(Errors.INVALID_PRODUCER_ID_MAPPING);
    }

    @Test
    void aTransactionWithTooManyPartitionsIsRefusedMoreAndCanStillCommit() {
        ProducerEpoch producer = init("id", ProducerEpoch.NONE);
        grant(add(producer, TransactionChange.MAX_PARTITIONS));

        assertThat(errorOf(add(producer, TransactionChange.MAX_PARTITIONS + 1))).isEqualTo(Errors.POLICY_VIOLATION);
        grant(end(producer, true));
        assertThat(sent.getFirst().writes()).hasSize(TransactionChange.MAX_PARTITIONS);
    }

    @Test
    void aFloodOfIdsIsRefusedAndNeitherEvictsATransactionNorShutsOthersOut() {
        ProducerEpoch producer = begin();

        assertThat(IntStream.range(0, 10_000)
                        .mapToObj(number ->
                                errorOf(initOf("x".repeat(990) + number, ProducerEpoch.NONE, caller("flood"))))
                        .dropWhile(Errors.NONE::equals)
                        .findFirst())
                .contains(Errors.POLICY_VIOLATION);

        assertThat(errorOf(initOf("another", ProducerEpoch.NONE, CALLER))).isEqualTo(Errors.NONE);
        assertThat(errorOf(end(producer, true))).isEqualTo(Errors.NONE);
        host.depose();
        assertThat(memory.used()).isZero();
    }

    @Test
    void anOperatorCanAbortAnOpenTransactionButNotADecidedOne() {
        ProducerEpoch producer = begin();
        var abort = new TransactionRequest.AbortProducer(producer.producerId(), FIRST.id());
        assertThat(ask(abort)).contains(TransactionState.PREPARE_ABORT);
        answerMarkers(new MarkerResult.Written());

        producer = init("id", producer);
        grant(add(producer, 1));
        grant(end(producer, true));
        assertThat(ask(abort)).contains(TransactionState.PREPARE_COMMIT);
    }

    private ProducerEpoch begin() {
        ProducerEpoch producer = init("id", ProducerEpoch.NONE);
        return grant(add(producer, 2));
    }

    private ProducerEpoch beginInLastEpoch() throws Exception {
        ProducerEpoch last = new ProducerEpoch(++lastProducerId, (short) (Short.MAX_VALUE - 1));
        SimpleRecord stored = TransactionRecords.of(
                TransactionMetadata.initialized("id", last, ProducerEpoch.NONE, TIMEOUT_MS, 0), 0);
        host.depose();
        host.append(
                -1,
                MemoryRecords.withRecords(Compression.NONE, stored).buffer(),
                host.status().endOffset());
        host.commitAll();
        host.failOver();
        return grant(add(last, 1));
    }

    private ProducerEpoch init(String id, ProducerEpoch expected) {
        return grant(initOf(id, expected, CALLER));
    }

    private TransactionChange initOf(String id, ProducerEpoch expected, ClientInfo caller) {
        return new TransactionChange.Init(id, TIMEOUT_MS, expected, caller, ++lastProducerId);
    }

    private static TransactionChange add(ProducerEpoch producer, int partitions) {
        return new TransactionChange.AddPartitions(
                "id",
                producer,
                IntStream.range(0, partitions)
                        .mapToObj(TransactionCoordinatorTest::partition)
                        .toList(),
                Long.MIN_VALUE);
    }

    private TransactionChange end(ProducerEpoch producer, boolean commit) {
        return new TransactionChange.EndWithBump("id", producer, commit, ++lastProducerId);
    }

    private void answerMarkers(MarkerResult result) {
        host.commitAll();
        Sent markers = sent.removeFirst();
        markers.replyTo()
                .accept(markers.writes().keySet().stream().collect(toMap(partition -> partition, partition -> result)));
        host.commitAll();
    }

    private void pass(long durationMs) {
        host.advance(durationMs);
        host.commitAll();
    }

    private TransactionState state() {
        return ask(new TransactionRequest.Describe("id")).orElseThrow().state();
    }

    private ProducerEpoch grant(TransactionChange change) {
        return ask(change).producer();
    }

    private <T> T ask(TransactionRequest<T> request) {
        CompletableFuture<T> answer = host.submit(request);
        host.commitAll();
        assertThat(answer).isDone();
        return answer.join();
    }

    private Errors errorOf(TransactionChange change) {
        var answer = host.submit(change);
        host.commitAll();
        return errorOf(answer);
    }

    private static Errors errorOf(CompletableFuture<?> answer) {
        assertThat(answer).isDone();
        return answer.handle((value, failure) -> failure == null ? Errors.NONE : Errors.forException(failure))
                .join();
    }

    private static TransactionPartition partition(int index) {
        return new TransactionPartition("orders", new PartitionId(new UUID(1, 1), index), 1);
    }

    private static ClientInfo caller(String clientId) {
        return new ClientInfo(Authorizer.ANONYMOUS, clientId, "/127.0.0.1", (short) 5);
    }
}
