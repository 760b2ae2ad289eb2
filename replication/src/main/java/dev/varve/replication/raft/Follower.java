package dev.varve.replication.raft;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * Raft's follower. It copies the leader's log. There is no election timeout: it campaigns when no live node announces a
 * leader for the partition.
 */
final class Follower implements Role {
    private final RaftContext context;
    private final RaftLogView log;
    private final RetentionVoteSender voteSender;

    /** The highest position known to be in this term's leader's log too. */
    private OffsetAndEpoch matched = OffsetAndEpoch.NONE;

    /** Whether the leader waits for an fsync here. */
    private boolean owesAck;

    private @Nullable ReplicaId leader;
    private boolean leaderServes;

    /**
     * The leader's log end when it first knew of this session. All that this replica acknowledged before its restart
     * lies below it, so the doubt ends once it has synced that far.
     */
    private @Nullable OffsetAndEpoch endOfDoubt;

    /** A replica that is probably the leader, and whose announcement has yet to arrive. */
    private @Nullable ReplicaId expected;

    private long noticeSentOverLink = ClusterView.NO_LINK;
    private long campaignAtMs = Raft.NEVER;

    Follower(RaftContext context) {
        this.context = context;
        this.log = context.log;
        this.voteSender = new RetentionVoteSender(context);
    }

    /**
     * Waits for that replica's leader announcement while its node is alive, and gives no rival a pre-vote meanwhile.
     */
    Follower expect(ReplicaId announcedLeader, long electionTimeoutMs) {
        if (!context.seesLeader() && context.isAlive(announcedLeader)) {
            expected = announcedLeader;
            campaignAtMs = context.nowMs() + electionTimeoutMs + rankDelayMs();
        }
        return this;
    }

    /**
     * Lets a replica that asks for pre-votes go first. It has not won, so it is not expected to lead any more: its requests
     * would renew that for ever, and a better candidate would get no pre-vote.
     */
    Follower holdBack(long delayMs) {
        expected = null;
        campaignAtMs = context.nowMs() + delayMs + rankDelayMs();
        return this;
    }

    void campaignSoon() {
        if (expected == null && !context.seesLeader()) {
            campaignAtMs = context.nowMs();
        }
    }

    boolean expectsOtherThan(ReplicaId replica) {
        return expected != null && !expected.equals(replica);
    }

    boolean hasCurrentCommit() {
        return context.currentCommitTerm == context.term();
    }

    @Override
    public Role onViewChanged() {
        voteSender.onViewChanged();
        if (context.seesLeader()) {
            context.blocksElection = false;
            expected = null;
            campaignAtMs = Raft.NEVER;
            context.view.announcements().forEach(this::sendSessionNoticeOnce);
        } else if (campaignAtMs == Raft.NEVER || (expected != null && !context.isAlive(expected))) {
            expected = null;
            campaignAtMs = context.mayCampaign() ? context.nowMs() + rankDelayMs() : Raft.NEVER;
        }
        return context.nowMs() >= campaignAtMs ? onDeadline() : this;
    }

    /**
     * Tells the leader that this replica is there. If it missed the leader's first probe, that saves the wait for a
     * retry.
     */
    private void sendSessionNoticeOnce(ReplicaId announcedLeader, int epoch) {
        long link = context.view.linkTo(announcedLeader);
        if (epoch == context.term() && link != noticeSentOverLink && matched.equals(OffsetAndEpoch.NONE)) {
            noticeSentOverLink = link;
            context.sendSessionNotice(announcedLeader);
        }
    }

    private long rankDelayMs() {
        return RaftTimeouts.RANK_STEP_MS * Math.max(0, context.liveVoters().indexOf(context.self));
    }

    @Override
    public long deadlineMs() {
        return Math.min(campaignAtMs, voteSender.deadlineMs());
    }

    @Override
    public Role onDeadline() {
        voteSender.onTick();
        if (context.nowMs() < campaignAtMs) {
            return this;
        }
        expected = null;
        campaignAtMs = Raft.NEVER;
        return context.mayCampaign() && !context.seesLeader() ? Candidate.preVote(context) : this;
    }

    @Override
    public Role onMessage(ReplicaId from, Message message) {
        if (message instanceof Message.Append append) {
            heardFrom(from);
            onAppend(from, append);
            voteSender.onHeardFrom(from);
        } else if (message instanceof Message.RetentionVoteAck acknowledged) {
            voteSender.onAck(acknowledged);
        } else if (message instanceof Message.InstallSnapshot snapshot) {
            heardFrom(from);
            onInstallSnapshot(snapshot);
            voteSender.onHeardFrom(from);
        } else if (message instanceof Message.TimeoutNow && context.mayCampaign()) {
            return Candidate.campaign(context);
        }
        return this;
    }

    @Override
    public Role onRetentionVoteChanged() {
        voteSender.onVoteChanged();
        return this;
    }

    @Override
    public Role onSpaceLevelChanged() {
        acknowledge();
        return this;
    }

