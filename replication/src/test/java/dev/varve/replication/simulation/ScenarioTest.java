package dev.varve.replication.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Scripted scenarios of elections, replication and deletion in a simulated cluster. */
class ScenarioTest {
    private static final Path DIRECTORY = SimulatedDisk.ROOT.resolve("orders-0");

    private static final ReplicaConfig COMPACTED = SimulatedCluster.with(
            RetentionPolicy.KEEP_ALL.with(new CompactionPolicy(0, 0, 0, SaturatingTime.NEVER, 1024)), 2048, 0);

    private SimulatedCluster cluster = SimulatedCluster.started(3, SimulatedCluster.durable());

    @Test
    void thePreferredReplicaLeadsEpochZeroAndAnIdlePartitionCostsNothing() {
        cluster.produceAcknowledged(5);
        cluster.runUntilQuiet();

        assertThat(cluster.leader().id).isZero();
        assertThat(cluster.nodes).allSatisfy(node -> {
            assertThat(node.status(0).epoch()).isZero();
            assertThat(node.status(0).commitOffset()).isEqualTo(5);
        });
    }

    @Test
    void onlyAFollowerWithReadersHearsOfEachCommitAtOnce() {
        SimulatedNode read = cluster.followers().get(0);
        cluster.<FileSlice>ask(read, 0, replyTo -> new Request.Read(0, 999, replyTo));
        cluster.produceAcknowledged(1);

        cluster.scheduler.advance(ReplicaConfig.RELAXED_COMMIT_NOTICE_MS / 2);

        assertThat(cluster.followers())
                .map(node -> node.status(0).commitOffset())
                .containsExactly(1L, 0L);
    }

    @Test
    void aKilledLeaderIsReplacedWithoutWaitingForATimeout() {
        cluster.produceAcknowledged(5);
        long killedAtMs = cluster.scheduler.nowMs();

        cluster.leader().kill();
        cluster.produceAcknowledged(1);

        assertThat(cluster.scheduler.nowMs() - killedAtMs).isLessThan(200);
    }

    @Test
    void aCleanStopHandsOverBeforeTheNodeIsGone() {
        SimulatedNode old = cluster.leader();

        old.stopCleanly();
        cluster.scheduler.advance(100);

        assertThat(old.isUp()).isTrue();
        assertThat(cluster.leader()).isNotSameAs(old);
    }

    @Test
    void acknowledgedRecordsSurviveAPowerCutOfEveryNode() {
        cluster.produceAcknowledged(50);

        cluster.nodes.forEach(SimulatedNode::cutPower);
        cluster.nodes.forEach(SimulatedNode::start);

        cluster.assertConverged();
        assertThat(cluster.leader().status(0).commitOffset()).isEqualTo(50);
    }

    @Test
    void aCutOffLeadersWriteIsNeverAcknowledgedAndIsReplaced() throws IOException {
        cluster.produceAcknowledged(3);
        SimulatedNode old = cluster.leader();
        cluster.network.isolate(old);

        assertThat(cluster.produce(old, Batches.of("doomed"))).isInstanceOf(ReplicaResult.Refused.class);
        cluster.scheduler.advance(3000);
        cluster.produceAcknowledged(2);
        cluster.network.heal();

        cluster.assertConverged();
        assertThat(Batches.values(cluster.readAll(old, 0))).hasSize(5).doesNotContainValue("doomed");
        assertThat(UTF_8.decode(old.disk.readAll(DIRECTORY.resolve("leader-epoch-checkpoint")))
                        .toString())
                .isEqualTo("0\n2\n0 0\n1 3\n");
    }

    @Test
    void aFollowerThatCannotReachTheLeaderDoesNotDisturbIt() {
        SimulatedNode leader = cluster.leader();

        cluster.network.cut(leader, cluster.followers().get(0));
        cluster.scheduler.advance(30_000);
        cluster.produceAcknowledged(1);
        cluster.network.heal();

        cluster.assertConverged();
        assertThat(leader.status(0).epoch()).isZero();
    }

    @Test
    void aRetryAfterAFailoverGetsItsFirstOffset() {
        cluster.produceAcknowledged(2);
        ReplicaResult<AppendInfo> first = cluster.produce(cluster.leader(), Batches.idempotent(7, 0, 0, "once"));

        cluster.leader().kill();

        assertThat(cluster.produce(cluster.leader(), Batches.idempotent(7, 0, 0, "once")))
                .isEqualTo(first)
                .isInstanceOf(ReplicaResult.Done.class);
        assertThat(cluster.leader().status(0).endOffset()).isEqualTo(3);
    }

    @Test
    void tooFewReplicasInSyncRefuseAWriteAndWriteNothing() {
        cluster = SimulatedCluster.started(3, SimulatedCluster.config(1, Long.MAX_VALUE, 3));
        cluster.followers().get(0).kill();
        cluster.runUntilQuiet();

        assertThat(cluster.produce(cluster.leader(), Batches.of("a")))
                .isEqualTo(new ReplicaResult.Refused<>(ReplicaError.NOT_ENOUGH_REPLICAS));
        assertThat(cluster.leader().status(0).endOffset()).isZero();
    }

    @Test
    void aWriteThatCannotCommitTimesOutAndStaysHidden() {
        cluster.network.dropIf = ReplicaMessage::hasAck;

        assertThat(cluster.produce(cluster.leader(), Batches.of("a")))
                .isEqualTo(new ReplicaResult.Refused<>(ReplicaError.TIMED_OUT));
        assertThat(cluster.<FileSlice>ask(cluster.leader(), 0, replyTo -> new Request.Read(0, 999, replyTo)))
                .isEqualTo(new ReplicaResult.Refused<>(ReplicaError.LOG_HAS_MOVED));
    }

