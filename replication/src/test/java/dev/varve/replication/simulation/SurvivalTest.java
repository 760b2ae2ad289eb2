package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.wal.WalLimits;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Scripted scenarios of failing disks, corruption and lost replicas in a simulated cluster. */
class SurvivalTest {
    private static final Path DIRECTORY = SimulatedCluster.directoryOf(0);
    private static final Path FIRST_SEGMENT = DIRECTORY.resolve("00000000000000000000.log");

    private SimulatedCluster cluster = SimulatedCluster.started(3, SimulatedCluster.durable());

    @Test
    void aLostReplicaNeitherVotesNorAcknowledgesAndIsRebuiltUnderANewId() {
        SimulatedNode leader = cluster.leader();
        SimulatedNode behind = cluster.followers().get(0);
        SimulatedNode wiped = cluster.followers().get(1);
        ReplicaId lost = cluster.controller.planOf(0).replicaOn(wiped.id).orElseThrow();
        behind.kill();
        cluster.produceAcknowledged(5);
        leader.kill();
        cluster.dataFaults.loseDirectory(wiped, 0);
        wiped.start();
        behind.start();
        cluster.scheduler.advance(30_000);
        assertThat(cluster.leaderOf(0))
                .as("a leader that lacks acknowledged records")
                .isEmpty();

        leader.start();
        cluster.assertConverged();
        assertThat(cluster.leader().status(0).epochHistory().last().voters())
                .hasSize(3)
                .doesNotContain(lost);
    }

    @Test
    void aPowerCutOfOneNodeLosesNothingOfABufferedTopic() {
        for (int cut = 0; cut < 8; cut++) {
            cluster = SimulatedCluster.started(3, SimulatedCluster.config(1000, Long.MAX_VALUE, 1));
            cluster.random.longs(cut).forEach(skipped -> {}); // Another power cut each time.
            SimulatedNode leader = cluster.leader();
            SimulatedNode behind = cluster.followers().get(0);
            SimulatedNode unlucky = cluster.followers().get(1);
            behind.kill();
            cluster.produceAcknowledged(10);
            leader.kill();
            unlucky.cutPower();
            unlucky.start();
            behind.start();
            cluster.scheduler.advance(30_000);
            assertThat(cluster.leaderOf(0)).isEmpty();

            leader.start();
            cluster.assertConverged();
        }
    }

    @Test
    void aLastBatchThatRotsLooksTornAndPutsItsReplicaInDoubt() throws IOException {
        SimulatedNode leader = cluster.leader();
        SimulatedNode behind = cluster.followers().get(0);
        SimulatedNode unlucky = cluster.followers().get(1);
        behind.kill();
        cluster.produceAcknowledged(3);
        leader.kill();
        unlucky.kill();
        rot(unlucky, 2);
        unlucky.start();
        behind.start();
        cluster.scheduler.advance(30_000);
        assertThat(cluster.leaderOf(0)).isEmpty();

        leader.start();
        cluster.assertConverged();
    }

    @Test
    void aWriteAheadLogThatIsLostPutsItsReplicasInDoubt() throws IOException {
        cluster = new SimulatedCluster(41, 3, 1, SimulatedCluster.durable());
        cluster.walLimits = new WalLimits(1024, 900, 2048, 16_384, 16_384, 60_000, 50, true);
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.runUntilQuiet();
        SimulatedNode leader = cluster.leader();
        SimulatedNode behind = cluster.followers().get(0);
        SimulatedNode unlucky = cluster.followers().get(1);
        behind.kill();
        cluster.produceAcknowledged(6);
        assertThat(unlucky.walFrames).isPositive();

        leader.kill();
        unlucky.disk.dropUnsynced();
        unlucky.cutPower();
        unlucky.disk.lose(SimulatedDisk.ROOT.resolve(WriteAheadLog.FILE_NAME));
        unlucky.start();
        behind.start();
        cluster.scheduler.advance(30_000);

        assertThat(cluster.leaderOf(0))
                .as("a leader that lacks acknowledged records")
                .isEmpty();
        leader.start();
        cluster.assertConverged();
    }

    @Test
    void aFailedFsyncEndsInDoubtAndRecoveryAndWhatItMissedIsWrittenAgain() {
        SimulatedNode old = cluster.leader();
        old.disk.failSyncs(true);
        cluster.produce(old, Batches.of("unknown"));
        cluster.scheduler.advance(50);
        old.kill();
        old.disk.failSyncs(false);
        cluster.network.isolate(old);
        old.start();
        cluster.scheduler.advance(1000);
        assertThat(old.status(0).inDoubt()).isTrue();

        old.cutPower();
        old.start();
        cluster.scheduler.advance(1000);
        assertThat(old.status(0).endOffset()).isEqualTo(1);
    }

