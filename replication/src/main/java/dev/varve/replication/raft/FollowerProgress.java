package dev.varve.replication.raft;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The leader's replication state for one follower: etcd's Progress, or Raft's nextIndex and matchIndex. It probes with
 * empty appends until it knows where the two logs diverge, and then pipelines appends within a window. A lost message
 * is noticed by probing again.
 */
final class FollowerProgress {
    static final int WINDOW_BYTES = 8 << 20;
    static final int WINDOW_APPENDS = 1024;
    private static final long NO_SESSION = 0;

    private record InFlight(OffsetAndEpoch end, int bytes) {}

    private final RaftContext context;
    private final RaftLogView log;
    private final ReplicaId follower;
    private final ArrayDeque<InFlight> inFlight = new ArrayDeque<>();
    private final CaughtUpTracker caughtUp = new CaughtUpTracker();
    private long link = ClusterView.NO_LINK;
    private long session = NO_SESSION;

    private OffsetAndEpoch next = OffsetAndEpoch.NONE;
    private boolean probing;
    private boolean reading;
    private long bytesInFlight;

    private OffsetAndEpoch written = OffsetAndEpoch.NONE;
    private OffsetAndEpoch synced = OffsetAndEpoch.NONE;

    /**
     * What the follower has written under a stored dirty flag. That may count unsynced, because after a reboot the flag
     * puts the follower in doubt.
     */
    private OffsetAndEpoch writtenWhileDirty = OffsetAndEpoch.NONE;

    private Message.Condition condition = Message.Condition.WELL;
    private OffsetAndEpoch knownCommit = OffsetAndEpoch.NONE;
    private LogStart knownLogStart = LogStart.ZERO;
    private CleanupBounds knownCleanupBounds = CleanupBounds.NONE;
    private OffsetAndEpoch sentCommit = OffsetAndEpoch.NONE;
    private LogStart sentLogStart = LogStart.ZERO;
    private CleanupBounds sentCleanupBounds = CleanupBounds.NONE;
    private Message.@Nullable RetentionVoteRequest lastVote;
    private boolean inSync;

    private long retryPauseMs = RaftTimeouts.RETRY_MS;
    private long retryAtMs = Raft.NEVER;
    private long commitNoticeAtMs = Raft.NEVER;

    FollowerProgress(RaftContext context, ReplicaId follower) {
        this.context = context;
        this.log = context.log;
        this.follower = follower;
    }

    ReplicaId follower() {
        return follower;
    }

    /** The position that counts towards a commit. */
    OffsetAndEpoch held() {
        return context.requiresSync() ? synced : synced.max(writtenWhileDirty);
    }

    LogStart knownLogStart() {
        return knownLogStart;
    }

    /** The follower's last vote. It survives a reconnect, but not a restart of the follower. */
    RetentionVote retentionVote() {
        return lastVote != null && (session == NO_SESSION || session == lastVote.session())
                ? lastVote.retentionVote()
                : RetentionVote.NONE;
    }

    boolean hasEverything() {
        return written.equals(log.end());
    }

    boolean isInSync() {
        return inSync;
    }

    /** Returns whether the answer of {@link #isInSync} has changed. */
    boolean refreshInSync() {
        boolean before = inSync;
        inSync = context.voters().contains(follower) && isCaughtUp();
        return inSync != before;
    }

    /** The test for being in sync, which applies to learners too. */
    boolean isCaughtUp() {
        return isLinked() && isHealthy() && (hasEverything() || context.nowMs() < outOfSyncAtMs());
    }

    private boolean isHealthy() {
        return !condition.inDoubt() && !condition.full();
    }

    private long outOfSyncAtMs() {
        return caughtUp.exceededAtMs(context.config.maxLagMs());
    }

    private boolean isLinked() {
        return link != ClusterView.NO_LINK;
    }

    void useLink(long newLink) {
        if (newLink != link) {
            link = newLink;
            resetProgress(NO_SESSION);
            probeAt(log.end());
        }
    }

