package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.simulator.Simulator;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Bugs that a random seed once found, each reduced to the steps that reach it. A seed itself would stop reaching its
 * bug as soon as the simulator changed. {@code it-tests/planted-bugs} puts each bug back, and expects its test to fail.
 */
class RegressionScenarioTest {
    private static final Path DIRECTORY = SimulatedCluster.directoryOf(0);

    private SimulatedCluster cluster = SimulatedCluster.started(1, SimulatedCluster.durable());
    private final SimulatedNode node = cluster.leader();

    @Test
    void aRetryFromBelowTheLogStartIsRecognisedAfterATornFirstCheckpoint() throws IOException {
        ReplicaResult<AppendInfo> first = produce(0);
        cluster.histories.get(0).onLogStartAsked(1);
        node.handle(0, new Request.RaiseLogStart(1, 1000, outcome -> {}));
        cluster.scheduler.runUntil(() -> node.disk.exists(SegmentFile.LOG.in(DIRECTORY, 1)), 1000);
        node.kill();
        Path checkpoint = DIRECTORY.resolve(Checkpoint.FILE_NAME);
        assertThat(Checkpoint.read(node.disk, checkpoint).orElseThrow().active().endOffset())
                .as("it is still the first checkpoint, which is not synced")
                .isZero();
        try (DiskFile file = node.disk.open(checkpoint)) {
            file.truncate(file.size() / 2);
        }
        node.start();

        assertThat(cluster.leader().status(0).logStart()).isEqualTo(1);
        assertThat(produce(0)).isEqualTo(first).isInstanceOf(ReplicaResult.Done.class);
    }

    @Test
    void aProducerWhoseLastBatchWasInASkippedHoleGoesOnAfterARestart() throws IOException {
        produce(0);
        produce(1);
        cluster.produceAcknowledged(2);
        node.kill();
        node.disk.rot(SegmentFile.LOG.in(DIRECTORY, 0), 2 * batch(0).remaining() - 1, 1);
        node.start();
        assertThat(cluster.leader().status(0).holes())
                .extracting(Hole::toString)
                .containsExactly("offsets 1 to 1");
        cluster.<List<Hole>>ask(node, 0, Request.SkipHoles::new);
        cluster.runUntilQuiet();
        node.kill();
        node.start();

        assertThat(produce(2)).isInstanceOf(ReplicaResult.Done.class);
    }

    @Test
    void aRecordWhoseFsyncFailedJustBeforeAKillIsDurableOnceItsRetryIsAcknowledged() throws IOException {
        node.disk.failSyncs(true);
        assertThat(produce(0)).isInstanceOf(ReplicaResult.Refused.class);
        node.kill();
        node.disk.failSyncs(false);
        node.disk.lose(DIRECTORY.resolve("varve.unsynced")); // As if the kill had come before the failure was noted.
        node.start();
        assertThat(produce(0)).isInstanceOf(ReplicaResult.Done.class);

        node.cutPower();
        node.start();

        assertThat(Batches.values(cluster.readAll(cluster.leader(), 0))).containsOnlyKeys(0L);
    }

    /** This bug was in the simulator's model of the Partition actor, which ran two drivers on one directory. */
    @Test
    void aReplicaThatFailsAsItStartsIsOpenedAgainOnlyAfterAPause() {
        cluster = SimulatedCluster.started(3, SimulatedCluster.durable());
        cluster.nodes.forEach(SimulatedNode::kill);
        SimulatedNode failing = cluster.nodes.get(0);
        cluster.histories.get(0).observer = (before, now) -> {
            throw new IllegalStateException("its first status fails");
        };
        failing.start();
        cluster.scheduler.runUntil(() -> !failing.failures.isEmpty(), 1000);

        cluster.scheduler.advance(Simulator.MIN_REOPEN_PAUSE_MS - 1);
        assertThat(failing.failures).hasSize(1);

        cluster.histories.get(0).observer = (before, now) -> {};
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.assertConverged();
    }

    @Test
    void aReplicaThatWouldDeleteMoreThanTheMajoritySplitsItsOversizedSegmentInTime() {
        cluster = SimulatedCluster.started(3, sizeLimit(RetentionPolicy.NO_LIMIT, 0));
        cluster.histories.get(0).onLogStartAsked(200);
        cluster.produceAcknowledged(200);
        SimulatedNode late = cluster.followers().get(0);
        cluster.nodes.stream().filter(each -> each != late).forEach(each -> each.configure(sizeLimit(5000, 1)));
        cluster.scheduler.advance(2000);
        // Too little for the others to delete any more, but it moves the cut that the late replica votes for.
        cluster.produceAcknowledged(2);

        late.configure(sizeLimit(5000, 1));
        cluster.scheduler.advance(2000);

        assertThat(late.segmentFiles().values().stream()
                        .mapToLong(Long::longValue)
                        .sum())
                .isBetween(4500L, 5000L);
    }

    private static ReplicaConfig sizeLimit(long bytes, long version) {
        var policy = new RetentionPolicy(-1, bytes, 0.1, true, SaturatingTime.NEVER, 0, 300_000, 60_000, null);
        return SimulatedCluster.with(policy, 1 << 30, version);
    }

    private ReplicaResult<AppendInfo> produce(int sequence) {
        return cluster.produce(cluster.leader(), batch(sequence));
    }

    private static ByteBuffer batch(int sequence) {
        return Batches.idempotent(7, 0, sequence, "value-" + sequence);
    }
}
