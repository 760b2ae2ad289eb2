package dev.varve.replication.raft;

import java.util.Collection;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * The Raft state machine of one replica. It does no I/O and reads no clock of its own. After each input, the caller
 * takes the {@link Effect}s and carries them out in order. The same inputs, times and random numbers always give the
 * same effects. Its counterparts are etcd's RawNode and Kafka's KafkaRaftClient.
 */
public final class Raft {
    public static final long NEVER = Long.MAX_VALUE;

    private final RaftContext context;
    private Role role;
    private long dirtyFlagResetAtMs = NEVER;
    private @Nullable SoftState reported;

    /**
     * Starts as a follower.
     *
     * @param endOffset the end of the log, all of which must be synced
     * @param clock milliseconds that never go back
     */
    public Raft(
            ReplicaId self,
            DurableState state,
            long endOffset,
            RaftConfig config,
            LongSupplier clock,
            RandomGenerator random) {
        context = new RaftContext(self, state, endOffset, config, clock, random);
        role = new Follower(context);
        scheduleDirtyFlagReset();
    }

    /** The first input of a replica that has just been made with {@link DurableState#initial}. */
    public void onCreated(ClusterView view) {
        context.view = view;
        context.log.store(context.log.state());
        ReplicaId initialVoter = context.voters().get(0);
        if (initialVoter.equals(context.self)) {
            context.note(new RaftEvent.Won(term(), state().epochHistory().last(), context.voters(), List.of()));
        }
        role = initialVoter.equals(context.self)
                ? new Leader(context)
                : new Follower(context).expect(initialVoter, RaftTimeouts.FIRST_ELECTION_MS);
        onView(view);
    }

    /** Links or leader announcements have changed. This takes the place of Raft's heartbeats and election timeout. */
    public void onView(ClusterView view) {
        context.view = view;
        observe(view.highestAnnouncedEpoch());
        view.announcements().forEach((announcedLeader, epoch) -> {
            if (epoch < term()) {
                context.sendSessionNotice(announcedLeader);
            } else {
                context.formerLeader = announcedLeader;
            }
        });
        role = role.onViewChanged();
    }

    public void onMessage(ReplicaId from, Message message) {
        if (message.term() < term()) {
            context.sendSessionNotice(from);
            return;
        }
        boolean newTerm = observe(message.term());
        if (message instanceof Message.VoteRequest request) {
            onVoteRequest(from, request);
        } else {
            role = role.onMessage(from, message);
        }
        if (newTerm) {
            role = role.onViewChanged();
        }
    }

    private boolean observe(int term) {
        if (term <= term()) {
            return false;
        }
        // A forced election may have dropped records that this replica holds or has voted on. Only an empty learner is
        // safe to go on.
        if (ForcedElectionEpochs.of(term) > ForcedElectionEpochs.of(term())
                && (context.isVoter() || context.log.end().isAfter(new OffsetAndEpoch(0, 0)))) {
            throw new ReplicaDivergedException("an operator has forced an election without it");
        }
        if (role instanceof Leader leader && !leader.isHandingOver()) {
            context.note(new RaftEvent.Resigned(term(), RaftEvent.Resigned.Cause.LATER_TERM));
        }
        context.log.store(context.log.state().withVote(term, DurableState.NOBODY));
        role = new Follower(context);
        return true;
    }

    private void onVoteRequest(ReplicaId from, Message.VoteRequest request) {
        DurableState state = context.log.state();
        boolean upToDate = !request.last().isBefore(context.log.end());
        boolean granted;
        if (request.preVote()) {
            granted = upToDate && !hasLeaderOtherThan(from);
            if (granted && yieldsTo(from, request.last())) {
                role = follower().holdBack(RaftTimeouts.VOTE_MS);
            }
        } else {
            granted = upToDate && (state.votedFor() == DurableState.NOBODY || state.votedFor() == from.id());
            if (granted) {
                context.log.store(state.withVote(term(), from.id()));
                role = follower().expect(from, RaftTimeouts.ANNOUNCEMENT_WAIT_MS);
            }
        }
        noteVote(from, request, granted, upToDate);
        context.send(
                from,
                new Message.VoteReply(
                        term(),
                        granted,
                        request.preVote(),
                        state.logStart(),
                        state.flags().inDoubt()));
        if (!upToDate && role instanceof Follower follower) {
            context.blocksElection = !context.seesLeader();
            follower.campaignSoon(); // The preferred voter cannot win, so waiting for it is lost time.
        }
    }

