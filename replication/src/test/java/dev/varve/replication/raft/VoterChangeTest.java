package dev.varve.replication.raft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** The rules for changing voters, and for replicas that can never be voters again. */
class VoterChangeTest extends RaftFixture {
    private static final ReplicaId E = new ReplicaId(5, 15);
    private static final List<ReplicaId> FOUR = List.of(A, B, C, LEARNER);

    @Test
    void votersChangeOneAtATimeAdditionsFirstAndTheLeaderNeverRemovesItself() {
        TargetVoters target = new TargetVoters(List.of(LEARNER, E, C), 7);
        List<List<ReplicaId>> steps = new ArrayList<>();
        Optional<LeaderTransition> move =
                VoterChangePlanner.next(new LeaderChangeEntry(0, 0, VOTERS), target, A, replica -> true);
        while (move.orElseThrow() instanceof LeaderTransition.ChangeVoters change) {
            steps.add(change.voters());
            move = VoterChangePlanner.next(new LeaderChangeEntry(0, 0, change.voters(), 7), target, A, replica -> true);
        }
        assertThat(steps)
                .containsExactly(List.of(LEARNER, C, A, B), List.of(LEARNER, E, C, A, B), List.of(LEARNER, E, C, A));
        assertThat(move).contains(new LeaderTransition.TransferLeadership(target.voters()));
    }

    @Test
    void aLostVoterGoesOnlyOnceItsSuccessorIsReadyAndBeforeThatComes() {
        ReplicaId successor = new ReplicaId(C.nodeId(), 99);
        TargetVoters target = new TargetVoters(List.of(A, B, successor), 1);

        assertThat(VoterChangePlanner.next(new LeaderChangeEntry(0, 0, VOTERS), target, A, List.of(A, B)::contains))
                .isEmpty();
        assertThat(VoterChangePlanner.next(new LeaderChangeEntry(0, 0, VOTERS), target, A, target.voters()::contains))
                .contains(new LeaderTransition.ChangeVoters(List.of(A, B), 1));
        assertThat(VoterChangePlanner.next(
                        new LeaderChangeEntry(1, 0, List.of(A, B), 1), target, A, target.voters()::contains))
                .contains(new LeaderTransition.ChangeVoters(target.voters(), 1));
    }

    @Test
    void aLeaderWithAnOlderTargetUndoesNoVoterChange() {
        assertThat(VoterChangePlanner.next(
                        new LeaderChangeEntry(0, 0, FOUR, 7), new TargetVoters(VOTERS, 6), A, replica -> true))
                .isEmpty();
    }

    @Test
    void noStepIsTakenThatLeavesTooFewVotersCaughtUp() {
        assertThat(VoterChangePlanner.next(
                        new LeaderChangeEntry(0, 0, VOTERS),
                        new TargetVoters(List.of(A, B), 1),
                        A,
                        replica -> !replica.equals(B)))
                .isEmpty();
    }

    @Test
    void aChangeWaitsForACommitInTheLeadersEpochAndForTheLearnerToCatchUp() {
        winEpoch1();
        raft.setTargetVoters(new TargetVoters(FOUR, 1));
        ack(LEARNER, at(1, 10), at(1, 10));
        ack(B, at(1, 10), at(0, 10));
        passTime(RaftTimeouts.HANDOVER_MS); // A change that had begun would be given up by now.
        assertThat(raft.isLeader()).isTrue();
        ack(B, at(1, 10), at(1, 10));
        assertThat(raft.term()).isEqualTo(2);

        serveEpoch1();
        raft.setTargetVoters(new TargetVoters(FOUR, 1));
        assertThat(raft.acceptsWrites()).isTrue();
    }

