package dev.varve.replication.raft;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * The core's model of its log and stored state. It holds offsets and no records. Each change emits the effects that
 * make the real log and the state log match.
 */
final class RaftLogView {
    private final List<Effect> effects;
    private DurableState state;
    private long endOffset;
    private long syncedOffset;
    private OffsetAndEpoch commit = OffsetAndEpoch.NONE;
    private boolean appended;
    private boolean commitMoved;

    RaftLogView(DurableState state, long endOffset, List<Effect> effects) {
        this.state = state;
        this.endOffset = endOffset;
        this.syncedOffset = endOffset;
        this.effects = effects;
    }

    DurableState state() {
        return state;
    }

    EpochHistory epochHistory() {
        return state.epochHistory();
    }

    OffsetAndEpoch commit() {
        return commit;
    }

    /** The earliest position that is still known. It is committed, so every later leader has it. */
    OffsetAndEpoch start() {
        return new OffsetAndEpoch(
                epochHistory().first().epoch(), state.logStart().base());
    }

    OffsetAndEpoch end() {
        return new OffsetAndEpoch(epochHistory().last().epoch(), endOffset);
    }

    /**
     * A leader-change entry is stored only after the records before it are synced, so all unsynced records are in the
     * last epoch.
     */
    OffsetAndEpoch synced() {
        return new OffsetAndEpoch(epochHistory().last().epoch(), syncedOffset);
    }

    OffsetAndEpoch floor(OffsetAndEpoch bound) {
        return epochHistory().floor(bound, endOffset);
    }

    boolean contains(OffsetAndEpoch position) {
        return floor(position).equals(position);
    }

    void store(DurableState next) {
        state = next;
        int last = effects.size() - 1;
        if (last >= 0 && effects.get(last) instanceof Effect.Store) {
            effects.remove(last); // One fsync does for both.
        }
        effects.add(new Effect.Store(next));
    }

    DurabilityFlags flags() {
        return state.flags();
    }

    void change(DurabilityFlags flags) {
        if (!flags.equals(state.flags())) {
            store(state.with(flags));
        }
    }

    boolean isSynced() {
        return syncedOffset >= endOffset;
    }

    /** Stores the dirty flag, which must be durable before an unsynced record counts towards a commit. */
    void markDirty() {
        if (!state.flags().dirty() && !isSynced()) {
            change(state.flags().withDirty(true));
        }
    }

    /** Whether it holds no record, so that nothing in it can disagree with what comes next. */
    boolean isEmpty() {
        return endOffset <= state.logStart().base();
    }

    void grewTo(long offset) {
        endOffset = offset;
        appended = true;
    }

    void syncedTo(long offset) {
        syncedOffset = offset;
    }

    void commitTo(OffsetAndEpoch position) {
        if (position.isAfter(commit)) {
            commit = position;
            reportCommit();
        }
    }

    /** Ends this input's effects with an {@link Effect.Commit}. */
    void reportCommit() {
        commitMoved = true;
    }

    /** Whether the log has grown since the last call. */
    boolean takeAppended() {
        boolean result = appended;
        appended = false;
        return result;
    }

    /** Whether a commit was reported since the last call. */
    boolean takeCommit() {
        boolean result = commitMoved;
        commitMoved = false;
        return result;
    }

    /** A leader-change entry becomes durable after all records before it, and before any record after it. */
    void append(LeaderChangeEntry leaderChange) {
        syncThrough(endOffset);
        store(state.withLog(epochHistory().plus(leaderChange), state.logStart()));
    }

    private void syncThrough(long offset) {
        if (syncedOffset < offset) {
            effects.add(new Effect.SyncNow());
            syncedOffset = endOffset;
        }
    }

    void truncateTo(OffsetAndEpoch position) {
        if (position.isBefore(commit.max(start()))) {
            throw new IllegalStateException(
                    "a leader wants the log cut to " + position + ", below the commit point " + commit);
        }
        DurableState shortened = state.withLog(epochHistory().through(position.epoch()), state.logStart());
        if (position.offset() < endOffset) {
            truncate(shortened, new LogTruncation.Truncate(position.offset()), position.offset());
        } else {
            store(shortened);
        }
    }

    void restartAt(LogStart start, EpochHistory epochHistory, ByteBuffer producerState) {
        truncate(
                state.withLog(epochHistory, state.logStart().max(start)),
                new LogTruncation.Restart(start.base(), producerState),
                start.base());
    }

    /**
     * Raises the log start. The log is synced that far first, or a power cut could leave it ending before its own
     * start.
     */
    void raiseStart(LogStart start) {
        if (!state.logStart().includes(start) && start.base() <= endOffset) {
            LogStart raised = state.logStart().max(start);
            syncThrough(raised.base());
            store(state.withLog(epochHistory().from(raised.base()), raised));
        }
    }

    /**
     * The truncation is stored before it begins and cleared afterwards, so that recovery can finish it after a crash.
     */
    private void truncate(DurableState after, LogTruncation truncation, long newEnd) {
        store(after.withPendingTruncation(truncation));
        effects.add(new Effect.TruncateLog(truncation));
        store(after);
        endOffset = newEnd;
        syncedOffset = newEnd;
    }
}