    /** A pre-vote that counts is no news, since the vote follows. */
    private void noteVote(ReplicaId candidate, Message.VoteRequest request, boolean granted, boolean upToDate) {
        RaftEvent.Vote.Answer answer;
        if (granted) {
            answer = state().flags().inDoubt() ? RaftEvent.Vote.Answer.GRANTED_IN_DOUBT : RaftEvent.Vote.Answer.GRANTED;
        } else if (request.preVote() && hasLeaderOtherThan(candidate)) {
            answer = RaftEvent.Vote.Answer.HAS_LEADER;
        } else {
            answer = upToDate ? RaftEvent.Vote.Answer.VOTED_FOR_ANOTHER : RaftEvent.Vote.Answer.LOG_IS_BEHIND;
        }
        // Under a leader the log grows between two refusals, which must not make each a new event.
        OffsetAndEpoch ownEnd = answer == RaftEvent.Vote.Answer.HAS_LEADER ? OffsetAndEpoch.NONE : context.log.end();
        if (!request.preVote() || answer != RaftEvent.Vote.Answer.GRANTED) {
            context.note(new RaftEvent.Vote(term(), candidate, request.preVote(), answer, ownEnd, request.last()));
        }
    }

    private boolean hasLeaderOtherThan(ReplicaId replica) {
        return isLeader()
                || context.seesLeader()
                || (role instanceof Follower follower && follower.expectsOtherThan(replica));
    }

    /** Breaks the tie when two voters ask for pre-votes at once: exactly one of them steps back. */
    private boolean yieldsTo(ReplicaId otherCandidate, OffsetAndEpoch otherCandidatesEnd) {
        return otherCandidatesEnd.isAfter(context.log.end())
                || context.voters().indexOf(otherCandidate) < context.voters().indexOf(context.self);
    }

    private Follower follower() {
        return role instanceof Follower follower ? follower : new Follower(context);
    }

    public void onTick() {
        if (context.nowMs() >= dirtyFlagResetAtMs) {
            dirtyFlagResetAtMs = NEVER;
            if (context.log.isSynced()) {
                context.log.change(context.log.flags().withDirty(false));
            }
        }
        if (context.nowMs() >= role.deadlineMs()) {
            role = role.onDeadline();
        }
    }

    /** The log is durable below this offset. */
    public void onSynced(long offset) {
        context.log.syncedTo(offset);
        role = role.onSynced();
        scheduleDirtyFlagReset();
    }

    private void scheduleDirtyFlagReset() {
        dirtyFlagResetAtMs =
                context.log.flags().dirty() && context.log.isSynced() ? context.nowMs() + RaftTimeouts.CLEAN_MS : NEVER;
    }

    /**
     * Makes even a buffered topic commit the records below this offset only once a majority has synced them. Otherwise a
     * power cut could tear a transaction that its coordinator has finished. Call it before {@link #onProduced}.
     */
    public void requireSyncBelow(long offset) {
        context.syncRequiredBelow = offset;
    }

    /** For a while after this, a follower asks its leader to send each commit offset at once. */
    public void onConsumerRead() {
        if (!isLeader()) {
            context.hasReadersUntilMs = context.nowMs() + RaftTimeouts.READERS_MS;
        }
    }

    /** The leader has appended a producer's batch to its log. */
    public void onProduced(Payload batch, long endOffset) {
        leader().onProduced(batch, null, endOffset);
    }

    /** The leader has appended batches from another cluster, which keep their age. */
    public void onCopied(Payload batches, SourceSegmentAge sourceAge, long endOffset) {
        leader().onProduced(batches, sourceAge, endOffset);
    }

    public void onRead(Effect.Read read, Payload records, SourceSegmentAge sourceAge, long endOffset) {
        if (read.term() == term() && role instanceof Leader leader) {
            leader.onRead(read, records, sourceAge, endOffset);
        }
    }

    /** An {@link Effect.Read} has failed, or the link has no room for it now. The leader tries again shortly. */
    public void onReadPutOff(Effect.Read read) {
        if (read.term() == term() && role instanceof Leader leader) {
            leader.onReadPutOff(read);
        }
    }

    public void configure(RaftConfig config) {
        context.config = config;
        if (role instanceof Leader leader) {
            leader.secureOwnCopy();
        }
    }

    /** The leader keeps these replicas up to date, and makes them the voters one by one. */
    public void setTargetVoters(TargetVoters target) {
        context.target = target;
        if (isLeader()) {
            role = role.onViewChanged();
        }
    }

    public void onSpaceLevel(DiskSpaceLevel spaceLevel) {
        if (spaceLevel != context.spaceLevel) {
            context.spaceLevel = spaceLevel;
            role = role.onSpaceLevelChanged();
        }
    }

    /** An ineligible replica steps down and does not campaign, unless it is the only voter. It still votes. */
    public void setIneligible(boolean ineligible) {
        if (ineligible != context.ineligible) {
            context.ineligible = ineligible;
            role = role.onViewChanged();
        }
    }

    /** Unclean election: makes this replica the only voter and the leader of a new era, whatever records it lacks. */
    public void force(int term) {
        if (ForcedElectionEpochs.of(term) <= ForcedElectionEpochs.of(term())) {
            throw new IllegalArgumentException("term " + term + " begins no new era");
        }
        LeaderChangeEntry entry = new LeaderChangeEntry(term, context.log.end().offset(), List.of(context.self));
        context.note(new RaftEvent.Campaign(term(), RaftEvent.Campaign.Cause.FORCED, null));
        context.note(new RaftEvent.Won(term, entry, context.voters(), List.of()));
        context.log.store(state().withVote(term, context.self.id()));
        context.log.append(entry);
        role = new Leader(context).onViewChanged();
    }