    /** Forgets all progress. A follower that has restarted may have lost what it acknowledged. */
    private void resetProgress(long newSession) {
        session = newSession;
        writtenWhileDirty = OffsetAndEpoch.NONE;
        condition = Message.Condition.WELL;
        written = OffsetAndEpoch.NONE;
        synced = OffsetAndEpoch.NONE;
        knownCommit = OffsetAndEpoch.NONE;
        knownLogStart = LogStart.ZERO;
        knownCleanupBounds = CleanupBounds.NONE;
        retryPauseMs = RaftTimeouts.RETRY_MS;
        caughtUp.startOver(log.end(), context.nowMs());
    }

    /** Returns whether the session is new. */
    private boolean noteSession(long received) {
        boolean isNew = received != session;
        if (isNew) {
            resetProgress(received);
        }
        return isNew;
    }

    void onSessionNotice(Message.SessionNotice notice) {
        if (isLinked() && noteSession(notice.session())) {
            probeAt(log.end());
        }
    }

    void onAck(Message.Ack ack) {
        if (!isLinked()) {
            return;
        }
        boolean newSession = noteSession(ack.session());
        condition = ack.condition();
        writtenWhileDirty = condition.dirty() ? writtenWhileDirty.max(ack.written()) : writtenWhileDirty;
        boolean progressed = ack.written().isAfter(written) || ack.synced().isAfter(synced);
        written = written.max(ack.written());
        synced = synced.max(ack.synced());
        knownCommit = knownCommit.max(ack.commit());
        knownLogStart = knownLogStart.max(ack.logStart());
        knownCleanupBounds = knownCleanupBounds.max(ack.cleanupBounds());
        caughtUp.onReached(written, log.end(), context.nowMs());
        while (!inFlight.isEmpty() && !inFlight.peekFirst().end().isAfter(written)) {
            bytesInFlight -= inFlight.removeFirst().bytes();
        }
        if (!written.isBefore(next)) {
            next = written;
            probing = false;
        }
        if (progressed) {
            retryPauseMs = RaftTimeouts.RETRY_MS;
            retryAtMs = Raft.NEVER;
        }
        if (newSession && condition.inDoubt()) {
            sendEmpty(); // Its doubt can end only after an append that echoes its session.
        }
        catchUp();
    }

    void onRetentionVote(Message.RetentionVoteRequest received) {
        if (isLinked() && received.session() == session) {
            if (lastVote == null || lastVote.session() != session || lastVote.serial() < received.serial()) {
                lastVote = received;
            }
            context.send(follower, new Message.RetentionVoteAck(context.term(), session, received.serial()));
        }
    }

    void onReject(Message.AppendReject reject) {
        if (!isLinked()) {
            return;
        }
        boolean newSession = noteSession(reject.session());
        boolean stale =
                probing ? !reject.previous().equals(next) : !reject.previous().isAfter(written);
        if (newSession || !stale) {
            probeAt(log.floor(reject.hint()).max(written));
        }
    }

    private void probeAt(OffsetAndEpoch position) {
        next = position;
        probing = true;
        inFlight.clear();
        bytesInFlight = 0;
        retryAtMs = Raft.NEVER;
        commitNoticeAtMs = Raft.NEVER;
        if (isLinked()) {
            sendEmpty();
        }
    }

    /** The fast path: a follower that is keeping up gets the producer's own buffer. */
    void offer(OffsetAndEpoch previous, Payload batch, @Nullable SourceSegmentAge sourceAge, long endOffset) {
        if (written.equals(previous)) {
            caughtUp.onReached(written, previous, context.nowMs());
        }
        if (canSend() && !condition.full() && next.equals(previous)) {
            send(endOffset, null, batch, sourceAge);
        } else {
            catchUp();
        }
    }

    private boolean canSend() {
        return isLinked() && !probing && !reading && bytesInFlight < WINDOW_BYTES && inFlight.size() < WINDOW_APPENDS;
    }

    private void catchUp() {
        while (canSend() && next.isBefore(log.end())) {
            if (next.isBefore(log.start())) {
                probeAt(next);
                return;
            }
            OffsetAndEpoch epochEnd =
                    log.epochHistory().endOf(next.epoch(), log.end().offset());
            if (next.isBefore(epochEnd) && condition.full()) {
                return;
            }
            if (next.isBefore(epochEnd)) {
                reading = true;
                context.effects.add(new Effect.Read(follower, context.term(), next, epochEnd.offset()));
            } else {
                send(next.offset(), log.epochHistory().after(next.epoch()), null, null);
            }
        }
    }