    @Test
    void aTermWhoseFsyncFailedIsStoredAgainBeforeItIsUsed() {
        SimulatedNode voter = cluster.followers().get(1);
        voter.disk.failSyncs(true);
        SimulatedNode leader = cluster.leader();
        leader.kill();
        cluster.scheduler.runUntil(() -> !voter.failures.isEmpty(), 5000);
        cluster.nodes.forEach(SimulatedNode::kill);
        voter.disk.failSyncs(false);
        for (int life = 0; life < 2; life++) {
            voter.start();
            cluster.scheduler.advance(1000);
            assertThat(voter.status(0).epoch()).isEqualTo(1);
            voter.cutPower();
        }
    }

    @Test
    void recoveryFromDamageNeverDropsALeaderChangeEntry() throws IOException {
        cluster.produceAcknowledged(3);
        cluster.leader().kill();
        SimulatedNode leader = cluster.leader();
        cluster.nodes.forEach(SimulatedNode::kill);
        try (DiskFile segment = leader.disk.open(FIRST_SEGMENT)) {
            segment.truncate(0);
        }
        leader.start();
        cluster.scheduler.advance(1000);
        assertThat(leader.status(0).endOffset()).isEqualTo(3);
        assertThat(leader.status(0).holes()).extracting(Hole::toString).containsExactly("offsets 0 to 2");

        cluster.nodes.forEach(SimulatedNode::start);
        cluster.assertConverged();
    }

