package dev.varve.replication.raft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.storage.retention.DeletionReason;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Each test is one of the protocol's rules. */
class RaftTest extends RaftFixture {
    @Test
    void nothingCommitsInAnEpochBeforeItsLeaderChangeEntry() {
        winEpoch1();

        ack(B, at(0, 10), at(0, 10));
        ack(C, at(0, 10), at(0, 10));
        assertThat(raft.commitOffset()).isZero();
        assertThat(raft.isServing()).isFalse();

        ack(B, at(1, 10), at(1, 10));
        assertThat(raft.commitOffset()).isEqualTo(10);
        assertThat(raft.isServing()).isTrue();
    }

    @Test
    void aDurableWriteCommitsOnlyOnceAMajorityHasSyncedIt() {
        serveEpoch1();
        raft.onProduced(RECORDS, 11);

        ack(B, at(1, 11), at(1, 11));
        ack(C, at(1, 11), at(1, 10));
        assertThat(raft.commitOffset()).isEqualTo(10);

        raft.onSynced(11);
        assertThat(raft.commitOffset()).isEqualTo(11);
    }

    @Test
    void aBufferedWriteCommitsOnceAMajorityHasWrittenIt() {
        config = new RaftConfig(false, 1, 30_000, 100);
        serveEpoch1();
        raft.onProduced(RECORDS, 11);
        assertThat(effects()).noneMatch(Effect.SyncSoon.class::isInstance);

        ack(B, at(1, 11), at(1, 10));

        assertThat(raft.commitOffset()).isEqualTo(11);
    }

    @Test
    void theLeaderSendsWithoutWaitingForItsOwnSyncOrForEarlierAcks() {
        serveEpoch1();

        raft.onProduced(RECORDS, 11);
        raft.onProduced(RECORDS, 12);

        assertThat(sentTo(B))
                .extracting(message -> ((Message.Append) message).end())
                .containsExactly(at(1, 11), at(1, 12));
    }

    @Test
    void theLeaderStopsSendingWhenAFollowersWindowIsFull() {
        serveEpoch1();

        for (int i = 1; i <= 2 * FollowerProgress.WINDOW_APPENDS; i++) {
            raft.onProduced(RECORDS, 10 + i);
        }

        assertThat(sentTo(B)).hasSize(FollowerProgress.WINDOW_APPENDS);
    }

    @Test
    void acksAllWaitsForMinInSyncReplicasIfThatIsMoreThanAMajority() {
        config = new RaftConfig(true, 3, 30_000, 100);
        serveEpoch1();
        raft.onProduced(RECORDS, 11);
        raft.onSynced(11);

        ack(B, at(1, 11), at(1, 11));
        assertThat(raft.commitOffset()).isEqualTo(11);
        assertThat(raft.acknowledgedOffset()).isEqualTo(10);

        ack(C, at(1, 11), at(1, 11));
        assertThat(raft.acknowledgedOffset()).isEqualTo(11);
    }

    @Test
    void aVoterThatLacksTheLeaderChangeEntryCountsForNoAcknowledgement() {
        config = new RaftConfig(true, 3, 30_000, 100);
        winEpoch1();
        ack(B, at(1, 10), at(1, 10));

        ack(C, at(0, 10), at(0, 10));
        assertThat(raft.acknowledgedOffset()).isNegative();

        ack(C, at(1, 10), at(1, 10));
        assertThat(raft.acknowledgedOffset()).isEqualTo(10);
    }

    @Test
    void aLearnerGetsRecordsAndIsNeverCounted() {
        winEpoch1();

        ack(LEARNER, at(1, 10), at(1, 10));

        assertThat(raft.isServing()).isFalse();
        assertThat(raft.inSyncNodes()).containsExactly(1);
    }

    @Test
    void aNewSessionMakesTheLeaderForgetThatReplicasProgress() {
        serveEpoch1();
        raft.onProduced(RECORDS, 11);
        ack(B, at(1, 11), at(1, 11));

        raft.onMessage(B, new Message.SessionNotice(1, 999));
        raft.onSynced(11);

        assertThat(raft.commitOffset()).isEqualTo(10);
        assertThat(raft.inSyncNodes()).containsExactly(1, 3);
    }

