package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.testing.Batches;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What three replicas do when limits change or records are deleted on request, in simulated time. */
class RetentionScenarioTest {
    private static final int WIDE_SEGMENT_BYTES = 1 << 30;
    private static final long DELETE_DELAY_MS = 60_000;

    private final SimulatedCluster cluster = SimulatedCluster.started(3, limits(-1, -1, 0));

    @Test
    void everyReplicaNotesTheLimitThatTheMajorityDeletedBy() {
        cluster.histories.get(0).onLogStartAsked(5);
        configureAll(limits(3_600_000, -1, 1));
        cluster.produceAcknowledged(5);
        SimulatedNode behind = cluster.followers().get(0);

        cluster.leader().configure(limits(5000, -1, 2));
        cluster.followers().get(1).configure(limits(5000, -1, 2));
        cluster.scheduler.advance(10_000);

        assertThat(behind.status(0).logStart()).isEqualTo(5);
        assertAllNoted(DeletionReason.AGE, 5000);
    }

    @Test
    void aReplicaThatWasAwayDoesNotNoteALaterLimit() {
        cluster.histories.get(0).onLogStartAsked(5);
        configureAll(limits(5000, -1, 1));
        cluster.produceAcknowledged(5);
        SimulatedNode away = cluster.followers().get(0);
        away.kill();
        cluster.scheduler.advance(10_000);

        configureAll(limits(3_600_000, -1, 2));
        away.start();
        cluster.scheduler.advance(10_000);

        assertAllNoted(DeletionReason.AGE, 5000);
    }

    @Test
    void aSizeLimitHoldsWithinTwoSecondsForOneWideSegmentOnAnIdlePartition() {
        cluster.histories.get(0).onLogStartAsked(200);
        cluster.produceAcknowledged(200);

        configureAll(limits(-1, 5000, 1));
        cluster.scheduler.advance(2000);

        assertThat(cluster.nodes).allSatisfy(node -> assertThat(bytesOn(node)).isBetween(4500L, 5000L));
        assertAllNoted(DeletionReason.SIZE, 5000);
        cluster.assertConverged();
    }

    @Test
    void aSplitAndTheCleanerTakeTurns() {
        cluster.histories.get(0).onLogStartAsked(200);
        cluster.produceAcknowledged(200);

        configureAll(SimulatedCluster.with(
                limits(-1, 5000, 1).log().retention().with(new CompactionPolicy(0, 0, 0, SaturatingTime.NEVER, 1024)),
                WIDE_SEGMENT_BYTES,
                1));
        cluster.runUntilQuiet();

        assertThat(cluster.nodes).allSatisfy(node -> {
            assertThat(bytesOn(node)).isBetween(4500L, 5000L);
            assertThat(inspect(node).compactedOffset()).isEqualTo(200);
        });
        cluster.assertNoReplicaFailed();
    }

    @Test
    void aSizeLimitOnOneNodeOfThreeSplitsNothing() {
        cluster.produceAcknowledged(200);

        cluster.leader().configure(limits(-1, 5000, 0));
        cluster.runUntilQuiet();

        assertThat(cluster.nodes).allSatisfy(node -> {
            assertThat(node.status(0).logStart()).isZero();
            assertThat(node.segmentFiles()).containsOnlyKeys(0L);
        });
    }

    @Test
    void aFullDiskIsFreedByASplitOnceItHasRoomForWhatStays() {
        cluster.histories.get(0).onLogStartAsked(100);
        for (int i = 0; i < 100; i++) {
            cluster.produce(cluster.leader(), Batches.of("x".repeat(400)));
        }
        cluster.runUntilQuiet();
        cluster.nodes.forEach(node -> node.leaveRoom(1000));
        cluster.scheduler.advance(1000);

        configureAll(limits(-1, 30_000, 1));
        cluster.scheduler.advance(5000);
        assertThat(cluster.nodes).allSatisfy(node -> {
            assertThat(node.status(0).logStart()).isPositive();
            assertThat(node.segmentFiles()).containsOnlyKeys(0L);
            assertThat(inspect(node).cleanerError()).contains("free bytes");
        });

        configureAll(limits(-1, 3000, 2));
        cluster.scheduler.advance(4000);
        assertThat(cluster.nodes).allSatisfy(node -> {
            assertThat(bytesOn(node)).isBetween(2700L, 3500L);
            assertThat(inspect(node).cleanerError()).isEmpty();
        });
        cluster.assertNoReplicaFailed();
    }

    @Test
    void whatDeleteRecordsCutsOffLeavesEveryDiskAfterTheDeleteDelayAndARestartDoesNotForgetIt() {
        cluster.produceAcknowledged(50);
        deleteRecords(20);
        cluster.scheduler.advance(1000);
        SimulatedNode restarted = cluster.followers().get(0);
        restarted.kill();
        restarted.start();

        cluster.scheduler.advance(DELETE_DELAY_MS - 2000);
        assertThat(cluster.nodes)
                .allSatisfy(node -> assertThat(node.segmentFiles()).containsOnlyKeys(0L));
        cluster.scheduler.advance(4000);
        assertThat(cluster.nodes)
                .allSatisfy(node -> assertThat(node.segmentFiles()).containsOnlyKeys(20L));
        cluster.assertConverged();
    }

    @Test
    void aConsumerThatKeepsUpAndDeletesEveryHalfMinuteCausesNoCopy() {
        Set<Long> logStarts = new HashSet<>();
        Deque<Long> recentStarts = new ArrayDeque<>(List.of(0L, 0L, 0L, 0L));
        for (int round = 0; round < 20; round++) {
            for (int i = 0; i < 10; i++) {
                cluster.produceAcknowledged(1);
                cluster.scheduler.advance(2900);
            }
            long start = cluster.leader().status(0).endOffset() - 2;
            deleteRecords(start);
            logStarts.add(start);
            recentStarts.addLast(start);

            // A copy would begin at a log start. What was deleted two minutes ago is gone.
            long overdue = recentStarts.removeFirst();
            assertThat(cluster.nodes)
                    .allSatisfy(node -> assertThat(node.segmentFiles().keySet())
                            .doesNotContainAnyElementsOf(logStarts)
                            .allMatch(base -> base >= overdue));
        }
    }

    private void deleteRecords(long below) {
        cluster.histories.get(0).onLogStartAsked(below);
        assertThat(cluster.<Long>ask(cluster.leader(), 0, replyTo -> new Request.RaiseLogStart(below, 1000, replyTo)))
                .isEqualTo(new ReplicaResult.Done<>(below));
    }

    private static long bytesOn(SimulatedNode node) {
        return node.segmentFiles().values().stream().mapToLong(Long::longValue).sum();
    }

    private void assertAllNoted(DeletionReason cause, long limit) {
        assertThat(cluster.nodes)
                .allSatisfy(node -> assertThat(inspect(node).deletions())
                        .extracting(Deletion::cause, Deletion::limit)
                        .containsOnly(tuple(cause, limit)));
    }

    private void configureAll(ReplicaConfig config) {
        cluster.nodes.forEach(node -> node.configure(config));
    }

    private static ReplicaConfig limits(long timeMs, long bytes, long version) {
        return SimulatedCluster.with(
                new RetentionPolicy(timeMs, bytes, 0.1, true, SaturatingTime.NEVER, 0, 300_000, DELETE_DELAY_MS, null),
                WIDE_SEGMENT_BYTES,
                version);
    }

    private ReplicaDescription inspect(SimulatedNode node) {
        return ((ReplicaResult.Done<ReplicaDescription>) cluster.<ReplicaDescription>ask(node, 0, Request.Inspect::new))
                .value();
    }
}