    @ParameterizedTest
    @CsvSource({"10, 9223372036854775807", "9223372036854775807, 500"})
    void flushMessagesAndFlushMsEachBoundTheUnsyncedTail(long flushMessages, long flushMs) {
        for (int cut = 0; cut < 8; cut++) {
            cluster = SimulatedCluster.started(1, SimulatedCluster.config(flushMessages, flushMs, 1));
            cluster.random.longs(cut).forEach(skipped -> {}); // Another power cut each time.
            cluster.produceAcknowledged(10);
            cluster.scheduler.advance(510);

            cluster.nodes.get(0).cutPower();
            cluster.nodes.get(0).start();

            assertThat(cluster.leader().status(0).endOffset()).isEqualTo(10);
        }
    }

    @Test
    void aReplicaThatSleptThroughALogStartBeginsAgainThere() throws IOException {
        SimulatedNode sleeper = cluster.followers().get(0);
        sleeper.kill();
        cluster.produceAcknowledged(100);
        cluster.histories.get(0).onLogStartAsked(90);
        cluster.<Long>ask(cluster.leader(), 0, replyTo -> new Request.RaiseLogStart(90, 1000, replyTo));

        sleeper.start();

        cluster.assertConverged();
        assertThat(sleeper.disk.list(DIRECTORY))
                .filteredOn(name -> name.endsWith(".log"))
                .containsExactly("00000000000000000090.log");
        assertThat(cluster.leader().disk.list(DIRECTORY)).doesNotContain("00000000000000000000.log");
    }

    @Test
    void aLimitOnOneNodeOfThreeDeletesNothingAndNeitherDoesAClockThatJumps() {
        RetentionPolicy hour = RetentionPolicy.of(3_600_000, -1, 0.1);
        cluster.nodes.forEach(node -> node.configure(SimulatedCluster.with(
                new RetentionPolicy(3_600_000, -1, 0.1, true, SaturatingTime.NEVER, 0, 1, 0, null), 1024, 1)));
        cluster.produceAcknowledged(50);

        cluster.leader()
                .configure(SimulatedCluster.with(hour, 1024, 1)); // By their timestamps, all records are ancient.
        cluster.scheduler.advance(600_000);
        cluster.leader().clockSkewMs = 365 * 86_400_000L;
        cluster.scheduler.advance(600_000);

        assertThat(cluster.nodes)
                .allSatisfy(node -> assertThat(node.segmentFiles()).containsKey(0L));
    }

    @Test
    void deleteRecordsEmptiesAnIdlePartitionAndIsRememberedThroughAPowerCut() {
        cluster.produceAcknowledged(50);
        cluster.histories.get(0).onLogStartAsked(50);

        assertThat(cluster.<Long>ask(
                        cluster.leader(),
                        0,
                        replyTo -> new Request.RaiseLogStart(Request.RaiseLogStart.COMMIT_POINT, 1000, replyTo)))
                .isEqualTo(new ReplicaResult.Done<>(50L));
        cluster.leader().cutPower();
        assertThat(cluster.leader().status(0).logStart()).isEqualTo(50);
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.runUntilQuiet();

        assertThat(cluster.nodes).allSatisfy(node -> {
            assertThat(node.segmentFiles()).isEmpty();
            assertThat(inspect(node).deletions())
                    .extracting(Deletion::toOffset, Deletion::cause)
                    .containsExactly(tuple(50L, DeletionReason.REQUEST));
        });
    }

    @Test
    void oneReplicaAloneCompactsNothing() {
        cluster.produceAcknowledged(50);

        cluster.leader().configure(COMPACTED);
        cluster.runUntilQuiet();
        assertThat(inspect(cluster.leader()).compactedOffset()).isZero();

        cluster.followers().get(0).configure(COMPACTED);
        cluster.runUntilQuiet();
        assertThat(inspect(cluster.leader()).compactedOffset()).isPositive();
    }

    @Test
    void aNodeThatCannotConfirmItsSettingsNeitherDeletesNorCompacts() {
        cluster = SimulatedCluster.started(1, SimulatedCluster.durable());
        SimulatedNode node = cluster.leader();
        cluster.histories.get(0).onLogStartAsked(50);
        cluster.produceAcknowledged(50);

        node.knowSettings(false);
        node.configure(SimulatedCluster.with(
                RetentionPolicy.of(1000, -1, 0.1).with(new CompactionPolicy(0, 0, 0, SaturatingTime.NEVER, 1024)),
                2048,
                1));
        cluster.scheduler.advance(60_000);
        assertThat(inspect(node))
                .extracting(ReplicaDescription::logStart, ReplicaDescription::compactedOffset)
                .containsExactly(LogStart.ZERO, 0L);

        node.knowSettings(true);
        cluster.runUntilQuiet();
        assertThat(node.segmentFiles()).isEmpty();
    }

    @Test
    void aLeaderYieldsToThePreferredReplicaOrElseCarriesOn() {
        SimulatedNode preferred = cluster.leader();
        preferred.kill();
        SimulatedNode other = cluster.leader();

        other.yieldToPreferred();
        cluster.runUntilQuiet();
        cluster.produceAcknowledged(3);
        assertThat(cluster.leader()).isSameAs(other);

        preferred.start();
        cluster.runUntilQuiet();
        other.yieldToPreferred();
        cluster.runUntilQuiet();
        assertThat(cluster.leader()).isSameAs(preferred);
    }

    private ReplicaDescription inspect(SimulatedNode node) {
        return ((ReplicaResult.Done<ReplicaDescription>) cluster.<ReplicaDescription>ask(node, 0, Request.Inspect::new))
                .value();
    }
}