    @Test
    void aVoterThatLagsTooLongIsOutOfSync() {
        serveEpoch1();
        raft.onProduced(RECORDS, 11);
        ack(B, at(1, 11), at(1, 11));

        passTime(29_999);
        assertThat(raft.inSyncNodes()).containsExactly(1, 2, 3);
        passTime(1);
        assertThat(raft.inSyncNodes()).containsExactly(1, 2);
    }

    @Test
    void aLeaderThatSeesNoMajorityStepsDown() {
        serveEpoch1();

        raft.onView(new ClusterView(Map.of(4, 3L), Map.of(), List.of(LEARNER)));

        assertThat(raft.isLeader()).isFalse();
        assertThat(raft.deadlineMs()).isEqualTo(Raft.NEVER);
    }

    @Test
    void aLeaderChangeEntryIsStoredAfterEarlierRecordsAreSyncedAndBeforeItIsAcknowledged() {
        followB();
        raft.onMessage(B, records(1, at(0, 10), 12));
        effects();

        raft.onMessage(B, leaderChange(1, at(0, 12)));

        assertThat(kinds()).containsExactly("SyncNow", "Store", "Send");
    }

    @Test
    void aFollowerAcknowledgesADurableAppendOnlyAfterItsSync() {
        followB();

        raft.onMessage(B, records(1, at(0, 10), 12));
        assertThat(kinds()).containsExactly("Write", "SyncSoon");

        raft.onSynced(12);
        assertThat(sentTo(B))
                .singleElement()
                .extracting(message -> ((Message.Ack) message).synced())
                .isEqualTo(at(0, 12));
    }

    @Test
    void aTruncationIsRecordedBeforeItIsDoneAndClearedAfter() {
        followB();

        raft.onMessage(B, leaderChange(1, at(0, 7)));

        List<Effect> effects = effects();
        assertThat(((Effect.Store) effects.get(0)).state().truncation()).isEqualTo(new LogTruncation.Truncate(7));
        assertThat(effects.get(1)).isEqualTo(new Effect.TruncateLog(new LogTruncation.Truncate(7)));
        assertThat(((Effect.Store) effects.get(2)).state().truncation()).isNull();
        assertThat(raft.state().epochHistory().last().position()).isEqualTo(at(1, 7));
    }

    @Test
    void aLateAppendTruncatesNothing() {
        followB();

        raft.onMessage(B, records(1, at(0, 3), 5));

        assertThat(kinds()).containsExactly("Send");
    }

    @Test
    void aFollowerCommitsNoFurtherThanItIsKnownToMatch() {
        followB();

        raft.onMessage(
                B,
                new Message.Append(
                        1,
                        at(0, 4),
                        4,
                        null,
                        null,
                        null,
                        at(1, 20),
                        LogStart.ZERO,
                        CleanupBounds.NONE,
                        true,
                        0,
                        OffsetAndEpoch.NONE));

        assertThat(raft.commitOffset()).isEqualTo(4);
        assertThat(raft.hasCurrentCommit()).isFalse();
    }

    @Test
    void aFollowerInstallsASnapshotOnlyIfItLacksTheLeadersPositionAtTheLogStart() {
        followB();
        EpochHistory initial = raft.state().epochHistory();

        raft.onMessage(
                B, new Message.InstallSnapshot(1, LogStart.at(8, DeletionReason.AGE), initial, ByteBuffer.allocate(0)));
        assertThat(kinds()).containsExactly("Send");

        raft.onMessage(
                B,
                new Message.InstallSnapshot(1, LogStart.at(11, DeletionReason.AGE), initial, ByteBuffer.allocate(0)));
        assertThat(kinds()).containsExactly("Store", "TruncateLog", "Store", "Send");
    }

    @Test
    void aVoteIsStoredBeforeItIsSentAndGivenOnceInATerm() {
        start(Map.of());
        effects();

        raft.onMessage(B, new Message.VoteRequest(1, at(0, 10), false));
        assertThat(effects())
                .containsExactly(
                        new Effect.Store(raft.state()),
                        new Effect.Send(B, new Message.VoteReply(1, true, false, LogStart.ZERO, false)));
        assertThat(raft.state().votedFor()).isEqualTo(B.id());

        raft.onMessage(C, new Message.VoteRequest(1, at(0, 99), false));
        assertThat(sentTo(C)).containsExactly(new Message.VoteReply(1, false, false, LogStart.ZERO, false));
    }