    private void heardFrom(ReplicaId sender) {
        leader = sender;
        context.formerLeader = sender;
        if (campaignAtMs != Raft.NEVER) {
            expect(sender, RaftTimeouts.ANNOUNCEMENT_WAIT_MS);
        }
    }

    private void onAppend(ReplicaId sender, Message.Append append) {
        leaderServes |= append.commit().epoch() == context.term();
        if (log.flags().inDoubt() && endOfDoubt == null && append.session() == context.session) {
            endOfDoubt = append.leaderEnd();
        }
        if (append.previous().isBefore(log.start())) {
            // That part is gone here, but it was committed, so the leader's log agrees up to this start.
            matched = matched.max(log.start());
            acknowledge();
            return;
        }
        if (!log.contains(append.previous())) {
            context.send(
                    sender,
                    new Message.AppendReject(
                            context.term(), context.session, append.previous(), log.floor(append.previous())));
            return;
        }
        if (log.isEmpty()) {
            context.raiseCleanupBounds(append.cleanupBounds());
        }
        if (!log.contains(append.end()) && (append.records() == null || !isFull())) {
            extend(append);
        }
        matched = matched.max(log.contains(append.end()) ? append.end() : append.previous());
        if (matched.offset() >= append.cleanupBounds().tombstoneSafeOffset()
                || append.cleanupBounds().tombstoneSafeOffset() <= log.flags().tombstoneSafeOffset()) {
            context.raiseCleanupBounds(append.cleanupBounds());
        }
        log.commitTo(append.commit().min(matched));
        if (append.commit().epoch() == context.term() && !matched.isBefore(append.commit())) {
            context.currentCommitTerm = context.term();
        }
        if (append.logStart().fitsIn(matched.offset())) {
            log.raiseStart(append.logStart());
        }
        if ((append.sync() || log.flags().inDoubt()) && log.synced().isBefore(matched)) {
            owesAck = true;
            context.effects.add(new Effect.SyncSoon());
        } else {
            if (!append.sync()) {
                log.markDirty();
            }
            acknowledge();
        }
    }

    /** A new leader cannot even serve reads until a majority has its whole log, so that may use up the reserve. */
    private boolean isFull() {
        return context.spaceLevel == DiskSpaceLevel.FULL
                || (context.spaceLevel == DiskSpaceLevel.RESERVE_ONLY && leaderServes);
    }

    /** Appends the entries, after truncating whatever conflicts with them. */
    private void extend(Message.Append append) {
        OffsetAndEpoch shared = append.leaderChange() != null ? append.previous() : log.floor(append.end());
        if (append.cleanupBounds().tombstoneSafeOffset()
                > Math.max(log.flags().tombstoneSafeOffset(), shared.offset())) {
            throw new ReplicaDivergedException(
                    "tombstones that it had yet to copy are gone, so it would bring deleted keys back");
        }
        if (log.end().offset() > shared.offset()) {
            EpochHistory epochs = log.epochHistory();
            long end = log.end().offset();
            context.note(new RaftEvent.Truncated(
                    context.term(),
                    requireNonNull(leader),
                    new OffsetAndEpoch(epochs.epochAt(shared.offset()), shared.offset()),
                    new OffsetAndEpoch(epochs.epochAt(end - 1), end)));
        }
        if (log.end().isAfter(shared)) {
            log.truncateTo(shared);
        }
        if (append.leaderChange() != null) {
            log.append(append.leaderChange());
        } else {
            context.effects.add(
                    new Effect.Write(requireNonNull(append.records()), append.sourceAge(), shared.offset()));
            log.grewTo(append.endOffset());
        }
    }

    /** Restarts the log at the leader's log start, unless this log already holds that position. */
    private void onInstallSnapshot(Message.InstallSnapshot snapshot) {
        OffsetAndEpoch base = new OffsetAndEpoch(
                snapshot.epochHistory().last().epoch(), snapshot.logStart().base());
        if (base.isAfter(log.start()) && !log.contains(base)) {
            context.note(new RaftEvent.Restarted(
                    context.term(), requireNonNull(leader), log.end().offset(), base.offset()));
            log.restartAt(snapshot.logStart(), snapshot.epochHistory(), snapshot.state());
        }
        matched = matched.max(base).max(log.start());
        acknowledge();
    }

    @Override
    public Role onSynced() {
        if (owesAck) {
            owesAck = log.synced().isBefore(matched);
            acknowledge();
        }
        return this;
    }

    private void acknowledge() {
        if (leader == null) {
            return;
        }
        OffsetAndEpoch synced = matched.min(log.synced());
        if (endOfDoubt != null && !synced.isBefore(endOfDoubt)) {
            log.change(log.flags().withDoubt(false));
        }
        var condition = new Message.Condition(
                log.flags().inDoubt(), log.flags().dirty(), isFull(), context.nowMs() < context.hasReadersUntilMs);
        context.send(
                leader,
                new Message.Ack(
                        context.term(),
                        context.session,
                        matched,
                        synced,
                        log.commit(),
                        log.state().logStart(),
                        context.cleanupBounds,
                        condition));
    }
}