    void onRead(OffsetAndEpoch from, Payload records, SourceSegmentAge sourceAge, long endOffset) {
        reading = false;
        if (canSend() && from.equals(next)) {
            send(endOffset, null, records, sourceAge);
        }
        catchUp();
    }

    void onReadPutOff() {
        reading = false;
        if (isLinked()) {
            retryAtMs = Math.min(retryAtMs, context.nowMs() + RaftTimeouts.READ_AGAIN_MS);
        }
    }

    /** Sets the timers that run until the follower has acknowledged the end, the commit and the bounds. */
    void scheduleUpdates() {
        LogStart logStart = log.state().logStart();
        if (!isLinked()
                || (isHealthy()
                        && held().equals(log.end())
                        && !knownCommit.isBefore(log.commit())
                        && knownLogStart.includes(logStart)
                        && knownCleanupBounds.includes(context.cleanupBounds))) {
            retryAtMs = Raft.NEVER;
            commitNoticeAtMs = Raft.NEVER;
            return;
        }
        if (retryAtMs == Raft.NEVER) {
            retryAtMs = context.nowMs() + retryPauseMs;
        }
        boolean newCommit = sentCommit.isBefore(log.commit());
        if (probing) {
            return;
        }
        if (!sentLogStart.includes(logStart)
                || !sentCleanupBounds.includes(context.cleanupBounds)
                || (newCommit && (context.config.commitNoticeMs() == 0 || condition.hasReaders()))) {
            sendEmpty();
        } else if (newCommit && commitNoticeAtMs == Raft.NEVER) {
            commitNoticeAtMs = context.nowMs() + context.config.commitNoticeMs();
        }
    }

    long deadlineMs() {
        return Math.min(
                Math.min(retryAtMs, commitNoticeAtMs), inSync && !hasEverything() ? outOfSyncAtMs() : Raft.NEVER);
    }

    void onTick() {
        long now = context.nowMs();
        if (now >= retryAtMs) {
            retryPauseMs = Math.min(2 * retryPauseMs, RaftTimeouts.MAX_RETRY_MS);
            retryAtMs = Raft.NEVER;
            sendEmpty();
        } else if (now >= commitNoticeAtMs) {
            sendEmpty();
        }
    }

    /**
     * Sends an empty append, whose reply says whether the follower has all that was sent. If it is behind the log
     * start, sends a snapshot.
     */
    private void sendEmpty() {
        if (next.isBefore(log.start())) {
            next = log.start();
            probing = true;
            commitNoticeAtMs = Raft.NEVER;
            context.effects.add(new Effect.SendSnapshot(
                    follower,
                    context.term(),
                    log.state().logStart(),
                    log.epochHistory().through(next.epoch())));
        } else {
            send(next.offset(), null, null, null);
        }
    }

    private void send(
            long endOffset,
            @Nullable LeaderChangeEntry leaderChange,
            @Nullable Payload records,
            @Nullable SourceSegmentAge sourceAge) {
        sentCommit = log.commit();
        sentLogStart = log.state().logStart();
        sentCleanupBounds = context.cleanupBounds;
        commitNoticeAtMs = Raft.NEVER;
        var append = new Message.Append(
                context.term(),
                next,
                endOffset,
                leaderChange,
                records,
                sourceAge,
                sentCommit,
                sentLogStart,
                sentCleanupBounds,
                context.requiresSync(),
                session,
                log.end());
        context.send(follower, append);
        if (leaderChange != null || records != null) {
            next = append.end();
            inFlight.addLast(new InFlight(next, records == null ? 0 : records.sizeInBytes()));
            bytesInFlight += inFlight.getLast().bytes();
        }
    }

    long lag() {
        return Math.max(
                0,
                log.end().offset()
                        - Math.max(written.offset(), log.state().logStart().offset()));
    }
}