    @Test
    void aCandidateThatKeepsAskingForPreVotesIsNoLongerTakenForTheWinner() {
        start(Map.of());
        raft.onMessage(B, new Message.VoteRequest(1, at(0, 11), false));
        raft.onMessage(C, new Message.VoteRequest(1, at(0, 99), true));
        assertThat(sentTo(C)).contains(new Message.VoteReply(1, false, true, LogStart.ZERO, false));

        for (int round = 0; round < 20; round++) {
            passTime(300);
            raft.onMessage(B, new Message.VoteRequest(1, at(0, 11), true));
        }
        raft.onMessage(C, new Message.VoteRequest(1, at(0, 99), true));

        assertThat(sentTo(C)).contains(new Message.VoteReply(1, true, true, LogStart.ZERO, false));
    }

    @Test
    void aShorterLogGetsNoVote() {
        followB();

        raft.onMessage(C, new Message.VoteRequest(2, at(0, 9), false));

        assertThat(sentTo(C)).contains(new Message.VoteReply(2, false, false, LogStart.ZERO, false));
    }

    @Test
    void aPreVoteRaisesNoTermAndIsRefusedWhileALeaderIsAlive() {
        start(Map.of());
        passTime(60_000);
        assertThat(raft.term()).isZero();

        followB();
        raft.onMessage(C, new Message.VoteRequest(1, at(0, 10), true));
        assertThat(effects())
                .containsExactly(new Effect.Send(C, new Message.VoteReply(1, false, true, LogStart.ZERO, false)));
    }

    @Test
    void aStaleLeaderAnnouncementIsAnsweredWithTheTermAndPreventsNoCampaign() {
        start(Map.of(B, 5));
        effects();

        raft.onView(new ClusterView(ALL_LINKED, Map.of(C, 4), List.of()));

        assertThat(sentTo(C))
                .extracting(message -> message.getClass().getSimpleName(), Message::term)
                .containsExactly(tuple("SessionNotice", 5), tuple("VoteRequest", 5));
    }

    @Test
    void aNewLeaderTakesTheHighestLogStartThatItHears() {
        start(Map.of());
        raft.onMessage(B, new Message.VoteReply(0, true, true, LogStart.ZERO, false));

        raft.onMessage(B, new Message.VoteReply(1, true, false, LogStart.at(6, DeletionReason.AGE), false));

        assertThat(raft.state().logStart().offset()).isEqualTo(6);
    }

    @Test
    void onlyAMajorityOfRetentionVotesUnderTheLeadersSettingsMovesTheLogStart() {
        serveEpoch1();
        ack(LEARNER, at(1, 10), at(1, 10));

        raft.onRetentionVote(new RetentionVote(LogStart.at(9, DeletionReason.AGE), 2, 0, 0, 0, 0));
        sendRetentionVote(B, new RetentionVote(LogStart.at(8, DeletionReason.AGE), 1, 0, 0, 0, 0));
        sendRetentionVote(LEARNER, new RetentionVote(LogStart.at(8, DeletionReason.AGE), 2, 0, 0, 0, 0));
        assertThat(raft.state().logStart()).isEqualTo(LogStart.ZERO);

        sendRetentionVote(C, new RetentionVote(LogStart.at(4, DeletionReason.SIZE), 2, 0, 0, 0, 0));
        assertThat(raft.state().logStart()).isEqualTo(LogStart.at(4, DeletionReason.SIZE));
    }

    @Test
    void anyReplicaMayAskForItsDiskBudgetAndGetsWhatAMajorityPermits() {
        serveEpoch1();
        ack(LEARNER, at(1, 10), at(1, 10));

        sendRetentionVote(LEARNER, new RetentionVote(LogStart.ZERO, 0, 0, 0, 8, 8));
        sendRetentionVote(B, new RetentionVote(LogStart.ZERO, 0, 0, 0, 0, 9));
        assertThat(raft.cleanupBounds().wantedBelow()).isEqualTo(8);
        assertThat(raft.state().logStart()).isEqualTo(LogStart.ZERO);

        sendRetentionVote(C, new RetentionVote(LogStart.ZERO, 0, 0, 0, 0, 5));
        assertThat(raft.state().logStart()).isEqualTo(new LogStart(5, 5, DeletionReason.DISK_BUDGET, LEARNER.nodeId()));

        raft.onRetentionVote(new RetentionVote(LogStart.ZERO, 0, 0, 0, 0, 10));
        assertThat(raft.state().logStart().offset()).isEqualTo(8);
    }