    @Test
    void theOldVotersHoldTheElectionAndTheNewVotersApplyFromItsLeaderChangeEntry() {
        standToAddTheLearner();
        raft.onMessage(LEARNER, new Message.VoteReply(2, true, false, LogStart.ZERO, false));
        assertThat(raft.isLeader()).isFalse();
        raft.onMessage(B, new Message.VoteReply(2, true, false, LogStart.ZERO, false));
        assertThat(raft.state().epochHistory().last()).isEqualTo(new LeaderChangeEntry(2, 10, FOUR, 1));

        ack(B, at(2, 10), at(2, 10));
        assertThat(raft.isServing()).isFalse();
        ack(LEARNER, at(2, 10), at(2, 10));
        assertThat(raft.isServing()).isTrue();
    }

    @Test
    void onlyTheVeryNextEpochCarriesTheChange() {
        standToAddTheLearner();
        passTime(1000);
        raft.onMessage(B, new Message.VoteReply(2, true, true, LogStart.ZERO, false));
        raft.onMessage(B, new Message.VoteReply(3, true, false, LogStart.ZERO, false));
        assertThat(raft.state().epochHistory().last()).isEqualTo(new LeaderChangeEntry(3, 10, VOTERS));
    }

    @Test
    void aLearnerVotesButCampaignsOnlyIfItsLogBlocksAnElection() {
        stored = DurableState.initial(List.of(B, C, LEARNER));
        start(Map.of());
        raft.onMessage(B, new Message.VoteRequest(1, at(0, 10), false));
        assertThat(sentTo(B)).containsExactly(new Message.VoteReply(1, true, false, LogStart.ZERO, false));
        passTime(60_000);
        assertThat(effects()).isEmpty();

        raft.onMessage(C, new Message.VoteRequest(1, at(0, 9), true));
        passTime(1);
        assertThat(sentTo(B)).contains(new Message.VoteRequest(1, at(0, 10), true));
        raft.onMessage(B, new Message.VoteReply(1, true, true, LogStart.ZERO, false));
        assertThat(raft.term()).as("it has no vote of its own").isEqualTo(1);
    }

    @Test
    void noReplicaWithRecordsOrAVoteCrossesIntoAForcedEra() {
        Message news = new Message.SessionNotice(
                ForcedElectionEpochs.after(0, B.nodeId()).orElseThrow(), 1);
        for (DurableState initial : List.of(stored, DurableState.initial(List.of(B, C)))) {
            boolean voter = initial.equals(stored);
            Raft old = new Raft(A, initial, voter ? 0 : 10, config, () -> 0, new SplittableRandom(1));
            assertThatThrownBy(() -> old.onMessage(B, news)).isInstanceOf(ReplicaDivergedException.class);
        }
        Raft fresh = new Raft(A, DurableState.initial(List.of(B, C)), 0, config, () -> 0, new SplittableRandom(1));
        fresh.onMessage(B, news);
        assertThat(fresh.term()).isEqualTo(news.term());
    }

    @Test
    void anEmptyLearnerAdoptsTheTombstoneSafeOffsetAndOneThatFallsBehindItHasDiverged() {
        raft = new Raft(A, DurableState.initial(List.of(B, C)), 0, config, () -> 0, new SplittableRandom(1));
        raft.onMessage(B, withTombstoneSafeOffset(0, 5, 20));
        assertThat(raft.state().flags().tombstoneSafeOffset()).isEqualTo(20);
        raft.onMessage(B, withTombstoneSafeOffset(5, 10, 20));
        raft.onMessage(B, withTombstoneSafeOffset(10, 10, 30));
        assertThatThrownBy(() -> raft.onMessage(B, withTombstoneSafeOffset(10, 15, 30)))
                .isInstanceOf(ReplicaDivergedException.class);
    }

    private static Message withTombstoneSafeOffset(long from, long to, long tombstoneSafeOffset) {
        return new Message.Append(
                0,
                at(0, from),
                to,
                null,
                to > from ? RECORDS : null,
                null,
                OffsetAndEpoch.NONE,
                LogStart.ZERO,
                new CleanupBounds(tombstoneSafeOffset, 0, 0, 0),
                true,
                0,
                at(0, 40));
    }

    private void standToAddTheLearner() {
        serveEpoch1();
        raft.setTargetVoters(new TargetVoters(FOUR, 1));
        ack(LEARNER, at(1, 10), at(1, 10));
    }
}
