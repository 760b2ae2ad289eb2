package dev.varve.replication.raft;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Raft's persistent state (etcd's HardState), with the epoch history and the log start. It is kept in the state log.
 *
 * @param votedFor a replica's id, or {@link #NOBODY}
 * @param truncation a change of the log that is decided but may be half done
 */
public record DurableState(
        int term,
        long votedFor,
        EpochHistory epochHistory,
        LogStart logStart,
        @Nullable LogTruncation truncation,
        DurabilityFlags flags) {
    public static final long NOBODY = 0;

    /** Every replica starts as if it had voted for the first voter, so that epoch 0 needs no election. */
    public static DurableState initial(List<ReplicaId> voters) {
        return new DurableState(
                0,
                voters.get(0).id(),
                new EpochHistory(List.of(new LeaderChangeEntry(0, 0, voters))),
                LogStart.ZERO,
                null,
                DurabilityFlags.CLEAN);
    }

    DurableState withVote(int newTerm, long candidate) {
        return new DurableState(newTerm, candidate, epochHistory, logStart, truncation, flags);
    }

    DurableState withLog(EpochHistory newLeaderChanges, LogStart newLogStart) {
        return new DurableState(term, votedFor, newLeaderChanges, newLogStart, truncation, flags);
    }

    public DurableState withPendingTruncation(@Nullable LogTruncation newTruncation) {
        return new DurableState(term, votedFor, epochHistory, logStart, newTruncation, flags);
    }

    public DurableState with(DurabilityFlags newFlags) {
        return new DurableState(term, votedFor, epochHistory, logStart, truncation, newFlags);
    }

    /**
     * Whether a batch at this offset can be of this epoch. Any epoch passes below the log start and in a tail that is
     * being truncated.
     */
    public boolean allowsEpoch(long offset, int epoch) {
        return offset < logStart.base()
                || (truncation instanceof LogTruncation.Truncate truncate && offset >= truncate.offset())
                || epochHistory.epochAt(offset) == epoch;
    }
}
