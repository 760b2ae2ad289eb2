package dev.varve.replication.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.StableOffset;
import dev.varve.replication.replica.StableSlice;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.ReadCommitted;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** One partition's part in transactions, with the test in the coordinator's place. */
class TransactionScenarioTest {
    private static final long PRODUCER = 7;

    private SimulatedCluster cluster = SimulatedCluster.started(3, SimulatedCluster.durable());

    @Test
    void aMarkerIsFencedByALaterCoordinatorAndByALaterTransaction() {
        write(0, "a=first");
        end(0, true, 5);
        write(1, "a=second");

        assertThat(send(marker(2, false, 4))).isEqualTo(new MarkerResult.Fenced());
        assertThat(send(marker(1, false, 5))).isEqualTo(new MarkerResult.Fenced());
        assertThat(cluster.leader().status(0).stable().offset()).isEqualTo(2);
    }

    @Test
    void aRepeatedMarkerWithNothingOpenSucceeds() {
        write(0, "a=once");

        assertThat(List.of(send(marker(1, true, 0)), send(marker(1, true, 0))))
                .containsOnly(new MarkerResult.Written());
        assertThat(readCommitted(cluster.leader())).containsExactly("once");
    }

    @Test
    void underTheOlderProtocolALateMarkerNeverEndsTheNextTransaction() {
        write(0, "a=first");
        var asked = new MarkerWrite(new TransactionMarker(PRODUCER, (short) 0, true, 0), false, OffsetAndEpoch.NONE);
        MarkerWrite confirmed = asked.confirming(((MarkerResult.Confirm) send(asked)).logEnd());
        assertThat(send(confirmed)).isEqualTo(new MarkerResult.Written());
        produce(Batches.transactional(PRODUCER, 0, 1, "a=second"));

        assertThat(List.of(send(asked), send(confirmed))).hasOnlyElementsOfType(MarkerResult.Confirm.class);
        assertThat(readCommitted(cluster.leader())).containsExactly("first");
    }

    @Test
    void aBufferedTopicSyncsATransactionsRecordsAndMarkersOnAMajority() {
        for (int cut = 0; cut < 8; cut++) {
            cluster = SimulatedCluster.started(3, SimulatedCluster.config(1000, Long.MAX_VALUE, 1));
            cluster.random.longs(cut).forEach(skipped -> {}); // Another power cut each time.
            write(0, "a=kept");
            cutAllPower();
            assertThat(cluster.leader().status(0).endOffset()).isOne();

            end(0, true, 0);
            cutAllPower();
            assertThat(readCommitted(cluster.leader())).containsExactly("kept");
        }
    }

    @Test
    void aNewLeaderServesNoLowerStableOffsetThanItsPredecessor() {
        List<Long> served = new ArrayList<>();
        cluster.statusListener = (node, partition, status) -> {
            if (status.serving()) {
                served.add(status.stable().offset());
            }
        };
        write(0, "a=committed");
        end(0, true, 0);

        cluster.leader().kill();
        write(1, "a=open");

        assertThat(served).isSorted().endsWith(2L);
    }

    @Test
    void aReaderThatWaitsBehindATransactionIsToldWhenItEnds() {
        write(0, "a=1");
        List<Long> published = new ArrayList<>();
        cluster.statusListener =
                (node, partition, status) -> published.add(status.stable().offset());

        end(0, false, 0);
        cluster.runUntilQuiet();

        assertThat(published).contains(2L);
        assertThat(cluster.nodes)
                .allSatisfy(node -> assertThat(node.status(0).stable()).isEqualTo(StableOffset.at(2)));
    }

    @Test
    void retentionIsNotHeldBackByAnOpenTransactionAndAReplicaThatSleptThroughItLearnsOfIt() {
        SimulatedNode sleeper = cluster.followers().get(0);
        sleeper.kill();
        cluster.histories.get(0).onLogStartAsked(1);
        configure(SimulatedCluster.with(RetentionPolicy.of(10_000, -1, 0.1), 1024, 1));
        write(0, "a=expired");
        cluster.scheduler.advance(11_500);
        assertThat(cluster.leader().segmentFiles()).isEmpty();

        sleeper.start();
        cluster.scheduler.advance(1000);

        assertThat(sleeper.status(0).logStart()).isOne();
        assertThat(sleeper.status(0).stable().holder()).contains(new OpenTransaction(PRODUCER, (short) 0, 0));
    }

