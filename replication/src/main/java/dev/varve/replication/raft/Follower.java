package dev.varve.replication.raft;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Copies the leader's log, and stands for election when no live node claims the partition. */
final class Follower implements Role {
    private final RaftContext context;
    private final RaftLogView log;
    private final RetentionVoteSender voteSender;

    /** The highest position known to be in this term's leader's log too. */
    private OffsetAndEpoch matched = OffsetAndEpoch.NONE;

    private boolean hasCurrentCommit;

    /** Whether the leader waits for an fsync here. */
    private boolean owesAck;

    private @Nullable ReplicaId leader;
    private boolean leaderServes;

    /** The leader's end when it first knew this session. Whatever this replica acknowledged before lies below it. */
    private @Nullable OffsetAndEpoch endOfDoubt;

    /** Someone whose claim should be on its way. */
    private @Nullable ReplicaId expected;

    private long announcedOverLink = ClusterView.NO_LINK;
    private long campaignAtMs = Raft.NEVER;

    Follower(RaftContext context) {
        this.context = context;
        this.log = context.log;
        this.voteSender = new RetentionVoteSender(context);
    }

    /** Waits for this replica's claim, as long as its node is alive, and helps no rival meanwhile. */
    Follower expect(ReplicaId announcedLeader, long electionTimeoutMs) {
        if (!context.seesLeader() && context.isAlive(announcedLeader)) {
            expected = announcedLeader;
            campaignAtMs = context.nowMs() + electionTimeoutMs + rankDelayMs();
        }
        return this;
    }

    Follower holdBack(long delayMs) {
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
        return hasCurrentCommit;
    }

    @Override
    public Role onViewChanged() {
        voteSender.onViewChanged();
        if (context.seesLeader()) {
            context.blocksElection = false;
            expected = null;
            campaignAtMs = Raft.NEVER;
            context.view.announcements().forEach(this::announceOnce);
        } else if (campaignAtMs == Raft.NEVER || (expected != null && !context.isAlive(expected))) {
            expected = null;
            campaignAtMs = context.mayCampaign() ? context.nowMs() + rankDelayMs() : Raft.NEVER;
        }
        return context.nowMs() >= campaignAtMs ? onDeadline() : this;
    }

    /** Saves the leader its wait to retry, when this replica was not there for its first message. */
    private void announceOnce(ReplicaId announcedLeader, int epoch) {
        long link = context.view.linkTo(announcedLeader);
        if (epoch == context.term() && link != announcedOverLink && matched.equals(OffsetAndEpoch.NONE)) {
            announcedOverLink = link;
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
        } else if (message instanceof Message.RetentionVoteAck noted) {
            voteSender.onNoted(noted);
        } else if (message instanceof Message.InstallSnapshot reset) {
            heardFrom(from);
            onReset(reset);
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
            context.clear(append.compactionBounds());
        }
        if (!log.contains(append.end()) && (append.records() == null || !isFull())) {
            extend(append);
        }
        matched = matched.max(log.contains(append.end()) ? append.end() : append.previous());
        if (matched.offset() >= append.compactionBounds().tombstoneSafeOffset()
                || append.compactionBounds().tombstoneSafeOffset()
                        <= log.flags().tombstoneSafeOffset()) {
            context.clear(append.compactionBounds());
        }
        log.commitTo(append.commit().min(matched));
        hasCurrentCommit |= append.commit().epoch() == context.term() && !matched.isBefore(append.commit());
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

    /** Adds what the append brings, in place of whatever this log has there. */
    private void extend(Message.Append append) {
        OffsetAndEpoch shared = append.leaderChange() != null ? append.previous() : log.floor(append.end());
        if (append.compactionBounds().tombstoneSafeOffset()
                > Math.max(log.flags().tombstoneSafeOffset(), shared.offset())) {
            throw new ReplicaDivergedException(
                    "tombstones that it had yet to copy are gone, so it would bring deleted keys back");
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

    /** Begins again if, and only if, this log lacks the leader's position at its log start. */
    private void onReset(Message.InstallSnapshot reset) {
        OffsetAndEpoch base = new OffsetAndEpoch(
                reset.epochHistory().last().epoch(), reset.logStart().base());
        if (base.isAfter(log.start()) && !log.contains(base)) {
            log.restartAt(reset.logStart(), reset.epochHistory(), reset.state());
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
        var condition = new Message.Condition(log.flags().inDoubt(), log.flags().dirty(), isFull());
        context.send(
                leader,
                new Message.Ack(
                        context.term(),
                        context.session,
                        matched,
                        synced,
                        log.commit(),
                        log.state().logStart(),
                        context.compactionBounds,
                        condition));
    }
}
