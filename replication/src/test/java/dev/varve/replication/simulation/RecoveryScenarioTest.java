package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.state.DiskSpaceGuard;
import dev.varve.storage.directory.CommitPointFile;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a replica keeps, serves and answers when it fails and is opened again, in simulated time. */
class RecoveryScenarioTest {
    private static final Path SEGMENT = SimulatedCluster.directoryOf(0).resolve("00000000000000000000.log");

    private SimulatedCluster cluster =
            SimulatedCluster.started(1, SimulatedCluster.with(RetentionPolicy.KEEP_ALL, 1 << 20, 0));
    private final SimulatedNode node = cluster.leader();

    @Test
    void withNoRebootZerosAreNoSignOfATornTailWhateverTheDamage() throws IOException {
        cluster.produceAcknowledged(1);
        cluster.produce(node, Batches.of("\0".repeat(1100)));
        cluster.produceAcknowledged(20);
        node.kill();
        node.disk.rot(SEGMENT, 200, 0xff);
        node.start();

        assertThat(cluster.leader().status(0).endOffset()).isEqualTo(22);
        assertThat(node.status(0).holes()).extracting(Hole::toString).containsExactly("offsets 1 to 1");
    }

    @Test
    void aSoleVoterKeepsTheTailThatItCuts() throws IOException {
        cluster.produceAcknowledged(2);
        node.kill();
        ByteBuffer torn = Batches.of("torn").limit(65);
        try (DiskFile segment = node.disk.open(SEGMENT)) {
            segment.write(torn.duplicate(), segment.size());
        }
        node.start();
        assertThat(cluster.leader().status(0).endOffset()).isEqualTo(2);

        node.cutPower();
        List<String> kept = node.disk.list(SimulatedDisk.ROOT).stream()
                .filter(name -> name.endsWith(".lost"))
                .toList();
        assertThat(kept).hasSize(1);
        assertThat(node.disk.readAll(SimulatedDisk.ROOT.resolve(kept.get(0)).resolve("00000000000000000002.log")))
                .isEqualTo(torn);
    }

    @Test
    void aReopenedReplicaNeverCallsAValidOffsetOutOfRange() {
        cluster = SimulatedCluster.started(3, SimulatedCluster.durable());
        cluster.produceAcknowledged(5);
        SimulatedNode old = cluster.leader();
        cluster.nodes.forEach(SimulatedNode::kill);
        old.start();
        cluster.scheduler.advance(1000);

        assertThat(read(old, 3)).isEqualTo(new ReplicaResult.Refused<>(ReplicaError.NOT_LEADER));

        cluster.nodes.forEach(SimulatedNode::start);
        assertThat(read(cluster.leader(), 3)).isInstanceOf(ReplicaResult.Done.class);
        assertThat(read(cluster.leader(), 6)).isEqualTo(new ReplicaResult.Refused<>(ReplicaError.OFFSET_OUT_OF_RANGE));
    }

    @Test
    void aWriteIsAnsweredOnceIfItsReplicaFailsBeforeAppendingIt() {
        node.disk.leaveRoom(0);
        node.watchSpace();
        node.disk.failMeasuring(true);

        assertThat(cluster.produce(node, Batches.of("x".repeat(20_000))))
                .isEqualTo(new ReplicaResult.Refused<>(ReplicaError.STORAGE_FAILED));
    }

    @Test
    void aNodeWhoseReserveWasTakenStartsServesReadsAndFreesWhatHasExpired() throws IOException {
        cluster.produceAcknowledged(50);
        cluster.histories.get(0).onLogStartAsked(50);
        for (int restart = 0; restart < 2; restart++) {
            node.leaveRoom(0);
            cluster.scheduler.advance(1000);
            assertThat(node.disk.exists(SimulatedDisk.ROOT.resolve(DiskSpaceGuard.FILE_NAME)))
                    .isFalse();
            node.kill();
            node.disk.leaveRoom(0);
            node.start();
            assertThat(read(cluster.leader(), 0)).isInstanceOf(ReplicaResult.Done.class);
        }

        node.configure(SimulatedCluster.with(RetentionPolicy.of(1000, -1, 0.1), 1 << 20, 1));
        cluster.runUntilQuiet();
        assertThat(node.segmentFiles()).isEmpty();
    }

    @Test
    void theCommitPointOnDiskCatchesUpAndNeverCoversAnUncommittedTail() throws IOException {
        cluster = SimulatedCluster.started(3, SimulatedCluster.durable());
        cluster.produceAcknowledged(5);
        cluster.runUntilQuiet();
        SimulatedNode old = cluster.leader();
        cluster.network.isolate(old);
        cluster.produce(old, Batches.of("never committed"));
        cluster.scheduler.advance(10_000);

        assertThat(old.status(0).endOffset()).isEqualTo(6);
        for (SimulatedNode each : cluster.nodes) {
            assertThat(CommitPointFile.read(each.disk, SimulatedCluster.directoryOf(0)))
                    .contains(5L);
        }
    }

    private ReplicaResult<FileSlice> read(SimulatedNode from, long offset) {
        return cluster.ask(from, 0, replyTo -> new Request.Read(offset, 999, replyTo));
    }
}