    /** Deletes the committed records below a new log start, on every replica. Only for the leader. */
    public void raiseLogStart(LogStart start) {
        if (!start.fitsIn(commitOffset())) {
            throw new IllegalArgumentException(start + " is not committed");
        }
        leader().raiseLogStart(start);
    }

    public void onRetentionVote(RetentionVote retentionVote) {
        context.retentionVote = retentionVote;
        role = role.onRetentionVoteChanged();
    }

    /** Stops campaigning, and transfers leadership if any voter can take it. */
    public void beginShutdown() {
        context.shuttingDown = true;
        role = role instanceof Leader leader
                ? leader.transferLeadership(context.voters(), RaftEvent.Resigned.Cause.SHUTDOWN)
                : role.onViewChanged();
    }

    /**
     * Preferred leader election: transfers leadership to the first voter. If that takes too long, this replica goes on
     * leading.
     */
    public void yieldToPreferred() {
        if (role instanceof Leader leader && !context.voters().get(0).equals(context.self)) {
            role = leader.transferLeadership(context.voters().subList(0, 1), RaftEvent.Resigned.Cause.PREFERRED_LEADER);
        }
    }

    /** Hands over the effects of the inputs so far, with their {@link Effect.Notification}s last. */
    public void moveEffectsTo(Collection<Effect> target) {
        if (!context.effects.isEmpty()) {
            target.addAll(context.effects);
            context.effects.clear();
        }
        if (context.log.takeAppended()) {
            target.add(new Effect.Appended(context.log.end().offset()));
        }
        if (context.log.takeCommit()) {
            target.add(new Effect.Commit(term(), commitOffset(), isLeader() ? acknowledgedOffset() : -1));
        }
        SoftState now = SoftState.of(this);
        if (!now.equals(reported)) {
            reported = now;
            target.add(new Effect.StateChanged());
        }
    }

    /** Hands over what it has decided since the last call, and why. */
    public List<RaftEvent> takeEvents() {
        if (context.events.isEmpty()) {
            return List.of();
        }
        List<RaftEvent> taken = List.copyOf(context.events);
        context.events.clear();
        return taken;
    }

    /** When {@link #onTick} is next needed. An idle partition says {@link #NEVER}. */
    public long deadlineMs() {
        return Math.min(role.deadlineMs(), dirtyFlagResetAtMs);
    }

    /** The other replicas that it knows of and whose nodes are alive. */
    public List<ReplicaId> livePeers() {
        return context.peers().stream().filter(context::isAlive).toList();
    }

    public DiskSpaceLevel spaceLevel() {
        return context.spaceLevel;
    }

    public boolean isIneligible() {
        return context.ineligible;
    }

    public int term() {
        return context.term();
    }

    public DurableState state() {
        return context.log.state();
    }

    public boolean isLeader() {
        return role instanceof Leader;
    }

    /**
     * Whether it leads and its leader-change entry has committed. Only then is its commit offset known to be the
     * partition's.
     */
    public boolean isServing() {
        return isLeader() && context.log.commit().epoch() == term();
    }

    public boolean acceptsWrites() {
        return isServing() && !leader().isHandingOver();
    }

    /**
     * Whether its commit offset is up to date: it has reached one that this term's leader sent after committing in this
     * term.
     */
    public boolean hasCurrentCommit() {
        return isServing() || (role instanceof Follower follower && follower.hasCurrentCommit());
    }

    public long commitOffset() {
        return Math.max(context.log.commit().offset(), state().logStart().base());
    }

    /** The log start to show to clients and to delete by. On a leader it is one that a majority has stored. */
    public LogStart logStart() {
        return role instanceof Leader leader ? leader.logStartQuorum().agreedStart() : state().logStart();
    }

    /** The epochs of the records from {@link #logStart} on. */
    public EpochHistory epochHistory() {
        return role instanceof Leader leader ? leader.logStartQuorum().epochHistory() : state().epochHistory();
    }

    /** How far the leader has last allowed compaction to go. */
    public CleanupBounds cleanupBounds() {
        return context.cleanupBounds;
    }

    /** The offset below which {@code acks=all} is satisfied. For the leader. */
    public long acknowledgedOffset() {
        return leader().acknowledgedOffset();
    }

    /** The nodes of the voters that are in sync. For the leader. */
    public List<Integer> inSyncNodes() {
        return leader().inSyncNodes();
    }

    /** The most records that a follower lacks. One that has not been heard lacks them all. */
    public long largestLag() {
        return leader().largestLag();
    }

    public boolean hasEnoughInSync() {
        return inSyncNodes().size() >= leader().acksNeeded();
    }

    private Leader leader() {
        if (role instanceof Leader leader) {
            return leader;
        }
        throw new IllegalStateException("replica " + context.self + " does not lead");
    }
}