    @Test
    void aPartitionAtItsLimitRefusesOnlyNewTransactionsAndOnlyUntilOneEnds() {
        cluster = SimulatedCluster.started(1, SimulatedCluster.with(RetentionPolicy.KEEP_ALL, 1 << 20, 0));
        LongStream.range(0, OpenTransactions.MAX)
                .forEach(producer -> produce(Batches.transactional(producer, 0, 0, "a=open")));
        ByteBuffer oneMore = Batches.transactional(OpenTransactions.MAX, 0, 0, "a=one more");

        assertThat(attempt(oneMore)).isEqualTo(new ReplicaResult.Refused<>(ReplicaError.TOO_MANY_TRANSACTIONS));
        produce(Batches.transactional(PRODUCER, 0, 1, "a=goes on"));
        end(0, true, 0);
        produce(oneMore);
    }

    @Test
    void compactionStopsAtTheStableOffset() {
        configure(compacted());
        write(0, "a=committed");
        end(0, true, 0);
        write(1, "a=open");
        cluster.scheduler.advance(60_000);

        end(1, false, 0);
        cluster.scheduler.advance(60_000);

        assertThat(cluster.nodes)
                .allSatisfy(node -> assertThat(readCommitted(node)).containsExactly("committed"));
    }

    @Test
    void aReplicaThatWasAwayWhileTheOthersCompactedShowsNoAbortedRecordAndHidesNoCommittedOne() {
        configure(compacted());
        write(0, "a=aborted");
        cluster.runUntilQuiet();
        SimulatedNode away = cluster.followers().get(0);
        away.kill();
        end(0, false, 0);
        write(1, "b=committed");
        end(1, true, 0);
        cluster.scheduler.advance(600_000);
        assertThat(markersOn(cluster.leader())).isEqualTo(2);

        away.start();
        cluster.scheduler.advance(600_000);

        assertThat(cluster.nodes).allSatisfy(node -> {
            assertThat(readCommitted(node)).containsExactly("committed");
            assertThat(node.status(0).stable().offset()).isEqualTo(4);
            assertThat(markersOn(node)).isZero();
        });
    }

    private static ReplicaConfig compacted() {
        return SimulatedCluster.with(
                RetentionPolicy.KEEP_ALL.with(new CompactionPolicy(1000, 0, 0, 2000, 1024)), 2048, 1);
    }

    private void configure(ReplicaConfig config) {
        cluster.nodes.forEach(node -> node.configure(config));
    }

    private void cutAllPower() {
        cluster.nodes.forEach(SimulatedNode::cutPower);
        cluster.nodes.forEach(SimulatedNode::start);
    }

    /** Begins a transaction in its own epoch. */
    private void write(int epoch, String record) {
        produce(Batches.transactional(PRODUCER, epoch, 0, record));
    }

    private void produce(ByteBuffer batch) {
        assertThat(attempt(batch)).isInstanceOf(ReplicaResult.Done.class);
    }

    private ReplicaResult<AppendInfo> attempt(ByteBuffer batch) {
        return cluster.ask(
                cluster.leader(),
                0,
                replyTo -> new Request.ProduceInTransaction(
                        new Request.Produce(Payload.of(batch), true, 2000, OptionalLong.empty(), replyTo),
                        false,
                        answer -> answer.accept(new Enrolment.Enrolled(Integer.MAX_VALUE))));
    }

    private void end(int epoch, boolean commit, int coordinatorEpoch) {
        assertThat(send(marker(epoch + 1, commit, coordinatorEpoch))).isEqualTo(new MarkerResult.Written());
    }

    private static MarkerWrite marker(int bumpedEpoch, boolean commit, int coordinatorEpoch) {
        return new MarkerWrite(
                new TransactionMarker(PRODUCER, (short) bumpedEpoch, commit, coordinatorEpoch),
                true,
                OffsetAndEpoch.NONE);
    }

    private MarkerResult send(MarkerWrite write) {
        return valueOf(cluster.<MarkerResult>ask(
                cluster.leader(), 0, replyTo -> new Request.WriteMarker(write, 2000, replyTo)));
    }

    private int markersOn(SimulatedNode node) {
        return ReadCommitted.of(cluster.readAll(node, 0), List.of()).markers();
    }

    private List<String> readCommitted(SimulatedNode node) {
        List<String> values = new ArrayList<>();
        for (long offset = node.status(0).logStart();
                offset < node.status(0).stable().offset(); ) {
            long from = offset;
            StableSlice read =
                    valueOf(cluster.<StableSlice>ask(node, 0, replyTo -> new Request.ReadStable(from, 1, replyTo)));
            try {
                ReadCommitted.of(read.slice().copy(), read.aborted())
                        .shown()
                        .values()
                        .forEach(record ->
                                values.add(UTF_8.decode(record.value()).toString()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            offset = read.slice().endOffset();
        }
        return values;
    }

    private static <T> T valueOf(ReplicaResult<T> result) {
        return ((ReplicaResult.Done<T>) result).value();
    }
}