    @Test
    void aBatchsEpochIsCheckedAgainstTheEpochHistory() throws IOException {
        cluster.produceAcknowledged(3);
        cluster.followers().get(0).disk.rot(FIRST_SEGMENT, 15, 1);
        cluster.scrub();
        cluster.assertConverged();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void replicasThatAreEachDamagedInAnotherPlaceRepairEachOther(boolean restarting) throws IOException {
        cluster.produceAcknowledged(20);
        cluster.runUntilQuiet();
        for (SimulatedNode node : cluster.nodes) {
            rot(node, 5 + node.id);
            rot(node, 6 + node.id);
            if (restarting) {
                node.kill();
                node.start();
            }
        }
        cluster.scrub();
        cluster.assertConverged();
    }

    @Test
    void damageThatReplicationMeetsIsRepairedAndNeverCopied() throws IOException {
        SimulatedNode late = cluster.followers().get(0);
        late.kill();
        cluster.produceAcknowledged(3);
        rot(cluster.leader(), 0);
        late.start();
        cluster.assertConverged();
    }

    @Test
    void damageThatCompactionMeetsIsRepaired() throws IOException {
        cluster.produceAcknowledged(50);
        cluster.runUntilQuiet();
        rot(cluster.leader(), 0);
        cluster.nodes.forEach(node -> node.configure(SimulatedCluster.with(
                RetentionPolicy.KEEP_ALL.with(new CompactionPolicy(0, 0, 0, SaturatingTime.NEVER, 1024)), 2048, 0)));
        cluster.runUntilQuiet();

        ReplicaDescription leader = ((ReplicaResult.Done<ReplicaDescription>)
                        cluster.<ReplicaDescription>ask(cluster.leader(), 0, Request.Inspect::new))
                .value();
        assertThat(leader.cleanerError()).isEmpty();
        assertThat(leader.compactedOffset()).isPositive();
        cluster.assertConverged();
    }

    @Test
    void withNoGoodCopyTheLossIsNamedAndLaterRecordsStayUntilAndAfterAnOperatorSkipsIt() throws IOException {
        cluster.produceAcknowledged(10);
        cluster.runUntilQuiet();
        for (SimulatedNode node : cluster.nodes) {
            rot(node, 4);
        }
        cluster.scrub();
        cluster.scheduler.advance(60_000);
        cluster.produceAcknowledged(1);
        assertThat(cluster.leader().status(0).holes())
                .extracting(Hole::toString)
                .containsExactly("offsets 4 to 4");
        assertThat(read(4)).isEqualTo(new ReplicaResult.Refused<>(ReplicaError.STORAGE_FAILED));
        assertThat(read(5)).isInstanceOf(ReplicaResult.Done.class);

        cluster.nodes.forEach(node -> node.handle(0, new Request.SkipHoles(outcome -> {})));
        cluster.runUntilQuiet();
        assertThat(cluster.nodes)
                .allSatisfy(node -> assertThat(Batches.values(cluster.readAll(node, 0)))
                        .hasSize(10)
                        .doesNotContainKey(4L));
    }

    @Test
    void aHoleIsNeverFilledFromAnotherEpoch() throws IOException {
        SimulatedNode old = cluster.leader();
        cluster.network.isolate(old);
        cluster.produce(old, Batches.of("deposed"));
        cluster.scheduler.advance(3000);
        SimulatedNode leader = cluster.leader();
        cluster.produceAcknowledged(2);
        cluster.runUntilQuiet();
        SimulatedNode third = cluster.nodes.get(3 - old.id - leader.id);
        long deposed =
                cluster.controller.planOf(0).replicaOn(old.id).orElseThrow().id();
        Set<ReplicaMessage.RepairResponse.Outcome> itsAnswers = new HashSet<>();
        cluster.network.dropIf = message -> {
            if (message.hasRepairResponse() && message.getFromReplicaId() == deposed) {
                itsAnswers.add(message.getRepairResponse().getOutcome());
                return false;
            }
            return message.hasAppend() || message.hasRepairResponse();
        };
        cluster.network.heal();
        rot(third, 0);
        cluster.scrub();
        cluster.scheduler.advance(10_000);
        assertThat(third.status(0).holes()).hasSize(1);
        assertThat(itsAnswers).containsExactly(ReplicaMessage.RepairResponse.Outcome.NEVER_HAD);

        cluster.network.dropIf = message -> false;
        cluster.assertConverged();
    }

    @Test
    void aLeaderWithAHoleThatNeverCommittedStepsDown() throws IOException {
        SimulatedNode old = cluster.leader();
        cluster.produceAcknowledged(1);
        cluster.network.dropIf = ReplicaMessage::hasAppend;
        cluster.produce(old, Batches.of("only here"));
        cluster.produce(old, Batches.of("and this"));
        rot(old, 1);
        cluster.network.dropIf = message -> false;
        cluster.scheduler.advance(10_000);
        cluster.produceAcknowledged(1);
        cluster.assertConverged();
    }

    @Test
    void aLeaderTakesNoWritesWhileAHoleMayHideTheirFirstAttempts() throws IOException {
        SimulatedNode leader = cluster.leader();
        ReplicaResult<AppendInfo> first = cluster.produce(leader, Batches.idempotent(7, 0, 0, "once"));
        cluster.produceAcknowledged(2);
        cluster.runUntilQuiet();
        cluster.nodes.forEach(SimulatedNode::kill);
        rot(leader, 0);
        cluster.network.dropIf = ReplicaMessage::hasRepairResponse;
        leader.start();
        cluster.nodes.get(1).start();
        cluster.scheduler.advance(1000);
        cluster.leader().yieldToPreferred();
        cluster.scheduler.advance(1000);
        assertThat(cluster.produce(leader, Batches.idempotent(7, 0, 0, "once")))
                .isEqualTo(new ReplicaResult.Refused<>(ReplicaError.REPAIRING));

        cluster.network.dropIf = message -> false;
        cluster.runUntilQuiet();
        assertThat(cluster.produce(leader, Batches.idempotent(7, 0, 0, "once"))).isEqualTo(first);
    }

    @Test
    void fullDisksRefuseWritesButServeReadsThroughARestartAndResumeWhenThereIsRoom() {
        cluster.produceAcknowledged(5);
        cluster.nodes.forEach(node -> node.leaveRoom(0));
        cluster.scheduler.advance(1000);
        cluster.nodes.forEach(SimulatedNode::kill);
        cluster.nodes.forEach(SimulatedNode::start);
        assertThat(cluster.produce(cluster.leader(), Batches.of("no room")))
                .isEqualTo(new ReplicaResult.Refused<>(ReplicaError.DISK_FULL));
        assertThat(read(0)).isInstanceOf(ReplicaResult.Done.class);

        cluster.nodes.forEach(node -> node.leaveRoom(Long.MAX_VALUE));
        cluster.runUntilQuiet();
        cluster.produceAcknowledged(1);
        cluster.assertConverged();
    }

    @ParameterizedTest
    @ValueSource(strings = {"full", "hung", "failed"})
    void leadershipLeavesADiskThatIs(String state) {
        SimulatedNode old = cluster.leader();
        cluster.produceAcknowledged(1);
        switch (state) {
            case "full" -> old.leaveRoom(0);
            case "hung" -> old.hangDisk(true);
            default -> old.disk.failSyncs(true);
        }
        cluster.produce(old, Batches.of("unknown"));
        cluster.scheduler.advance(2000);
        assertThat(cluster.leader()).isNotSameAs(old);
        cluster.produceAcknowledged(3);

        old.disk.failSyncs(false);
        old.hangDisk(false);
        old.leaveRoom(Long.MAX_VALUE);
        cluster.assertConverged();
    }

    @Test
    void aForcedLeaderHasTheOthersRebuiltEvenIfTheyComeBackAsAMajority() {
        SimulatedNode survivor = cluster.followers().get(0);
        cluster.produceAcknowledged(3);
        cluster.runUntilQuiet();
        cluster.network.isolate(survivor);
        cluster.scheduler.advance(3000);
        cluster.forced = true;
        cluster.<Long>ask(
                survivor,
                0,
                replyTo -> new Request.Force(
                        ForcedElectionEpochs.after(0, survivor.id).orElseThrow(), replyTo));
        cluster.scheduler.advance(100);
        cluster.produceAcknowledged(2);
        cluster.network.heal();

        cluster.assertConverged();
        assertThat(cluster.dataFaults.lostReplicas).hasSize(2);
    }

    @Test
    void ofTwoReplicasThatWereForcedApartOnlyOneGoesOn() {
        cluster.produceAcknowledged(3);
        cluster.runUntilQuiet();
        cluster.nodes.forEach(cluster.network::isolate);
        cluster.scheduler.advance(3000);
        cluster.forced = true;
        for (SimulatedNode node : cluster.nodes.subList(0, 2)) {
            cluster.<Long>ask(
                    node,
                    0,
                    replyTo -> new Request.Force(
                            ForcedElectionEpochs.after(0, node.id).orElseThrow(), replyTo));
        }
        cluster.network.heal();

        cluster.assertConverged();
        assertThat(cluster.nodes).filteredOn(node -> node.status(0).leading()).hasSize(1);
    }

    @Test
    void theThrottleHoldsBackALearnerButNoVoter() {
        cluster = new SimulatedCluster(41, 3, 1, 1, SimulatedCluster.durable());
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.runUntilQuiet();
        cluster.throttle = new Throttle() {
            @Override
            public boolean hasRoom() {
                return false;
            }

            @Override
            public void spend(int bytes) {}
        };
        cluster.nodes.get(2).kill();
        cluster.produceAcknowledged(5);
        cluster.nodes.get(2).start();
        cluster.controller.reassign(0, List.of(1, 2, 3));
        cluster.scheduler.advance(10_000);
        assertThat(cluster.nodes).extracting(node -> node.status(0).endOffset()).containsExactly(5L, 5L, 5L, 0L);

        cluster.throttle = Throttle.NONE;
        cluster.assertConverged();
    }

    @Test
    void learnersThatAskAtOnceDoNotAllGetTheSameRoom() {
        cluster = new SimulatedCluster(41, 1, 4, 1, SimulatedCluster.durable());
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.runUntilQuiet();
        cluster.produceAcknowledged(5);
        cluster.scheduler.advance(60_000); // Only old records are read in the background.
        AtomicInteger spent = new AtomicInteger();
        cluster.throttle = new Throttle() {
            @Override
            public boolean hasRoom() {
                return spent.get() == 0;
            }

            @Override
            public void spend(int bytes) {
                spent.addAndGet(bytes);
            }
        };

        cluster.controller.reassign(0, List.of(0, 1, 2, 3, 4));
        cluster.scheduler.advance(10_000);

        assertThat(cluster.nodes)
                .extracting(node -> node.status(0).endOffset())
                .containsExactlyInAnyOrder(5L, 5L, 0L, 0L, 0L);
    }

    private ReplicaResult<FileSlice> read(long offset) {
        return cluster.ask(cluster.leader(), 0, replyTo -> new Request.Read(offset, 999, replyTo));
    }

    /** Damages the last byte of a batch of the first segment. */
    private static void rot(SimulatedNode node, int batch) throws IOException {
        ByteBuffer segment = node.disk.readAll(FIRST_SEGMENT);
        int end = 0;
        for (int i = 0; i <= batch; i++) {
            end += new Batch(segment, end).sizeInBytes();
        }
        node.disk.rot(FIRST_SEGMENT, end - 1, 1);
    }
}
