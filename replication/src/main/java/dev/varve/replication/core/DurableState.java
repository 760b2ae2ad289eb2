package dev.varve.replication.core;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a replica keeps in the state log.
 *
 * @param votedFor a replica's id, or {@link #NOBODY}
 * @param cut a change of the log that is decided but may be half done
 */
public record DurableState(
        int term,
        long votedFor,
        Markers markers,
        LogStart logStart,
        @Nullable Cut cut,
        Standing standing) {
    public static final long NOBODY = 0;

    /** Every replica starts as if it had voted for the first voter, so that epoch 0 needs no election. */
    public static DurableState genesis(List<ReplicaId> voters) {
        return new DurableState(
                0,
                voters.get(0).id(),
                new Markers(List.of(new Marker(0, 0, voters))),
                LogStart.ZERO,
                null,
                Standing.SOUND);
    }

    DurableState withVote(int newTerm, long candidate) {
        return new DurableState(newTerm, candidate, markers, logStart, cut, standing);
    }

    DurableState withLog(Markers newMarkers, LogStart newLogStart) {
        return new DurableState(term, votedFor, newMarkers, newLogStart, cut, standing);
    }

    public DurableState withCut(@Nullable Cut newCut) {
        return new DurableState(term, votedFor, markers, logStart, newCut, standing);
    }

    public DurableState with(Standing newStanding) {
        return new DurableState(term, votedFor, markers, logStart, cut, newStanding);
    }

    /** Whether a batch at this offset can be of this epoch. Nothing is known of those that are given up. */
    public boolean allowsEpoch(long offset, int epoch) {
        return offset < logStart.base()
                || (cut instanceof Cut.Truncate truncate && offset >= truncate.offset())
                || markers.epochAt(offset) == epoch;
    }
}
