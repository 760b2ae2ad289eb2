package dev.varve.replication.raft;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** The state that {@link Follower}, {@link Candidate} and {@link Leader} share, and that outlives a change of role. */
final class RaftContext {
    private static final int MAX_NOTED = 16;

    final ReplicaId self;
    /** A random number that is new each time the replica opens. It lets the leader notice a restart. */
    final long session;

    final List<Effect> effects = new ArrayList<>();
    final List<RaftEvent> events = new ArrayList<>(0);

    /** The last replica that it knew to lead, only for {@link RaftEvent}s. */
    @Nullable
    ReplicaId formerLeader;

    /** Those of this term, so that a campaign which is repeated for an hour is told once. */
    private final Set<RaftEvent> noted = new HashSet<>(0);

    final RaftLogView log;
    RaftConfig config;
    ClusterView view = ClusterView.ALONE;

    /** Its node is stopping: it still votes and follows, but will not lead. */
    boolean shuttingDown;

    /** Its disk hangs, or its log has a hole that would keep it from committing anything. */
    boolean ineligible;

    /**
     * It has refused a vote because its own log is better, so it must campaign even if it does not know that it is a
     * voter.
     */
    boolean blocksElection;

    DiskSpaceLevel spaceLevel = DiskSpaceLevel.OK;
    TargetVoters target = TargetVoters.UNKNOWN;
    RetentionVote retentionVote = RetentionVote.NONE;
    long retentionVoteSerial;

    /**
     * The last term in which it has reached a commit offset that the leader sent after committing in that term. It outlives a
     * pre-vote, since an idle leader does not send that offset again.
     */
    int currentCommitTerm = -1;

    /** See {@link Raft#onConsumerRead}. */
    long hasReadersUntilMs = Long.MIN_VALUE;

    /** See {@link Raft#requireSyncBelow}. A new leader needs none, since its leader-change entry follows an fsync. */
    long syncRequiredBelow;

    /**
     * Only the tombstone-safe offset is stored. Losing the rest in a restart just delays compaction until the leader is
     * heard.
     */
    CleanupBounds cleanupBounds;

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
        this.cleanupBounds = new CleanupBounds(state.flags().tombstoneSafeOffset(), 0, 0, 0);
        this.config = config;
        this.clock = clock;
        this.random = random;
        this.session = random.nextLong() | 1;
        this.log = new RaftLogView(state, endOffset, effects);
    }

    long nowMs() {
        return clock.getAsLong();
    }

    /** A randomized deadline, between one and two such delays from now. */
    long randomizedDeadline(long delayMs) {
        return nowMs() + delayMs + random.nextLong(delayMs + 1);
    }

    int term() {
        return log.state().term();
    }

    /** As in Raft, a replica uses the voters of the last leader-change entry in its log, committed or not. */
    List<ReplicaId> voters() {
        return log.epochHistory().last().voters();
    }

    /** Whether only synced records count towards a commit. For the leader. */
    boolean requiresSync() {
        return config.durable() || log.commit().offset() < syncRequiredBelow;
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

    /**
     * During a voter change, the best log can be on a replica that its own last leader-change entry does not list as a
     * voter.
     */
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

    /** A sole voter leads even if it is ineligible, since no other replica could. */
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

    /**
     * Raises the bounds. The tombstone-safe offset is stored before any tombstone is removed, because a replica that
     * copies this log must learn of it.
     */
    void raiseCleanupBounds(CleanupBounds bounds) {
        cleanupBounds = cleanupBounds.max(bounds);
        log.change(log.flags().withTombstoneSafeOffset(cleanupBounds.tombstoneSafeOffset()));
    }

    void note(RaftEvent event) {
        noted.removeIf(earlier -> earlier.term() < event.term());
        if (noted.size() >= MAX_NOTED) {
            noted.clear();
        }
        if (noted.add(event)) {
            events.add(event);
        }
    }

    void sendSessionNotice(ReplicaId replica) {
        send(replica, new Message.SessionNotice(term(), session));
    }
}
