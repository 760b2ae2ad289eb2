package dev.varve.replication.raft;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The rules for a replica that may have lost what it acknowledged. */
class DoubtTest extends RaftFixture {
    private static final DurabilityFlags IN_DOUBT = DurabilityFlags.CLEAN.withDoubt(true);

    @Test
    void aVoteInDoubtCountsOnlyIfEveryVoterGrants() {
        start(Map.of());
        raft.onMessage(B, new Message.VoteReply(0, true, true, LogStart.ZERO, true));
        assertThat(raft.term()).isZero();
        raft.onMessage(C, new Message.VoteReply(0, true, true, LogStart.ZERO, true));
        raft.onMessage(B, new Message.VoteReply(1, true, false, LogStart.ZERO, true));
        assertThat(raft.isLeader()).isFalse();
        raft.onMessage(C, new Message.VoteReply(1, true, false, LogStart.ZERO, true));
        assertThat(raft.isLeader()).isTrue();
    }

    @Test
    void aReplicaInDoubtSaysSoWhenItVotes() {
        stored = stored.with(IN_DOUBT);
        start(Map.of());
        raft.onMessage(B, new Message.VoteRequest(1, at(0, 10), false));
        assertThat(sentTo(B)).contains(new Message.VoteReply(1, true, false, LogStart.ZERO, true));
    }

    @Test
    void itsOwnVoteIsInDoubtTooAndAWinnersDoubtEndsWithItsFirstCommit() {
        stored = stored.with(IN_DOUBT);
        winEpoch1();

        assertThat(raft.isLeader()).isFalse();

        start(Map.of());
        for (boolean preVote : List.of(true, false)) {
            List.of(B, C)
                    .forEach(voter -> raft.onMessage(
                            voter, new Message.VoteReply(raft.term(), true, preVote, LogStart.ZERO, false)));
        }
        assertThat(raft.state().flags().inDoubt()).isTrue();
        ack(B, at(1, 10), at(1, 10));
        assertThat(raft.state().flags().inDoubt()).isFalse();
    }

    @Test
    void doubtEndsOnlyAtASyncedEndThatWasNamedToThisSession() {
        stored = stored.with(IN_DOUBT);
        followB();
        raft.onMessage(B, leaderChange(1, at(0, 10)));
        long session = ((Message.Ack) sentTo(B).get(0)).session();
        raft.onMessage(B, buffered(at(1, 10), 10, session + 2, at(1, 10)));
        raft.onMessage(B, buffered(at(1, 10), 11, session, at(1, 12)));
        raft.onMessage(B, buffered(at(1, 11), 12, session, at(1, 20)));
        raft.onSynced(11);
        assertThat(raft.state().flags().inDoubt()).isTrue();
        raft.onSynced(12);
        assertThat(raft.state().flags().inDoubt()).isFalse();
    }

    @Test
    void aVoterInDoubtIsNotInSync() {
        serveEpoch1();
        raft.onMessage(B, ackOf(at(1, 10), new Message.Condition(true, false, false, false)));
        assertThat(raft.inSyncNodes()).containsExactly(1, 3);
    }

    @Test
    void theDirtyFlagIsStoredBeforeAnUnsyncedAcknowledgementAndClearedOnlyAfterAnFsync() {
        followB();
        raft.onMessage(B, leaderChange(1, at(0, 10)));
        effects();
        raft.onMessage(B, buffered(at(1, 10), 12, 0, at(1, 12)));
        assertThat(kinds()).containsExactly("Write", "Store", "Send");
        raft.onSynced(12);
        raft.onMessage(B, buffered(at(1, 12), 13, 0, at(1, 13)));
        passTime(60_000);
        assertThat(raft.state().flags().dirty()).isTrue();
        raft.onSynced(13);
        passTime(60_000);
        assertThat(raft.state().flags().dirty()).isFalse();
    }

    @Test
    void whatIsUnsyncedCountsOnlyFromADirtyReplica() {
        config = new RaftConfig(false, 1, 30_000, 100);
        serveEpoch1();
        raft.onProduced(RECORDS, 11);
        assertThat(raft.state().flags().dirty()).isTrue();
        raft.onMessage(B, ackOf(at(1, 11), Message.Condition.WELL));
        assertThat(raft.commitOffset()).isEqualTo(10);
        raft.onMessage(B, ackOf(at(1, 11), new Message.Condition(false, true, false, false)));
        assertThat(raft.commitOffset()).isEqualTo(11);
    }

    private static Message ackOf(OffsetAndEpoch written, Message.Condition condition) {
        return new Message.Ack(
                1, B.id(), written, at(1, 10), OffsetAndEpoch.NONE, LogStart.ZERO, CleanupBounds.NONE, condition);
    }

    private static Message buffered(OffsetAndEpoch previous, long end, long session, OffsetAndEpoch leaderEnd) {
        return new Message.Append(
                1,
                previous,
                end,
                null,
                end > previous.offset() ? RECORDS : null,
                null,
                OffsetAndEpoch.NONE,
                LogStart.ZERO,
                CleanupBounds.NONE,
                false,
                session,
                leaderEnd);
    }
}
