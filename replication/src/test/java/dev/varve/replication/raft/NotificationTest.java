package dev.varve.replication.raft;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What the core tells its driver about appends, commits and changes of state. */
class NotificationTest extends RaftFixture {
    private List<Effect> notifications() {
        return allEffects().stream()
                .filter(Effect.Notification.class::isInstance)
                .toList();
    }

    @Test
    void aCommitIsReportedOnceByTheInputThatCompletesTheMajority() {
        serveEpoch1();

        raft.onProduced(RECORDS, 11);
        assertThat(notifications()).containsExactly(new Effect.Appended(11));
        raft.onSynced(11);
        assertThat(notifications()).isEmpty();
        ack(B, at(1, 11), at(1, 11));
        assertThat(notifications()).containsExactly(new Effect.Commit(1, 11, 11));
        ack(C, at(1, 11), at(1, 11));
        assertThat(notifications()).isEmpty();
    }

    @Test
    void aMinimumAboveTheMajorityGetsASecondCommitWhenItIsReached() {
        config = new RaftConfig(true, 3, 30_000, 100);
        serveEpoch1();
        raft.onProduced(RECORDS, 11);
        raft.onSynced(11);
        allEffects();

        ack(B, at(1, 11), at(1, 11));
        assertThat(notifications()).containsExactly(new Effect.Commit(1, 11, 10));
        ack(C, at(1, 11), at(1, 11));
        assertThat(notifications()).containsExactly(new Effect.Commit(1, 11, 11));
    }

    @Test
    void aBufferedCommitFollowsTheBarrierThatStoresTheDirtyFlag() {
        config = new RaftConfig(false, 1, 30_000, 100);
        stored = DurableState.initial(List.of(A));
        start(Map.of());
        allEffects();

        raft.onProduced(RECORDS, 11);

        assertThat(allEffects())
                .containsSubsequence(new Effect.Store(raft.state()), new Effect.Commit(raft.term(), 11, 11));
    }

    @Test
    void steppingDownIsAChangeOfState() {
        serveEpoch1();

        raft.onView(ClusterView.ALONE);

        assertThat(raft.isLeader()).isFalse();
        assertThat(notifications()).containsExactly(new Effect.StateChanged());
    }

    /** A node that restarts can get an append before the leader's announcement, and serves nothing until its metadata is current. */
    @Test
    void aFollowersCommitStaysCurrentThroughAPreVoteOfItsOwn() {
        followB();
        raft.onMessage(B, leaderChange(1, at(0, 10)));
        raft.onMessage(
                B,
                new Message.Append(
                        1,
                        at(1, 10),
                        10,
                        null,
                        null,
                        null,
                        at(1, 10),
                        LogStart.ZERO,
                        CleanupBounds.NONE,
                        true,
                        0,
                        at(1, 10)));
        raft.onView(new ClusterView(ALL_LINKED, Map.of(), List.of()));
        passTime(RaftTimeouts.VOTE_MS);
        assertThat(sentTo(C)).hasAtLeastOneElementOfType(Message.VoteRequest.class);

        raft.onView(new ClusterView(ALL_LINKED, Map.of(B, 1), List.of()));
        assertThat(raft.hasCurrentCommit()).isTrue();

        raft.onView(new ClusterView(ALL_LINKED, Map.of(C, 2), List.of()));
        assertThat(raft.hasCurrentCommit()).isFalse();
    }
}
