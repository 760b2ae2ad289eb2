package dev.varve.replication.raft;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/** What a replica's three roles share. */
final class RaftContext {
    final ReplicaId self;
    final long session;
    final List<Effect> effects = new ArrayList<>();
    final RaftLogView log;
    RaftConfig config;
    ClusterView view = ClusterView.ALONE;

    /** Its node is stopping: it still votes and follows, but will not lead. */
    boolean shuttingDown;

    /** Its disk hangs, or its log has a hole that would keep it from committing anything. */
    boolean ineligible;

    /** A candidate counts it as a voter, and it has refused because its own log is better. */
    boolean blocksElection;

    DiskSpaceLevel spaceLevel = DiskSpaceLevel.OK;
    TargetVoters target = TargetVoters.UNKNOWN;
    RetentionVote retentionVote = RetentionVote.NONE;
    long reportsMade;

    /** Only the horizon is stored. Forgetting the rest puts compaction off until the leader has been heard. */
    CompactionBounds compactionBounds;

    private final LongSupplier clock;
    private final RandomGenerator random;

    RaftContext(
            ReplicaId self,
            DurableState state,
            long endOffset,
            RaftConfig config,
            LongSupplier clock,
            RandomGenerator random) {
        this.self = self;
        this.compactionBounds = new CompactionBounds(state.flags().tombstoneSafeOffset(), 0, 0);
        this.config = config;
        this.clock = clock;
        this.random = random;
        this.session = random.nextLong() | 1;
        this.log = new RaftLogView(state, endOffset, effects);
    }

    long nowMs() {
        return clock.getAsLong();
    }

    /** A time between one and two such delays from now. */
    long inAbout(long delayMs) {
        return nowMs() + delayMs + random.nextLong(delayMs + 1);
    }

    int term() {
        return log.state().term();
    }

    /** A replica goes by the last marker in its log, committed or not. */
    List<ReplicaId> voters() {
        return log.epochHistory().last().voters();
    }

    int majority() {
        return voters().size() / 2 + 1;
    }

    boolean isAlive(ReplicaId replica) {
        return replica.equals(self) || view.linkTo(replica) != ClusterView.NO_LINK;
    }

    List<ReplicaId> liveVoters() {
        return voters().stream().filter(this::isAlive).toList();
    }

    boolean seesMajority() {
        return liveVoters().size() >= majority();
    }

    boolean seesLeader() {
        return view.highestAnnouncedEpoch() >= term();
    }

    boolean isVoter() {
        return voters().contains(self);
    }

    /** In the middle of a change the best log can be on a replica that its own last marker does not name. */
    boolean mayCampaign() {
        return !shuttingDown
                && !shouldNotLead()
                && (isVoter() || blocksElection)
                && seesMajority()
                && ForcedElectionEpochs.of(term() + 1) == ForcedElectionEpochs.of(term());
    }

    void send(ReplicaId to, Message message) {
        effects.add(new Effect.Send(to, message));
    }

    /** A replica alone has nobody to leave it to. */
    boolean shouldNotLead() {
        return ineligible && voters().size() > 1;
    }

    /** The voters, and the replicas that are to become voters, less this one. */
    Set<ReplicaId> peers() {
        Set<ReplicaId> peers = new LinkedHashSet<>(voters());
        peers.addAll(target.voters());
        peers.addAll(view.learners());
        peers.remove(self);
        return peers;
    }

    /** The horizon is stored before a tombstone goes, for whoever copies this log has to hear of it. */
    void clear(CompactionBounds heard) {
        compactionBounds = compactionBounds.max(heard);
        log.change(log.flags().withTombstoneSafeOffset(compactionBounds.tombstoneSafeOffset()));
    }

    void sendSessionNotice(ReplicaId replica) {
        send(replica, new Message.SessionNotice(term(), session));
    }
}