    @Test
    void clientsSeeALogStartOnlyOnceAMajorityHasStoredIt() {
        serveEpoch1();
        LogStart start = new LogStart(5, 4, DeletionReason.REQUEST);

        raft.raiseLogStart(start);
        assertThat(raft.logStart()).isEqualTo(LogStart.ZERO);

        raft.onMessage(
                B,
                new Message.Ack(
                        1,
                        B.id(),
                        at(1, 10),
                        at(1, 10),
                        at(1, 10),
                        start,
                        CleanupBounds.NONE,
                        new Message.Condition(false, !config.durable(), false, false)));
        assertThat(raft.logStart()).isEqualTo(start);
    }

    @Test
    void aLeaderKnowsTheEpochsOfWhatItStillServes() {
        serveEpoch1();
        raft.onProduced(RECORDS, 12);
        raft.onSynced(12);
        ack(B, at(1, 12), at(1, 12));

        raft.raiseLogStart(LogStart.at(12, DeletionReason.REQUEST));

        assertThat(raft.epochHistory().epochAt(5)).isZero();
    }

    @Test
    void aFollowerSyncsItsLogUpToALogStartBeforeItStoresIt() {
        followB();
        raft.onMessage(B, leaderChange(1, at(0, 10)));
        effects();

        raft.onMessage(
                B,
                new Message.Append(
                        1,
                        at(1, 10),
                        20,
                        null,
                        RECORDS,
                        null,
                        at(1, 20),
                        LogStart.at(15, DeletionReason.AGE),
                        CleanupBounds.NONE,
                        false,
                        0,
                        OffsetAndEpoch.NONE));

        assertThat(kinds()).containsSubsequence("Write", "SyncNow", "Store", "Send");
    }

    @Test
    void theTombstoneSafeOffsetWaitsForEveryReplicaAndForLearners() {
        serveEpoch1();
        ack(LEARNER, at(1, 10), at(1, 10));
        raft.onRetentionVote(new RetentionVote(LogStart.at(0, DeletionReason.UNKNOWN), 0, 10, 0, 0, 0));
        sendRetentionVote(B, new RetentionVote(LogStart.at(0, DeletionReason.UNKNOWN), 0, 10, 0, 0, 0));
        sendRetentionVote(C, new RetentionVote(LogStart.at(0, DeletionReason.UNKNOWN), 0, 8, 0, 0, 0));
        assertThat(raft.cleanupBounds().tombstoneSafeOffset()).isZero();

        sendRetentionVote(LEARNER, new RetentionVote(LogStart.at(0, DeletionReason.UNKNOWN), 0, 6, 0, 0, 0));
        assertThat(raft.cleanupBounds().tombstoneSafeOffset()).isEqualTo(6);
    }

    @Test
    void aFollowerRepeatsItsRetentionVoteUntilItIsAcknowledged() {
        followB();
        raft.onMessage(B, leaderChange(1, at(0, 10)));
        effects();
        raft.onRetentionVote(new RetentionVote(LogStart.at(5, DeletionReason.AGE), 0, 0, 0, 0, 0));
        Message.RetentionVoteRequest sendRetentionVote =
                (Message.RetentionVoteRequest) sentTo(B).get(0);

        passTime(300);
        assertThat(sentTo(B)).containsExactly(sendRetentionVote);

        raft.onMessage(B, new Message.RetentionVoteAck(1, sendRetentionVote.session(), sendRetentionVote.serial()));
        assertThat(raft.deadlineMs()).isEqualTo(Raft.NEVER);
    }

    @Test
    void aLeaderThatShutsDownHandsOverOnlyWhenAllItsWritesHaveCommitted() {
        serveEpoch1();
        raft.onProduced(RECORDS, 11);
        raft.onSynced(11);

        raft.beginShutdown();
        assertThat(raft.acceptsWrites()).isFalse();
        assertThat(sentTo(C)).noneMatch(Message.TimeoutNow.class::isInstance);

        ack(C, at(1, 11), at(1, 11));
        assertThat(sentTo(C)).contains(new Message.TimeoutNow(1));
    }
}
