package dev.varve.replication.core;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Copies the leader's log, and stands for election when no live node claims the partition. */
final class Follower implements Role {
    private final Context context;
    private final ReplicaLog log;
    private final Reporter reporter;

    /** The highest position known to be in this term's leader's log too. */
    private Position matched = Position.NONE;

    private boolean hasCurrentCommit;

    /** The leader, while it waits for an fsync here. */
    private @Nullable ReplicaId owedAck;

    /** Someone whose claim should be on its way. */
    private @Nullable ReplicaId expected;

    private long announcedOverLink = ClusterView.NO_LINK;
    private long standAtMs = Raft.NEVER;

    Follower(Context context) {
        this.context = context;
        this.log = context.log;
        this.reporter = new Reporter(context);
    }

    /** Waits for this replica's claim, as long as its node is alive, and helps no rival meanwhile. */
    Follower expect(ReplicaId leader, long patienceMs) {
        if (!context.seesLeader() && context.isAlive(leader)) {
            expected = leader;
            standAtMs = context.nowMs() + patienceMs + rankDelayMs();
        }
        return this;
    }

    Follower holdBack(long delayMs) {
        standAtMs = context.nowMs() + delayMs + rankDelayMs();
        return this;
    }

    void standSoon() {
        if (expected == null && !context.seesLeader()) {
            standAtMs = context.nowMs();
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
        reporter.onViewChanged();
        if (context.seesLeader()) {
            expected = null;
            standAtMs = Raft.NEVER;
            context.view.claims().forEach(this::announceOnce);
        } else if (standAtMs == Raft.NEVER || (expected != null && !context.isAlive(expected))) {
            expected = null;
            standAtMs = context.mayStand() ? context.nowMs() + rankDelayMs() : Raft.NEVER;
        }
        return context.nowMs() >= standAtMs ? onDeadline() : this;
    }

    /** Saves the leader its wait to retry, when this replica was not there for its first message. */
    private void announceOnce(ReplicaId claimant, int epoch) {
        long link = context.view.linkTo(claimant);
        if (epoch == context.term() && link != announcedOverLink && matched.equals(Position.NONE)) {
            announcedOverLink = link;
            context.announceTo(claimant);
        }
    }

    private long rankDelayMs() {
        return Timing.RANK_STEP_MS * Math.max(0, context.liveVoters().indexOf(context.self));
    }

    @Override
    public long deadlineMs() {
        return Math.min(standAtMs, reporter.deadlineMs());
    }

    @Override
    public Role onDeadline() {
        reporter.onTick();
        if (context.nowMs() < standAtMs) {
            return this;
        }
        expected = null;
        standAtMs = Raft.NEVER;
        return context.mayStand() && !context.seesLeader() ? Candidate.sound(context) : this;
    }

    @Override
    public Role onMessage(ReplicaId from, Message message) {
        if (message instanceof Message.Append append) {
            heardFrom(from);
            onAppend(from, append);
            reporter.onHeardFrom(from);
        } else if (message instanceof Message.Noted noted) {
            reporter.onNoted(noted);
        } else if (message instanceof Message.Reset reset) {
            heardFrom(from);
            onReset(from, reset);
            reporter.onHeardFrom(from);
        } else if (message instanceof Message.TakeOver && context.mayStand()) {
            return Candidate.stand(context);
        }
        return this;
    }

    @Override
    public Role onOpinionChanged() {
        reporter.onOpinionChanged();
        return this;
    }

    private void heardFrom(ReplicaId leader) {
        if (standAtMs != Raft.NEVER) {
            expect(leader, Timing.CLAIM_MS);
        }
    }

    private void onAppend(ReplicaId leader, Message.Append append) {
        context.clear(append.clearance());
        if (append.previous().isBefore(log.start())) {
            // That part is gone here, but it was committed, so the leader's log agrees up to this start.
            matched = matched.max(log.start());
            acknowledge(leader);
            return;
        }
        if (!log.contains(append.previous())) {
            context.send(
                    leader,
                    new Message.Reject(
                            context.term(), context.session, append.previous(), log.floor(append.previous())));
            return;
        }
        if (!log.contains(append.end())) {
            extend(append);
        }
        matched = matched.max(append.end());
        log.commitTo(append.commit().min(matched));
        hasCurrentCommit |= append.commit().epoch() == context.term() && !matched.isBefore(append.commit());
        if (append.logStart().fitsIn(matched.offset())) {
            log.raiseStart(append.logStart());
        }
        if (append.sync() && log.synced().isBefore(matched)) {
            owedAck = leader;
            context.effects.add(new Effect.SyncSoon());
        } else {
            acknowledge(leader);
        }
    }

    /** Adds what the append brings, in place of whatever this log has there. */
    private void extend(Message.Append append) {
        Position shared = append.marker() != null ? append.previous() : log.floor(append.end());
        if (log.end().isAfter(shared)) {
            log.truncateTo(shared);
        }
        if (append.marker() != null) {
            log.append(append.marker());
        } else {
            context.effects.add(new Effect.Write(requireNonNull(append.records()), append.origin(), shared.offset()));
            log.grewTo(append.endOffset());
        }
    }

    /** Begins again if, and only if, this log lacks the leader's position at its log start. */
    private void onReset(ReplicaId leader, Message.Reset reset) {
        Position base =
                new Position(reset.markers().last().epoch(), reset.logStart().base());
        if (base.isAfter(log.start()) && !log.contains(base)) {
            log.restartAt(reset.logStart(), reset.markers(), reset.state());
        }
        matched = matched.max(base).max(log.start());
        acknowledge(leader);
    }

    @Override
    public Role onSynced() {
        ReplicaId leader = owedAck;
        if (leader != null) {
            owedAck = log.synced().isBefore(matched) ? leader : null;
            acknowledge(leader);
        }
        return this;
    }

    private void acknowledge(ReplicaId leader) {
        context.send(
                leader,
                new Message.Ack(
                        context.term(),
                        context.session,
                        matched,
                        matched.min(log.synced()),
                        log.commit(),
                        log.state().logStart(),
                        context.clearance));
    }
}
